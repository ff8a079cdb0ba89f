"""Guardrail makes model-written Rust safe to use."""

from guardrail._errors import AuditError, Blocked, GuardrailError, UnverifiedWarning
from guardrail._report import Finding, Report
from guardrail._version import __version__

__all__ = [
    "AuditError",
    "Blocked",
    "Finding",
    "GuardrailError",
    "Report",
    "UnverifiedWarning",
    "__version__",
]
