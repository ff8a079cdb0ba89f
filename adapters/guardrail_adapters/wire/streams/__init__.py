"""Each wire format's streams. Only a call that is streamed imports this."""

from guardrail_adapters.wire import (
    CHAT,
    CONVERSE,
    GEMINI,
    MESSAGES,
    OLLAMA,
    OLLAMA_PROMPT,
    RESPONSES,
    Format,
    Json,
    _converse,
    _gemini,
    _ollama,
)
from guardrail_adapters.wire.streams import _chat, _messages, _responses
from guardrail_adapters.wire.streams._chunks import Chunked, ConverseChunks
from guardrail_adapters.wire.streams._events import (
    Assembler,
    Event,
    EventReader,
    Kind,
    Streams,
    data_in,
    encoded,
    unpacked,
)

__all__ = [
    "STREAMS",
    "Assembler",
    "Event",
    "EventReader",
    "Kind",
    "data_in",
    "encoded",
    "error_event",
    "unpacked",
]

STREAMS: dict[Format, Streams] = {
    CHAT: _chat,
    MESSAGES: _messages,
    RESPONSES: _responses,
    OLLAMA: Chunked(OLLAMA, _ollama.assembled),
    OLLAMA_PROMPT: Chunked(OLLAMA_PROMPT, _ollama.assembled),
    GEMINI: Chunked(GEMINI, _gemini.assembled),
    CONVERSE: ConverseChunks(CONVERSE, _converse.assembled),
}


def error_event(wire: Format, error: Json) -> bytes:
    return encoded(Event(STREAMS[wire].failure(error), is_edited=True))
