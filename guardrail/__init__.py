"""Guardrail makes model-written code safe to use.

Each name is imported when it is first used, since an agent's hook loads this package for every
tool call, and most calls need only the table of languages.
"""

from guardrail._version import __version__

TYPE_CHECKING = False  # `typing` is slow to import.
if TYPE_CHECKING:
    from guardrail._errors import AuditError, Blocked, GuardrailError, UnverifiedWarning
    from guardrail._guard import Guard
    from guardrail._report import Finding, Report
    from guardrail._report_of import report_of

__all__ = [
    "AuditError",
    "Blocked",
    "Finding",
    "Guard",
    "GuardrailError",
    "Report",
    "UnverifiedWarning",
    "__version__",
    "report_of",
]

_MODULES = {
    **dict.fromkeys(("AuditError", "Blocked", "GuardrailError", "UnverifiedWarning"), "_errors"),
    **dict.fromkeys(("Finding", "Report"), "_report"),
    "Guard": "_guard",
    "report_of": "_report_of",
}

# Hidden from type checkers, which would otherwise accept any name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
