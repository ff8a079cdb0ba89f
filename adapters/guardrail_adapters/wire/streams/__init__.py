"""Each wire format's streams. Only a call that is streamed imports this."""

from guardrail_adapters.wire import CHAT, MESSAGES, RESPONSES, Format, Json
from guardrail_adapters.wire.streams import _chat, _messages, _responses
from guardrail_adapters.wire.streams._events import (
    Assembler,
    Event,
    EventReader,
    Kind,
    Streams,
    encoded,
    packed,
    unpacked,
)

__all__ = [
    "STREAMS",
    "Assembler",
    "Event",
    "EventReader",
    "Kind",
    "encoded",
    "error_event",
    "packed",
    "unpacked",
]

STREAMS: dict[Format, Streams] = {CHAT: _chat, MESSAGES: _messages, RESPONSES: _responses}


def error_event(wire: Format, error: Json) -> bytes:
    return encoded(Event(STREAMS[wire].failure(error), is_edited=True))
