"""Guardrail makes model-written Rust safe to use."""

from guardrail._errors import AuditError, Blocked, GuardrailError, UnverifiedWarning
from guardrail._guard import Guard
from guardrail._report import Finding, Report
from guardrail._report_of import report_of
from guardrail._version import __version__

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
