"""Reads one attempt's stream, letting prose through and stopping once the reply is doomed."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Literal

from guardrail import GuardrailError
from guardrail.edge import EarlyStop, LimitExceeded, Reply, Runtime, limits, release
from guardrail_adapters.calls._channel import Source
from guardrail_adapters.calls._holding import Holding
from guardrail_adapters.calls._received import Received, replies_in
from guardrail_adapters.wire import (
    CHAT,
    MISSHAPEN,
    Assembler,
    Event,
    Format,
    Kind,
    field,
    format_of,
    unpacked,
)

Passing = Literal["nothing", "prose", "everything"]
_OPENINGS = ("message_start", "response.created")


class StreamError(Exception):
    """The provider reported an error inside a stream. `events` pass it on as it was."""

    def __init__(self, events: list[Event]) -> None:
        data = events[-1].data
        super().__init__(field(data.get("error") or data, "message") or "the stream failed")
        self.events = events


class Reading:
    def __init__(
        self,
        wire: Format | None,
        prefill: str,
        passing: Passing,
        early_stop: EarlyStop | None,
        shown: list[Event],
    ) -> None:
        """Without a format, the first event tells it. What is let through is added to `shown`."""
        self._wire, self._prefill, self._passing = wire, prefill, passing
        self._early_stop, self._shown = early_stop, shown
        self._assembler: Assembler | None = None
        self._holding = Holding(prefill)
        self._size = self._count = 0
        self._is_malformed = self._has_ended = False
        self._last = ""

    async def read(
        self, source: Source, runtime: Runtime, makes_events: bool, *, opens: bool
    ) -> Received:
        """With `opens`, the caller is first given the stream that it will read."""
        try:
            if opens:
                await release(source)
            doomed = await self._read_events(source, runtime, makes_events)
        except GeneratorExit:
            # Nothing can be awaited now. The event loop closes an abandoned source by itself.
            if not runtime.asynchronous:
                await source.close()
            raise
        except BaseException:
            await source.close()
            raise
        await source.close()
        received = self._so_far()
        if doomed:
            return replace(received, replies=doomed)
        if self._is_malformed or not (self._assembler and self._assembler.finished):
            broken = tuple(replace(each, finish="unreadable") for each in received.replies)
            return replace(received, replies=broken)
        return received

    async def _read_events(
        self, source: Source, runtime: Runtime, makes_events: bool
    ) -> tuple[Reply, ...] | None:
        try:
            while not self._has_ended and (events := await source.read()) is not None:
                runtime.stop_if_abandoned()
                for event in events:
                    if self._add(event) and (doomed := await self._check(runtime)):
                        return doomed
                    if self._has_ended:
                        break
                await self._let_through(makes_events)
        except LimitExceeded as error:
            raise GuardrailError(f"the stream was closed unchecked: {error}") from None
        return None

    def _add(self, event: Event) -> bool:
        """Whether the event ends a line of code, which is when a name can have become certain."""
        kind, said = self._assemble(event)
        if kind is Kind.ERROR:
            held = self._holding.events
            opening = takewhile(lambda each: each.type in _OPENINGS, map(unpacked, held))
            raise StreamError([*(held if self._passing == "everything" else opening), event])
        self._holding.add(event, kind, said)
        self._has_ended = kind is Kind.END
        self._size += len(said)
        self._count += 1
        limits.enforce("characters in the reply", self._size, limits.REPLY_CHARACTERS)
        limits.enforce("events in the stream", self._count, limits.STREAM_EVENTS)
        is_escaped_end = kind is Kind.CALL and "\\n" in self._last + said
        self._last = said[-1:]
        return self._holding.has_code and ("\n" in said or is_escaped_end)

    def _assemble(self, event: Event) -> tuple[Kind, str]:
        if event.data is None:
            return Kind.FRAME, ""
        if self._assembler is None:
            self._wire = self._wire or format_of(event.data) or CHAT
            self._assembler = self._wire.streams.assembler()
        try:
            return self._assembler.add(event.data)
        except MISSHAPEN:
            self._is_malformed = True
            return Kind.CALL, ""

    async def _check(self, runtime: Runtime) -> tuple[Reply, ...] | None:
        stop = self._early_stop
        if stop is None or self._is_malformed or not stop.is_due(self._size):
            return None
        replies = replies_in(self._wire or CHAT, self._document(), self._prefill)
        return await runtime.work(partial(stop.doomed, replies))

    async def _let_through(self, makes_events: bool) -> None:
        events = []
        if self._passing == "everything":
            # Clients stop reading at the closing event, so it waits for the report.
            events = self._holding.take_all_but(self._has_ended)
        # Only chat can go on with another attempt's events and none of our own.
        elif self._passing == "prose" and (makes_events or self._wire is CHAT):
            events = self._holding.take_prose()
            self._shown += events
        if events:
            await release(events)

    def _document(self) -> object:
        with suppress(*MISSHAPEN):
            return self._assembler and self._assembler.document()
        return None

    def _so_far(self) -> Received:
        wire, document = self._wire or CHAT, self._document()
        replies = replies_in(wire, document, self._prefill)
        return Received(wire, document, replies, events=list(self._holding.events))
