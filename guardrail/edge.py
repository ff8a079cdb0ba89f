"""What the bundled adapters build on. It changes with them, and is not a stable interface."""

from guardrail import _limits as limits
from guardrail._answers import Answer, Question
from guardrail._artifacts import Artifact, Subject
from guardrail._carriers import attach
from guardrail._config import load_settings, misspelt_variables, read_toml, salvage_settings
from guardrail._driver import Exchange, converse
from guardrail._early_stop import EarlyStop
from guardrail._engine import Engine
from guardrail._errors import LimitExceeded, missing_extra
from guardrail._flow import Flow, release
from guardrail._guard import engine_of
from guardrail._prose import Prose
from guardrail._reply import Completion, Finish, Reply, ToolCall, Usage
from guardrail._report import Attempt, Crate, GateResult, Judgement
from guardrail._request import Request
from guardrail._rules import RULES
from guardrail._runtime import Runtime, inside_guard, start
from guardrail._settings import Settings
from guardrail._spelling import did_you_mean
from guardrail._steps import Complete, Turn
from guardrail._text import decode, printable, read_text

__all__ = [
    "RULES",
    "Answer",
    "Artifact",
    "Attempt",
    "Complete",
    "Completion",
    "Crate",
    "EarlyStop",
    "Engine",
    "Exchange",
    "Finish",
    "Flow",
    "GateResult",
    "Judgement",
    "LimitExceeded",
    "Prose",
    "Question",
    "Reply",
    "Request",
    "Runtime",
    "Settings",
    "Subject",
    "ToolCall",
    "Turn",
    "Usage",
    "attach",
    "converse",
    "decode",
    "did_you_mean",
    "engine_of",
    "inside_guard",
    "limits",
    "load_settings",
    "missing_extra",
    "misspelt_variables",
    "printable",
    "read_text",
    "read_toml",
    "release",
    "salvage_settings",
    "start",
]
