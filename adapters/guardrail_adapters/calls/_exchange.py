"""What the loop's driver talks to: one guarded call, in any wire format and over any channel."""

from dataclasses import replace
from functools import partial, reduce
from typing import TYPE_CHECKING, Any, cast

from guardrail import GuardrailError, Report
from guardrail.edge import Complete, Completion, Engine, OpenStream, Pending, Runtime, Turn, Usage
from guardrail_adapters.calls._channel import Channel, WholeResponse, WireCompletion, replies_in
from guardrail_adapters.calls._request import (
    WireRequest,
    real_previous_response,
    refused_sampling,
)
from guardrail_adapters.wire import Json, WireTurn, field, summed

if TYPE_CHECKING:
    from guardrail_adapters.calls.streams import ProviderStream, Streaming

_CHARACTERS_PER_TOKEN = 4


class WireExchange:
    def __init__(self, engine: Engine, asked: WireRequest, channel: Channel) -> None:
        self.request = asked.for_engine()
        self._engine, self._asked, self._channel = engine, asked, channel
        self._prefill = asked.prefill
        self._usages: list[Json | None] = []
        """Each model call's `usage`, as the provider wrote it."""
        self._is_guided = False
        self._refused_sampling: set[str] = set()
        self._streaming: Streaming | None = None
        self._unread: ProviderStream | None = None

    @property
    def retries_itself(self) -> bool:
        return self._channel.retries_itself

    async def complete(self, step: Complete, runtime: Runtime) -> Completion | OpenStream:
        response, self._unread = self._unread or await self._send(step, runtime), None
        if isinstance(response, WholeResponse):
            document, wire = response.document, self._asked.format_for(response.document)
            replies = replies_in(wire, document, "" if step.question else self._prefill)
            completion = WireCompletion(
                replies, response, format=wire, document=document, has_turns=bool(step.turns)
            )
        elif self._streaming:
            completion = await self._streaming.read(response, step)
        else:
            from guardrail_adapters.calls.streams import Streaming

            self._streaming = Streaming(self._engine, self._asked, self.request, runtime)
            self._unread = response
            return OpenStream(partial(self._streaming.hand_over, response))
        return self._counted(completion)

    def with_text(self, completion: Completion, choice: int, text: str) -> Completion | None:
        if not text.startswith(self._prefill):
            return None
        given = cast(WireCompletion, completion)
        document = given.format.bodies.with_text(given.document, choice, text[len(self._prefill) :])
        if document is None:
            return None
        replies = replies_in(given.format, document, self._prefill)
        rewritten = replace(given, document=document, replies=replies)
        return self._streaming.restreamed(given, rewritten) if self._streaming else rewritten

    async def response(
        self, completion: Completion, report: Report | Pending | None, *, released: bool
    ) -> Any:
        given = cast(WireCompletion, completion)
        # Thinking is signed for its conversation, and the caller's will lack what we added.
        unsign = given.is_readable and (given.has_turns or self._is_guided)
        usage = reduce(summed, self._usages) if len(self._usages) > 1 else None
        if self._streaming:
            self._streaming.report = report
            if released:
                return self._streaming.last_events(given, usage, unsign=unsign)
        document = given.document
        if unsign:
            document = given.format.bodies.without_signed_thinking(document)
        if usage and given.format.usage_in(document):
            document = given.format.with_usage(document, usage)
        try:
            if self._streaming:
                return self._channel.assembled(document)
            return await self._channel.respond(given.response, document, report)
        except Exception:
            if released:
                raise
            # A `.parse` of a rejected reply may fail, and must not hide why it was rejected.
            return document

    async def _send(self, step: Complete, runtime: Runtime) -> "WholeResponse | ProviderStream":
        body = self._asked.body
        changes = self._asked.changes(step.guidance, list(map(_wire_turn, step.turns)))
        changes |= real_previous_response(self._engine, body)
        changes |= self._asked.asking(step.question) if step.question else {}
        changes |= self._asked.decoded_by(step.strategy)
        if step.bad_words:
            changes |= self._asked.banning(await runtime.work(step.bad_words))
        self._is_guided |= bool(step.guidance)
        sampling = self._asked.sampling(step.decoding, self._refused_sampling)
        try:
            response = await self._channel.send(changes | self._asked.sampled(sampling), runtime)
        except Exception as error:
            if not (refused := refused_sampling(error, sampling)):
                raise
            self._refused_sampling |= refused
            return await self._send(step, runtime)
        if isinstance(response, WholeResponse):
            if not self._streaming:
                return response
        elif self._streaming or not self._usages:
            return response
        else:
            await response.close()
        raise GuardrailError("the provider streamed one reply of this call and not another")

    def _counted(self, completion: WireCompletion) -> Completion:
        document = completion.document
        self._usages.append(completion.format.usage_in(document))
        usage = completion.format.bodies.tokens(self._usages[-1] or {})
        if self._engine.settings.max_total_tokens and usage.output_tokens <= 1:
            usage = self._estimated(completion, usage)
        model = field(document, "model") or field(document, "model_version")
        return replace(completion, usage=usage, model=model if isinstance(model, str) else None)

    def _estimated(self, completion: Completion, counted: Usage) -> Usage:
        """Many streams bring no count, and a cap on tokens must hold for them too."""
        written = sum(reply.size for reply in completion.replies)
        read = counted.input_tokens or len(self.request.prompt) // _CHARACTERS_PER_TOKEN
        return Usage(read, max(counted.output_tokens, written // _CHARACTERS_PER_TOKEN))


def _wire_turn(turn: Turn) -> WireTurn:
    given = cast(WireCompletion, turn.completion)
    reply = given.replies[turn.choice]
    return WireTurn(
        given.format, given.document, turn.choice, reply, turn.text, not given.has_turns
    )
