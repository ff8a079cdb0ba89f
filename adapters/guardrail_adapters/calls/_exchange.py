"""One guarded call, in any wire format and over any channel."""

from dataclasses import replace
from typing import Any

from guardrail import AuditError, Blocked, GuardrailError, Report, report_of
from guardrail.edge import (
    Complete,
    Completion,
    EarlyStop,
    Engine,
    Flow,
    Request,
    Runtime,
    Turn,
    Usage,
    attach,
    converse,
    release,
)
from guardrail_adapters.calls._channel import Channel, Released, Source, Whole
from guardrail_adapters.calls._question import Question
from guardrail_adapters.calls._reading import Passing, Reading, StreamError
from guardrail_adapters.calls._received import Received, replies_in
from guardrail_adapters.calls._renamed import real_previous, remember
from guardrail_adapters.calls._replay import after_prose
from guardrail_adapters.calls._sampling import refused_by, sampling_for
from guardrail_adapters.wire import RESPONSES, Answered, Event, Json, summed, unpacked

_CHARACTERS_PER_TOKEN = 4


async def guarded_call(
    engine: Engine, question: Question, channel: Channel, runtime: Runtime
) -> Any:
    """The caller's response or, as soon as the provider has begun one, the caller's stream."""
    exchange = _Exchange(engine, question, channel)
    flow = Flow(exchange.conduct(runtime), runtime)
    first = await flow.next()
    if first is None:
        return flow.result
    return await channel.stream(first, Released(flow, runtime, lambda: exchange.report))


class _Exchange:
    def __init__(self, engine: Engine, question: Question, channel: Channel) -> None:
        self.request: Request = question.request()
        self.report: Report | None = None
        self._engine, self._question, self._channel = engine, question, channel
        self._prefill = question.format.bodies.prefill(question.body)
        self._received: list[Received] = []
        self._shown: list[Event] = []
        self._shown_from: Received | None = None
        self._is_stream: bool | None = None
        self._is_guided = False
        self._refused: set[str] = set()

    @property
    def retries_itself(self) -> bool:
        return self._channel.retries_itself

    async def conduct(self, runtime: Runtime) -> Any:
        try:
            received: Received = await converse(self._engine, self, runtime)
        except StreamError as error:
            return await release(error.events)
        except (Blocked, AuditError) as error:
            if isinstance(error.response, Received):
                error.response = await self._withheld(error)
            raise
        report = self.report = report_of(received)
        if received.whole:
            return await self._channel.whole(received.whole, self._document(received), report)
        return await release(self._events(received))

    async def complete(self, step: Complete, runtime: Runtime) -> Completion:
        answer = await self._send(step, runtime)
        if isinstance(answer, Whole):
            wire = self._question.format_for(answer.document)
            replies = replies_in(wire, answer.document, self._prefill)
            received = Received(wire, answer.document, replies, answer, has_turns=bool(step.turns))
        else:
            received = await self._read(answer, step, runtime)
        self._received.append(received)
        return self._completion(received)

    def with_text(self, completion: Completion, choice: int, text: str) -> Completion | None:
        received: Received = completion.response
        if not received.whole or not text.startswith(self._prefill):
            return None
        wire = received.format
        document = wire.bodies.with_text(received.document, choice, text[len(self._prefill) :])
        if document is None:
            return None
        replies = replies_in(wire, document, self._prefill)
        return self._completion(replace(received, document=document, replies=replies))

    def response(self, completion: Completion, usage: Usage, *, repaired: bool) -> Any:
        return completion.response

    async def _send(self, step: Complete, runtime: Runtime) -> Whole | Source:
        changes = self._question.changes(step.guidance, list(map(_answered, step.turns)))
        changes |= real_previous(self._engine, self._question.body)
        self._is_guided |= bool(step.guidance)
        sampling = sampling_for(self._question.body, step.decoding, self._refused)
        try:
            answer = await self._channel.send(changes | sampling, runtime)
        except Exception as error:
            if not (refused := refused_by(error, sampling)):
                raise
            self._refused |= refused
            return await self._send(step, runtime)
        is_stream = not isinstance(answer, Whole)
        if self._is_stream not in (None, is_stream):
            if not isinstance(answer, Whole):
                await answer.close()
            raise GuardrailError("the provider streamed one reply of this call and not another")
        return answer

    async def _read(self, source: Source, step: Complete, runtime: Runtime) -> Received:
        settings, question = self._engine.settings, self._question
        passing: Passing = "nothing"
        if settings.monitor:
            passing = "everything"
        elif settings.stream == "live" and not (
            step.aside or self._is_stream or question.has_choices
        ):
            passing = "prose"
        # A reply that may be returned, or that the provider adds to a conversation, must be whole.
        is_kept = settings.on_blocked == "return" or question.body.get("conversation")
        may_stop = not (settings.monitor or step.aside or is_kept)
        early_stop = EarlyStop(self._engine, self.request) if may_stop else None
        reading = Reading(question.known_format, self._prefill, passing, early_stop, self._shown)
        opens, self._is_stream = not self._is_stream, True
        received = await reading.read(source, runtime, self._channel.makes_events, opens=opens)
        received = replace(received, has_turns=bool(step.turns))
        if passing == "prose":
            self._shown_from = received
        return received

    def _completion(self, received: Received) -> Completion:
        self._is_stream = not received.whole
        usage = received.format.bodies.tokens(received.usage or {})
        if self._engine.settings.max_total_tokens and usage.output_tokens <= 1:
            usage = self._estimated(received, usage)
        model = received.document.get("model") if isinstance(received.document, dict) else None
        return Completion(
            received.replies, received, usage, model if isinstance(model, str) else None
        )

    def _estimated(self, received: Received, counted: Usage) -> Usage:
        """Many streams bring no count, and a cap on tokens must hold for them too."""
        written = sum(
            len(reply.text) + sum(len(call.arguments) for call in reply.tool_calls)
            for reply in received.replies
        )
        read = counted.input_tokens or len(self.request.prompt) // _CHARACTERS_PER_TOKEN
        return Usage(read, max(counted.output_tokens, written // _CHARACTERS_PER_TOKEN))

    def _total_usage(self) -> Json | None:
        total: Json | None = None
        for received in self._received:
            total = summed(total, received.usage)
        return total

    def _document(self, received: Received) -> Any:
        document = received.document
        if received.is_readable and (received.has_turns or self._is_guided):
            document = received.format.bodies.without_signed_thinking(document)
        if len(self._received) > 1 and received.usage:
            document = {**document, "usage": self._total_usage()}
        return document

    def _events(self, received: Received) -> list[Event]:
        streams, events = received.format.streams, received.events or []
        if not received.is_readable or (
            len(self._received) == 1 and not (self._is_guided or self._shown)
        ):
            return events
        events = list(map(unpacked, events))
        if received.has_turns or self._is_guided:
            events = streams.without_signed_thinking(events)
        if len(self._received) > 1 and (usage := self._total_usage()):
            events = streams.with_usage(events, usage)
        if self._shown and received is not self._shown_from:
            events = after_prose(received.format, list(map(unpacked, self._shown)), events)
            if received.format is RESPONSES and self._shown_from:
                remember(self._engine, self._shown_from.document, received.document)
        return events

    async def _withheld(self, error: Blocked | AuditError) -> Any:
        received: Received = error.response
        report = self.report = error.report if isinstance(error, Blocked) else None
        document = self._document(received)
        try:
            if received.whole:
                return await self._channel.whole(received.whole, document, report)
            response = self._channel.assembled(document)
        except Exception:
            # A `.parse` of a rejected reply may fail, and must not hide why it was rejected.
            response = document
        return attach(response, report) if report else response


def _answered(turn: Turn) -> Answered:
    received: Received = turn.completion.response
    reply = turn.completion.replies[turn.choice]
    return Answered(
        received.format, received.document, turn.choice, reply, turn.text, not received.has_turns
    )
