"""What the bundled adapters build on. It changes with them, and is not a stable interface."""

from importlib import import_module
from typing import TYPE_CHECKING

from guardrail import _limits as limits
from guardrail._answers import Answer, Question
from guardrail._artifacts import Artifact, Subject
from guardrail._config import load_settings, misspelt_variables, salvage_settings
from guardrail._engine import Engine
from guardrail._errors import LimitExceeded, Overloaded, did_you_mean, missing_extra
from guardrail._guard import engine_of
from guardrail._overruling import how_to_overrule, write_baseline
from guardrail._reply import Completion, Finish, Reply, Request, ToolCall, Usage
from guardrail._report import Attempt, Crate, GateResult, Judgement
from guardrail._report_of import Pending, attach
from guardrail._rules import RULES
from guardrail._settings import Settings
from guardrail._subjects import nearest_project, subjects_at
from guardrail.files import decode, printable, read_text, read_toml

if TYPE_CHECKING:
    from guardrail.languages._api import ApiAnswer, ApiItem, ApiScope, ApiUnavailable
    from guardrail.loop._driver import OpenStream, converse
    from guardrail.loop._runtime import Abandoned, Runtime, inside_guard, start
    from guardrail.loop._steps import Complete, Strategy, Turn
else:

    def __getattr__(name):
        """Imports these on first use, since the hook calls no model and reads no API."""
        later = ("languages._api", "loop._runtime", "loop._steps", "loop._driver")
        for module in later if name in __all__ else ():
            if found := getattr(import_module(f"guardrail.{module}"), name, None):
                return found
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "RULES",
    "Abandoned",
    "Answer",
    "ApiAnswer",
    "ApiItem",
    "ApiScope",
    "ApiUnavailable",
    "Artifact",
    "Attempt",
    "Complete",
    "Completion",
    "Crate",
    "Engine",
    "Finish",
    "GateResult",
    "Judgement",
    "LimitExceeded",
    "OpenStream",
    "Overloaded",
    "Pending",
    "Question",
    "Reply",
    "Request",
    "Runtime",
    "Settings",
    "Strategy",
    "Subject",
    "ToolCall",
    "Turn",
    "Usage",
    "attach",
    "converse",
    "decode",
    "did_you_mean",
    "engine_of",
    "how_to_overrule",
    "inside_guard",
    "limits",
    "load_settings",
    "missing_extra",
    "misspelt_variables",
    "nearest_project",
    "printable",
    "read_text",
    "read_toml",
    "salvage_settings",
    "start",
    "subjects_at",
    "write_baseline",
]
