"""A stream's events: what a format says of them, and their form as server-sent events."""

import json
from codecs import BOM_UTF8
from typing import Any, Literal, NamedTuple, Protocol

from guardrail.edge import limits
from guardrail_adapters.wire._content import json_in
from guardrail_adapters.wire._format import Json

_BLANK = (b"\n", b"\r\n", b"\r")


class Event(NamedTuple):
    data: Any
    """The event's JSON, or its text where it is not JSON. None for a comment, and until `unpacked`.

    An event that came as bytes is held as bytes, since its JSON takes five times their room.
    """
    source: Any = None
    """The provider's own bytes or object."""
    is_edited: bool = False

    def edited(self, **fields: Any) -> "Event":
        return Event({**self.data, **fields}, self.source, is_edited=True)

    @property
    def type(self) -> Any:
        return self.data.get("type") if isinstance(self.data, dict) else None


Kind = Literal["frame", "thought", "text", "call", "end", "error"]
"""What an event means to someone who decides when it may be released.

A `frame` says nothing itself, and goes out with whatever follows it. A `call` is part of a tool
call, or of anything else that is not known to be prose.
"""


class Assembler(Protocol):
    """Builds from a stream's events the response that would have come in one piece."""

    @property
    def finished(self) -> bool: ...

    def add(self, data: Any) -> tuple[Kind, str]:
        """The event's kind, and the text or arguments that it brings."""

    def document(self) -> Json: ...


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


class EventReader:
    """Reads server-sent events so that each can be sent on as the bytes that it came as."""

    def __init__(self) -> None:
        self._lines: list[bytes] = []
        self._partial = bytearray()
        self._size = 0

    def feed(self, chunk: bytes) -> list[Event]:
        """The events that this chunk completes."""
        lines = chunk.splitlines(keepends=True)
        if lines and self._partial:
            # A line that ended in a carriage return has waited to see whether a line feed follows.
            if not self._partial.endswith(b"\r") or lines[0] == b"\n":
                self._partial += lines.pop(0)
            if lines or self._partial.endswith(b"\n"):
                lines.insert(0, bytes(self._partial))
                self._partial.clear()
        if lines and not lines[-1].endswith(b"\n"):
            self._partial += lines.pop()
        events = []
        for line in lines:
            if line in _BLANK:
                events.append(self._end_event(line))
            else:
                self._lines.append(line)
                self._size += len(line)
        size = self._size + len(self._partial)
        limits.enforce("bytes in one event of the stream", size, limits.REQUEST_BYTES)
        return events

    def finish(self) -> list[Event]:
        """An event that the stream did not end. Some clients act on it, so it is read too."""
        if self._partial:
            self._lines.append(bytes(self._partial))
            self._partial.clear()
        return [self._end_event(b"")] if self._lines else []

    def _end_event(self, blank: bytes) -> Event:
        lines, self._lines, self._size = self._lines, [], 0
        return Event(None, b"".join(lines) + blank)


def data_in(event: Event) -> Any:
    if event.data is not None or not isinstance(event.source, bytes):
        return event.data
    first, *rest = lines = event.source.splitlines(keepends=True)
    # data: {"choices": []}
    is_plain = rest == [b"\n"] and first.startswith(b"data: {")
    if is_plain and (parsed := json_in(first[6:].decode(errors="replace"))):
        return parsed
    data, name = [], b""
    for line in lines:
        key, _, value = line.removeprefix(BOM_UTF8).rstrip(b"\r\n").partition(b":")
        if key == b"data":
            data.append(value.removeprefix(b" "))
        elif key == b"event":
            name = value.strip()
        elif key not in (b"", b"id", b"retry"):
            # This is no event stream. As text, it will be found to have no known shape.
            data.append(line)
    text = b"\n".join(data).decode(errors="replace").strip()
    if not text:
        return None
    parsed = json_in(text)
    if not isinstance(parsed, dict):
        return text
    if name and name != b"message":
        parsed.setdefault("type", name.decode(errors="replace"))
    return parsed


def unpacked(event: Event) -> Event:
    return event if event.data is not None else Event(data_in(event), event.source)


def encoded(event: Event) -> bytes:
    if not event.is_edited:
        source: bytes = event.source
        return source
    is_named = isinstance(event.type, str) and event.type.isprintable()
    name = f"event: {event.type}\n" if is_named else ""
    return f"{name}data: {json.dumps(event.data)}\n\n".encode()
