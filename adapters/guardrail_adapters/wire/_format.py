"""What each wire format provides. A reader raises one of `MISSHAPEN` at a shape that it lacks."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple, Protocol

from guardrail.edge import Reply, Usage

Json = dict[str, Any]
MISSHAPEN = (AttributeError, LookupError, TypeError, ValueError, RecursionError)


@dataclass(frozen=True, slots=True)
class Answered:
    """A reply of the model's, and what we say to it."""

    format: "Format"
    document: Json
    choice: int
    reply: Reply
    answer: str
    signed: bool
    """Its thinking was signed for the conversation that it is now appended to."""


class Event(NamedTuple):
    data: Any
    """The event's JSON, or its text where it is not JSON. None for a comment."""
    source: Any = None
    """The provider's own bytes or object."""
    is_edited: bool = False

    def edited(self, **fields: Any) -> "Event":
        return Event({**self.data, **fields}, self.source, is_edited=True)

    @property
    def type(self) -> Any:
        return self.data.get("type") if isinstance(self.data, dict) else None


class Kind(Enum):
    """What an event means to someone who decides when it may be released."""

    FRAME = auto()
    """Says nothing itself, and goes out with whatever follows it."""
    THOUGHT = auto()
    TEXT = auto()
    CALL = auto()
    """Part of a tool call, or of anything else that is not known to be prose."""
    END = auto()
    ERROR = auto()


class Assembler(Protocol):
    """Builds from a stream's events the response that would have come in one piece."""

    @property
    def finished(self) -> bool: ...

    def add(self, data: Any) -> tuple[Kind, str]:
        """The event's kind, and the text or arguments that it brings."""

    def document(self) -> Json: ...


class Bodies(Protocol):
    """Requests, and whole responses. A request is amended by giving the fields that change."""

    def conversation(self, body: Json) -> list[Any]: ...

    def prompt(self, body: Json) -> str: ...

    def prefill(self, body: Json) -> str: ...

    def guided(self, body: Json, guidance: str) -> Json: ...

    def continued(self, body: Json, turns: Sequence[Answered]) -> Json: ...

    def replies(self, document: Json) -> tuple[Reply, ...]: ...

    def tokens(self, usage: Json) -> Usage: ...

    def with_text(self, document: Json, choice: int, text: str) -> Json | None: ...

    def without_signed_thinking(self, document: Json) -> Json: ...


class Streams(Protocol):
    def assembler(self) -> Assembler: ...

    def text_in(self, event: Event) -> str: ...

    def with_text(self, event: Event, text: str) -> Event: ...

    def with_usage(self, events: list[Event], usage: Json) -> list[Event]: ...

    def without_signed_thinking(self, events: list[Event]) -> list[Event]: ...

    def spliced(self, released: list[Event], events: list[Event]) -> list[Event]:
        """A whole stream's events, made to go on from the start of another."""

    def failure(self, error: Json) -> Json:
        """The event that makes a client raise this error."""


class Format(NamedTuple):
    bodies: Bodies
    streams: Streams
