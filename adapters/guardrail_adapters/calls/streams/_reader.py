"""Reads one attempt's stream, letting prose through and stopping once the reply is doomed."""

from collections import deque
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Any, Literal

from guardrail import GuardrailError
from guardrail.edge import LimitExceeded, Reply, Runtime, limits
from guardrail.replies.prose import Prose
from guardrail_adapters.calls._channel import WireCompletion, replies_in
from guardrail_adapters.calls.streams._early_stop import EarlyStop
from guardrail_adapters.calls.streams._ends import ProviderStream, StreamError, release
from guardrail_adapters.wire import CHAT, MISSHAPEN, Format, format_of
from guardrail_adapters.wire.streams import STREAMS, Assembler, Event, Kind, data_in, unpacked

Passing = Literal["nothing", "prose", "everything"]
_OPENINGS = ("message_start", "response.created")


class StreamReader:
    def __init__(
        self,
        wire: Format | None,
        prefill: str,
        prose: Prose,
        passing: Passing,
        early_stop: EarlyStop | None,
        shown: list[Event],
    ) -> None:
        """Without a format, the first event tells it. What is let through is added to `shown`."""
        self._wire, self._prefill, self._passing = wire, prefill, passing
        self._early_stop, self._shown = early_stop, shown
        self._assembler: Assembler | None = None
        self._buffer = _Buffer(prefill, prose)
        self._size = self._count = 0
        self._is_malformed = self._has_ended = False
        self._line = [""]
        """What was said since the last line of code ended."""

    async def read(
        self, stream: ProviderStream, runtime: Runtime, *, opens: bool, has_turns: bool
    ) -> WireCompletion:
        """With `opens`, it first waits for the caller to begin reading."""
        try:
            if opens:
                await release([])
            doomed = await self._read_events(stream, runtime)
        except GeneratorExit:
            # Nothing can be awaited now. The event loop closes an abandoned stream by itself.
            if not runtime.asynchronous:
                await stream.close()
            raise
        except BaseException:
            await stream.close()
            raise
        await stream.close()
        wire, document = self._wire or CHAT, self._document()
        replies = doomed or replies_in(wire, document, self._prefill)
        is_broken = self._is_malformed or not (self._assembler and self._assembler.finished)
        if is_broken and not doomed:
            replies = tuple(replace(each, finish="unreadable") for each in replies)
        held = list(self._buffer.events)
        return WireCompletion(replies, held, format=wire, document=document, has_turns=has_turns)

    async def _read_events(
        self, stream: ProviderStream, runtime: Runtime
    ) -> tuple[Reply, ...] | None:
        try:
            while not self._has_ended and (events := await stream.read()) is not None:
                runtime.stop_if_abandoned()
                self._count += len(events)
                limits.enforce("events in the stream", self._count, limits.STREAM_EVENTS)
                for event in events:
                    if self._add(event) and (doomed := await self._check(runtime)):
                        return doomed
                    if self._has_ended:
                        break
                limits.enforce("characters in the reply", self._size, limits.REPLY_CHARACTERS)
                if self._passing != "nothing":
                    await self._let_through(stream.makes_events)
        except LimitExceeded as error:
            raise GuardrailError(f"the stream was closed unchecked: {error}") from None
        return None

    def _add(self, event: Event) -> bool:
        """Whether the reply is now to be checked. Only a whole line can make a name certain."""
        kind, said = self._assemble(data_in(event))
        if kind == "error":
            held = self._buffer.events
            opening = takewhile(lambda each: each.type in _OPENINGS, map(unpacked, held))
            raise StreamError([*(held if self._passing == "everything" else opening), event])
        self._buffer.add(event, kind, said)
        self._has_ended = kind == "end"
        self._size += len(said)
        if not (said and self._early_stop):
            return False
        is_escaped_end = kind == "call" and "\\n" in self._line[-1][-1:] + said
        self._line.append(said)
        if not (("\n" in said or is_escaped_end) and self._buffer.has_code):
            return False
        lines, _, begun = "".join(self._line).rpartition("\\n" if is_escaped_end else "\n")
        self._line = [begun]
        return not self._is_malformed and self._early_stop.is_due(lines, self._size)

    def _assemble(self, data: Any) -> tuple[Kind, str]:
        if data is None:
            return "frame", ""
        if self._assembler is None:
            self._wire = self._wire or format_of(data) or CHAT
            self._assembler = STREAMS[self._wire].assembler()
        try:
            return self._assembler.add(data)
        except MISSHAPEN:
            self._is_malformed = True
            return "call", ""

    async def _check(self, runtime: Runtime) -> tuple[Reply, ...] | None:
        assert self._early_stop is not None
        replies = replies_in(self._wire or CHAT, self._document(), self._prefill)
        return await runtime.work(partial(self._early_stop.doomed, replies))

    async def _let_through(self, makes_events: bool) -> None:
        events = []
        if self._passing == "everything":
            # Clients stop reading at the closing event, so it waits for the report.
            events = self._buffer.take_all_but(self._has_ended)
        elif makes_events or (self._wire and self._wire.joins_streams):
            events = self._buffer.take_prose()
            self._shown += events
        if events:
            await release(events)

    def _document(self) -> object:
        with suppress(*MISSHAPEN):
            return self._assembler and self._assembler.document()
        return None


class _Buffer:
    """Holds a stream's events, and notes how many of the first ones are prose."""

    def __init__(self, prefill: str, prose: Prose) -> None:
        self.events: deque[Event] = deque()
        self._prose = prose
        self._prose.add(prefill)
        self._written = len(prefill)
        self._has_words = False
        self.has_code = prose.has_ended
        self._taken = self._free = 0
        self._undecided: deque[tuple[int, int]] = deque()
        """For each event worth showing: the events up to it, and the length of the text by then."""

    def add(self, event: Event, kind: Kind, said: str) -> None:
        self.events.append(event)
        self.has_code |= kind == "call"
        if self.has_code:
            return
        if kind == "text":
            self._prose.add(said)
            self.has_code = self._prose.has_ended
            self._written += len(said)
            self._has_words |= not said.isspace() and bool(said)
        if kind == "thought" or (kind == "text" and self._has_words):
            self._undecided.append((self._taken + len(self.events), self._written))
        while self._undecided and self._undecided[0][1] <= self._prose.length:
            self._free = self._undecided.popleft()[0]

    def take_prose(self) -> list[Event]:
        return self._take(self._free - self._taken)

    def take_all_but(self, kept: int) -> list[Event]:
        return self._take(len(self.events) - kept)

    def _take(self, count: int) -> list[Event]:
        self._taken += max(count, 0)
        return [self.events.popleft() for _ in range(count)]
