"""What the bundled adapters build on. It changes with them, and is not a stable interface."""

from guardrail import _limits as limits
from guardrail._answers import Answer, Question
from guardrail._artifacts import Artifact, Subject
from guardrail._config import load_settings, misspelt_variables, read_toml
from guardrail._errors import LimitExceeded, missing_extra
from guardrail._reply import Completion, Finish, Reply, ToolCall, Usage
from guardrail._report import Attempt, Crate, GateResult, Judgement
from guardrail._request import Request
from guardrail._rules import RULES
from guardrail._settings import Settings
from guardrail._spelling import did_you_mean
from guardrail._text import decode, printable, read_text

__all__ = [
    "RULES",
    "Answer",
    "Artifact",
    "Attempt",
    "Completion",
    "Crate",
    "Finish",
    "GateResult",
    "Judgement",
    "LimitExceeded",
    "Question",
    "Reply",
    "Request",
    "Settings",
    "Subject",
    "ToolCall",
    "Usage",
    "decode",
    "did_you_mean",
    "limits",
    "load_settings",
    "missing_extra",
    "misspelt_variables",
    "printable",
    "read_text",
    "read_toml",
]
