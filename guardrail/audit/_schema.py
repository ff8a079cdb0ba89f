"""What each kind of event must hold to be read. A later release may only add fields."""

import json
from typing import Any

from guardrail._errors import GuardrailError
from guardrail.audit._format import FORMAT, Event

# A shape is a type, a list of one shape, or a dict of shapes. A tuple offers a choice.
_NUMBER = int | float
_USAGE = {"input": int, "output": int}
_FINDING = {
    **dict.fromkeys(("rule", "name", "file", "message", "action", "source_line", "detail"), str),
    "line": int,
    "column": int,
    "suggestions": [str],
}
_COMPLETION = {
    **dict.fromkeys(("model", "text", "reprompt", "fixed"), str | None),
    "tool_calls": [str],
    "usage": _USAGE,
    "seconds": _NUMBER,
}
_EVERY_EVENT = {"format": int, "kind": str, "run": str, "step": int, "time": str}
_KINDS: dict[str, dict[str, Any]] = {
    "request": {
        **dict.fromkeys(("via", "content", "context"), str),
        **dict.fromkeys(("model", "conversation"), str | None),
        "tags": dict,
        "monitor": bool,
        "messages": [str],
    },
    "attempt": {
        "number": int,
        "verdict": str,
        "has_code": bool,
        "content": str,
        "completion": (type(None), _COMPLETION),
        "subjects": [
            {"artifacts": [str], "prompt": [str], "project": str | None, "unfinished": bool}
        ],
        "crates": [{"name": str, "status": str}],
        "findings": [_FINDING],
        "gates": [{"gate": str, "status": str, "reason": str, "seconds": _NUMBER, "details": dict}],
        "unchecked": [str],
        "answers": [{"question": {"name": str}, "existence": str, "source": str}],
    },
    "decision": {
        "verdict": str,
        "released": bool,
        "cause": str,
        "model_calls": int,
        "usage": _USAGE,
        "seconds": _NUMBER,
    },
    "failure": {"error": str, "message": str, "cancelled": bool, "seconds": _NUMBER},
    "prune": {"through": str, "before": str},
    "import": {"source_head": str, "events": int},
}


def parse_event(body: str) -> Event | None:
    """None if this is not an event. One in a newer format is refused."""
    try:
        event = json.loads(body)
    except (ValueError, RecursionError):
        return None
    if _fits(event, {"format": int}) and event["format"] > FORMAT:
        raise GuardrailError(
            f"an event was written by a newer release (format {event['format']}). Upgrade Guardrail"
        )
    known = _fits(event, _EVERY_EVENT) and event["kind"] in _KINDS
    return event if known and _fits(event, _KINDS[event["kind"]]) else None


def _fits(value: Any, shape: Any) -> bool:
    if type(shape) is dict:
        return type(value) is dict and all(
            key in value and _fits(value[key], part) for key, part in shape.items()
        )
    if type(shape) is list:
        return type(value) is list and all(_fits(item, shape[0]) for item in value)
    if type(shape) is tuple:
        return any(_fits(value, choice) for choice in shape)
    return isinstance(value, shape)
