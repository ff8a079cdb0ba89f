"""What each wire format provides. A reader raises one of `MISSHAPEN` at a shape that it lacks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from guardrail.edge import Reply, Usage

Json = dict[str, Any]
SAMPLING = ("temperature", "top_p", "top_k", "min_p")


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
    opening: Callable[[str], Any] = lambda text: [{"role": "user", "content": text}]
    """A conversation in which the user has said only this."""
    usage_key: str | None = "usage"
    """None where the counts stand among the response's other fields."""
    sampling_key: str | None = None
    """The field of a request that holds the sampling parameters, unless it holds them itself."""
    sampling_names: Mapping[str, str] = field(default_factory=lambda: {n: n for n in SAMPLING})
    joins_streams: bool = False
    """A stream can go on with another attempt's events, and none of our own."""

    def usage_in(self, document: Any) -> Json | None:
        if not isinstance(document, dict):
            return None
        if self.usage_key is None:
            counts = (key for key in document if key.endswith(("_count", "_duration")))
            return {key: document[key] for key in counts if document[key]} or None
        usage = document.get(self.usage_key)
        return usage if isinstance(usage, dict) else None

    def with_usage(self, document: Json, usage: Json) -> Json:
        return document | ({self.usage_key: usage} if self.usage_key else usage)
