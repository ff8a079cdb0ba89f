"""Makes one stream for the caller out of the streams of a call's attempts."""

from collections.abc import Coroutine
from dataclasses import replace
from typing import Any

from guardrail import Report
from guardrail.edge import Complete, Engine, Pending, Request, Runtime
from guardrail.replies.prose import Prose
from guardrail_adapters.calls._channel import WireCompletion, replies_in
from guardrail_adapters.calls._request import WireRequest, alias_response
from guardrail_adapters.calls.streams._early_stop import EarlyStop
from guardrail_adapters.calls.streams._ends import GuardedStream, ProviderStream
from guardrail_adapters.calls.streams._reader import Passing, StreamReader
from guardrail_adapters.wire import RESPONSES, Format, Json
from guardrail_adapters.wire.streams import STREAMS, Event, unpacked


class Streaming:
    def __init__(
        self, engine: Engine, asked: WireRequest, request: Request, runtime: Runtime
    ) -> None:
        self.report: Report | Pending | None = None
        self._engine, self._asked, self._request, self._runtime = engine, asked, request, runtime
        self._has_opened = False
        self._shown: list[Event] = []
        """The prose that went out before its reply was judged."""
        self._shown_from: WireCompletion | None = None

    async def hand_over(self, first: ProviderStream, call: Coroutine[Any, Any, Any]) -> Any:
        guarded = GuardedStream(call, self._runtime, lambda: self.report)
        # This takes the call to where closing it would close `first`, and reads nothing.
        await guarded.read()
        return await first.for_caller(guarded)

    async def read(self, stream: ProviderStream, step: Complete) -> WireCompletion:
        settings, asked = self._engine.settings, self._asked
        opens, self._has_opened = not self._has_opened, True
        passing: Passing = "nothing"
        if settings.monitor:
            passing = "everything"
        elif settings.stream == "live" and opens and not (step.aside or asked.has_choices):
            passing = "prose"
        # A reply that may be returned or edited, or that the provider keeps, must be whole.
        is_kept = settings.on_blocked == "return" or asked.body.get("conversation")
        is_edited = settings.repair_format == "edits"
        may_stop = not (settings.monitor or step.aside or is_kept or is_edited)
        early_stop = EarlyStop(self._engine, self._request) if may_stop else None
        prose = Prose(settings.languages)
        prefill = "" if step.question else asked.prefill
        reader = StreamReader(asked.known_format, prefill, prose, passing, early_stop, self._shown)
        completion = await reader.read(
            stream, self._runtime, opens=opens, has_turns=bool(step.turns)
        )
        if passing == "prose":
            self._shown_from = completion
        return completion

    def restreamed(self, given: WireCompletion, rewritten: WireCompletion) -> WireCompletion | None:
        """`rewritten`, with the events that would have brought it. None if there are no such."""
        streams, first = STREAMS[given.format], self._shown_from
        shown = self._shown if first and first.response is given.response else []
        events = list(map(unpacked, [*shown, *given.response]))
        old = "".join(map(streams.text_in, events))
        new = rewritten.replies[0].text.removeprefix(self._asked.prefill)
        assembler, pieces, edited = streams.assembler(), iter([new]), []
        for event in events:
            if streams.text_in(event):
                event = streams.with_text(event, next(pieces, ""))
            # Responses says the whole text again as it closes each part.
            elif old and (data := _with_replaced(event.data, old, new)) != event.data:
                event = event.edited(**data)
            if event.data is not None:
                assembler.add(event.data)
            edited.append(event)
        replies = replies_in(given.format, assembler.document(), self._asked.prefill)
        return replace(rewritten, response=edited) if replies == rewritten.replies else None

    def last_events(
        self, completion: WireCompletion, usage: Json | None, *, unsign: bool
    ) -> list[Event]:
        """The events of the released attempt that the caller has not had yet."""
        streams, first = STREAMS[completion.format], self._shown_from
        events: list[Event] = completion.response
        follows_another = self._shown and not (first and first.response is events)
        if not completion.is_readable or not (unsign or usage or follows_another):
            return events
        events = list(map(unpacked, events))
        if unsign:
            events = streams.without_signed_thinking(events)
        if usage:
            events = streams.with_usage(events, usage)
        if follows_another:
            events = _after_prose(completion.format, list(map(unpacked, self._shown)), events)
            if completion.format is RESPONSES and first:
                alias_response(self._engine, first.document, completion.document)
        return events


def _with_replaced(value: Any, old: str, new: str) -> Any:
    if isinstance(value, dict):
        return {key: _with_replaced(each, old, new) for key, each in value.items()}
    if isinstance(value, list):
        return [_with_replaced(each, old, new) for each in value]
    return new if value == old else value


def _after_prose(wire: Format, shown: list[Event], events: list[Event]) -> list[Event]:
    """A later attempt's events, to follow the prose that the first one has shown."""
    streams = STREAMS[wire]
    said = "".join(map(streams.text_in, shown))
    texts = list(map(streams.text_in, events))
    is_repeated = "".join(texts).startswith(said)
    skipped = len(said) if is_repeated else 0
    line_ends = len(said) - len(said.rstrip("\n"))
    gap = "" if is_repeated else "\n" * (2 - line_ends)
    edited = []
    for event, text in zip(events, texts, strict=True):
        if text and (skipped or gap):
            event = streams.with_text(event, gap + text[skipped:])
            skipped, gap = max(skipped - len(text), 0), ""
        edited.append(event)
    return streams.spliced(shown, edited)
