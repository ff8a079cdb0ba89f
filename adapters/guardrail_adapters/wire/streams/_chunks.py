"""The streams of Ollama, Gemini and Converse, where any run of chunks reads as a response."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from guardrail.edge import Reply
from guardrail_adapters.wire._content import field
from guardrail_adapters.wire._converse import REASONING
from guardrail_adapters.wire._format import Format, Json
from guardrail_adapters.wire.streams._events import Assembler, Event, Kind

_INDEX = "contentBlockIndex"


@dataclass(frozen=True)
class Chunked:
    wire: Format
    assembled: Callable[[Sequence[Json]], Json]

    def replies_in(self, *chunks: Json) -> tuple[Reply, ...]:
        """A reply is `unreadable` until a chunk has brought its finish."""
        return self.wire.bodies.replies(self.assembled(chunks))

    def assembler(self) -> Assembler:
        return _Assembler(self)

    def text_in(self, event: Event) -> str:
        return self.replies_in(event.data)[0].text

    def with_text(self, event: Event, text: str) -> Event:
        return event.edited(**self.wire.bodies.with_text(event.data, 0, text) or {})

    def with_usage(self, events: list[Event], usage: Json) -> list[Event]:
        counted = [event for event in events if self.wire.usage_in(event.data)][-1:]
        fields = self.wire.with_usage({}, usage)
        return [
            each.edited(**fields) if counted and each is counted[0] else each for each in events
        ]

    def without_signed_thinking(self, events: list[Event]) -> list[Event]:
        return events

    def spliced(self, released: list[Event], events: list[Event]) -> list[Event]:
        return events

    def failure(self, error: Json) -> Json:
        return {"error": error}


class ConverseChunks(Chunked):
    """Each chunk has one member, which is named for its kind."""

    def with_text(self, event: Event, text: str) -> Event:
        return _with_fields(event, delta={"text": text})

    def with_usage(self, events: list[Event], usage: Json) -> list[Event]:
        return [
            _with_fields(event, usage=usage) if "metadata" in event.data else event
            for event in events
        ]

    def without_signed_thinking(self, events: list[Event]) -> list[Event]:
        members = [next(iter(event.data.values())) for event in events]
        thoughts = {each[_INDEX] for each in members if field(each.get("delta"), REASONING)}
        kept = []
        for event, member in zip(events, members, strict=True):
            if (index := member.get(_INDEX)) is None:
                kept.append(event)
            elif index not in thoughts:
                place = index - sum(thought < index for thought in thoughts)
                kept.append(_with_fields(event, **{_INDEX: place}))
        return kept


def _with_fields(event: Event, **fields: Any) -> Event:
    return event.edited(**{name: member | fields for name, member in event.data.items()})


class _Assembler:
    def __init__(self, streams: Chunked) -> None:
        self._streams = streams
        self._chunks: list[Json] = []

    @property
    def finished(self) -> bool:
        replies = self._streams.replies_in(*self._chunks) if self._chunks else ()
        return bool(replies) and all(reply.finish != "unreadable" for reply in replies)

    def add(self, data: Any) -> tuple[Kind, str]:
        first, *others = replies = self._streams.replies_in(data)
        self._chunks.append(data)
        if others or first.parts or first.finish != "unreadable":
            arguments = (part.arguments for reply in replies for part in reply.parts)
            return "call", "".join((*(reply.text for reply in replies), *arguments))
        return "text" if first.text else "thought", first.text

    def document(self) -> Json:
        return self._streams.assembled(self._chunks)
