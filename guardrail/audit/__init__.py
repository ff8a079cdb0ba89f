"""The audit log: what each model wrote, what was decided and why, in a chain of hashes.

A guard needs only `AuditLog` and `Run`. The rest is loaded when it is first named.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from guardrail.audit._log import AuditLog, Run

if TYPE_CHECKING:
    from guardrail.audit._archive import Archive as Archive
    from guardrail.audit._archive import Filter as Filter
    from guardrail.audit._charts import Bar as Bar
    from guardrail.audit._charts import bar_chart as bar_chart
    from guardrail.audit._charts import line_chart as line_chart
    from guardrail.audit._page import render_page as render_page
    from guardrail.audit._terminal import run_as_text as run_as_text
    from guardrail.audit._terminal import runs_as_text as runs_as_text

_LOADED_LATER = {
    "_archive": ("Archive", "Filter"),
    "_charts": ("Bar", "bar_chart", "line_chart"),
    "_page": ("render_page",),
    "_terminal": ("run_as_text", "runs_as_text"),
}

__all__ = ["AuditLog", "Run"]


def __getattr__(name: str) -> Any:
    for module, names in _LOADED_LATER.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
