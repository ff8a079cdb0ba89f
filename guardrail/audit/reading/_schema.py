"""What each kind of event must hold to be read. A later release may only add fields."""

import json
from typing import Any

from pydantic import BaseModel, ConfigDict

from guardrail._errors import GuardrailError
from guardrail.audit._format import FORMAT, Event


class _Stored(BaseModel):
    """The report's own models may change with a release. These say what formats 1 and 2 hold."""

    model_config = ConfigDict(strict=True, defer_build=True)


class _Event(_Stored):
    format: int
    run: str
    step: int
    time: str


class _Request(_Event):
    via: str
    content: str
    context: str
    model: str | None
    conversation: str | None
    tags: dict[str, Any]
    monitor: bool
    messages: list[str]


class _Usage(_Stored):
    input: int
    output: int


class _Completion(_Stored):
    model: str | None
    text: str | None
    reprompt: str | None
    fixed: str | None
    tool_calls: list[str]
    usage: _Usage
    seconds: float


class _Subject(_Stored):
    artifacts: list[str]
    reply: str | None = None
    prompt: list[str]
    project: str | None
    unfinished: bool


class _Named(_Stored):
    name: str
    language: str = ""


class _Crate(_Named):
    status: str


class _Finding(_Named):
    rule: str
    file: str
    line: int
    column: int
    message: str
    action: str
    source_line: str
    detail: str
    suggestions: list[str]


class _Gate(_Stored):
    gate: str
    status: str
    reason: str
    seconds: float
    details: dict[str, Any]


class _Answer(_Stored):
    question: _Named
    existence: str
    source: str


class _Overruled(_Named):
    by: str
    reason: str
    rule: str
    file: str
    line: int


class _Attempt(_Event):
    number: int
    verdict: str
    has_code: bool
    languages: list[str] = []
    content: str
    completion: _Completion | None
    subjects: list[_Subject]
    crates: list[_Crate]
    findings: list[_Finding]
    gates: list[_Gate]
    unchecked: list[str]
    overruled: list[_Overruled] = []
    answers: list[_Answer]


class _GeneratedTests(_Stored):
    cases: str | None
    trusted: int
    set_aside: dict[str, int]
    model_calls: int
    usage: _Usage
    seconds: float


class _Decision(_Event):
    generated_tests: _GeneratedTests | None = None
    verdict: str
    released: bool
    cause: str
    model_calls: int
    usage: _Usage
    seconds: float


class _Failure(_Event):
    error: str
    message: str
    cancelled: bool
    seconds: float


class _Prune(_Event):
    through: str
    before: str


class _Import(_Event):
    source_head: str
    events: int


_KINDS: dict[str, type[_Event]] = {
    "request": _Request,
    "attempt": _Attempt,
    "decision": _Decision,
    "failure": _Failure,
    "prune": _Prune,
    "import": _Import,
}


def parse_event(body: str) -> Event | None:
    """None if this is not an event. One in a newer format is refused."""
    try:
        event: Event = json.loads(body)
        if isinstance(found := event["format"], int) and found > FORMAT:
            raise GuardrailError(
                f"an event was written by a newer release (format {found}). Upgrade Guardrail"
            )
        _KINDS[event["kind"]].model_validate(event)
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    return event
