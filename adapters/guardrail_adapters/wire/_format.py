"""What each wire format provides. A reader raises one of `MISSHAPEN` at a shape that it lacks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from guardrail.edge import Reply, Usage

Json = dict[str, Any]
MISSHAPEN = (AttributeError, LookupError, TypeError, ValueError, RecursionError)


@dataclass(frozen=True, slots=True)
class WireTurn:
    """A reply of the model's, and what we say to it."""

    format: "Format"
    document: Json
    choice: int
    reply: Reply
    answer: str
    signed: bool
    """Its thinking was signed for the conversation that it is now appended to."""

    @property
    def text(self) -> str:
        """Providers refuse an empty turn, so what cannot be repeated in kind is quoted."""
        if self.reply.text.strip() or any(call.id for call in self.reply.tool_calls):
            return self.reply.text
        return "\n\n".join(each.arguments for each in self.reply.parts)


class Bodies(Protocol):
    """Requests, and whole responses. A request is amended by giving the fields that change."""

    def conversation(self, body: Json) -> list[Any]: ...

    def prompt(self, body: Json) -> str: ...

    def prefill(self, body: Json) -> str: ...

    def guided(self, body: Json, guidance: str) -> Json: ...

    def continued(self, body: Json, turns: Sequence[WireTurn]) -> Json: ...

    def replies(self, document: Json) -> tuple[Reply, ...]: ...

    def tokens(self, usage: Json) -> Usage: ...

    def with_text(self, document: Json, choice: int, text: str) -> Json | None: ...

    def without_signed_thinking(self, document: Json) -> Json: ...


@dataclass(frozen=True, eq=False)
class Format:
    bodies: Bodies
    conversation_key: str = "messages"
