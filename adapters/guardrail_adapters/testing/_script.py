"""What a scripted model can be told to do."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Say:
    """A reply, given in whichever wire format it is asked for, streamed or not."""

    text: str = ""
    _: KW_ONLY
    tool_calls: Sequence[tuple[str, Mapping[str, Any] | str]] = ()
    """Each tool's name and arguments. Arguments given as a string are sent as they are."""
    thinking: str = ""
    finish: Literal["complete", "cut_off", "refusal", "broken_off"] = "complete"
    """`broken_off` ends a stream without its closing events."""
    usage: tuple[int, int] = (10, 5)
    """Input and output tokens."""
    delay: float = 0.0
    """Seconds before each event of a stream, or before a whole response."""


@dataclass(frozen=True)
class Fail:
    """An error, as the provider would word it."""

    status: int
    message: str = "the script says to fail"
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Raw:
    """A body that is sent as it is, with status 200."""

    body: str | bytes
    content_type: str = "application/json"


Scripted = str | Say | Sequence[str | Say] | Fail | Raw
"""A list gives the choices of one chat completion."""


def calls_of(say: Say, id_prefix: str) -> list[tuple[str, str, str]]:
    """The id, name and arguments of each tool call."""
    return [
        (f"{id_prefix}_{index}", name, given if isinstance(given, str) else json.dumps(given))
        for index, (name, given) in enumerate(say.tool_calls)
    ]


def pieces(text: str, size: int = 8) -> list[str]:
    return [text[start : start + size] for start in range(0, len(text), size)]


class Refused(Exception):
    """The provider would answer this request with status 400."""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise Refused(complaint)
