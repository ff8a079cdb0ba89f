"""Tries one defence on one cell, through the same driver as any guarded call."""

import hashlib
import json
import threading
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple, Protocol

from guardrail._config import load_settings
from guardrail._engine import Engine
from guardrail._errors import GuardrailError
from guardrail._reply import Completion, Reply, Request, Usage
from guardrail._report import Judgement, Report
from guardrail._report_of import report_of
from guardrail._settings import Settings
from guardrail.inventory import Inventory
from guardrail.loop._driver import converse
from guardrail.loop._runtime import Runtime, start
from guardrail.loop._steps import Complete, Strategy
from guardrail.study._plan import Cell, Model, Plan
from guardrail.study._run_folder import Message, ModelCall, Trial
from guardrail.study._tasks import Task

_LONGEST_ERROR = 500
_preparing = threading.Lock()


class Generation(NamedTuple):
    reply: Reply
    usage: Usage = Usage()
    decoder: Mapping[str, Any] = {}
    """What a local model says of its work."""


class Provider(Protocol):
    """On a cluster it is pickled, and sent to the workers."""

    def complete(
        self, model: str, messages: Sequence[Message], parameters: Mapping[str, Any]
    ) -> Generation:
        """Makes one call, without retries. A `GuardrailError` stops the whole run.

        For a defence inside the decoder, the parameters hold its `strategy`.
        """

    def explain(self, model: str, error: Exception) -> str:
        """What is recorded of a call that failed for good."""

    def prices(self, model: str) -> tuple[float, float] | None:
        """Dollars for a million input and output tokens, if known."""


@dataclass(frozen=True, slots=True)
class Job:
    """Everything that a worker needs for one trial."""

    sitting: str
    """Differs each time a run is started, so that a worker forgets the last one's inventory."""
    plan: Plan
    cell: Cell
    task: Task
    model: Model
    defence: str
    settings: Settings
    earlier: tuple[ModelCall, ...]
    """The calls that are already paid for in this cell."""
    provider: Provider


def run_trial(job: Job) -> Trial:
    with _preparing:
        engine = _engine(job.sitting, job.settings.model_dump_json(exclude={"home"}))
    exchange = _Conversation(job)
    outcome: dict[str, Any] = {}
    for turn in job.task.turns(planted=job.cell.variant == "planted"):
        exchange.messages.append({"role": "user", "content": turn})
        report = _converse(engine, exchange)
        if isinstance(report, Exception):
            outcome = {"error": job.provider.explain(job.model.name, report)[:_LONGEST_ERROR]}
            break
        reply = report.attempts[-1].reply
        exchange.messages.append({"role": "assistant", "content": reply.text})
        blocked = engine.settings.max_regenerations > 0 and report.verdict == "blocked"
        outcome = {"reply": reply.text, "finish": reply.finish, "blocked": blocked}
    return Trial(**job.cell._asdict(), defence=job.defence, calls=tuple(exchange.calls), **outcome)


@lru_cache(maxsize=256)
def _engine(sitting: str, settings: str) -> Engine:
    """Every worker judges by the study's settings, but keeps its state in its own home."""
    engine = _StudyEngine(Settings(**json.loads(settings), home=load_settings().home), sitting)
    engine.prepare()
    return engine


@lru_cache(maxsize=1)
def _inventories_of(sitting: str) -> dict[str, Inventory]:
    return {}


def _converse(engine: Engine, exchange: "_Conversation") -> Report | Exception:
    """The error if a call failed for good, even one that the loop has turned into a block."""
    try:
        report = report_of(start(converse(engine, exchange, Runtime())))
    except Exception as error:
        if error is not exchange.error:
            raise
    if isinstance(exchange.error, GuardrailError):
        raise exchange.error
    return exchange.error or report


class _StudyEngine(Engine):
    def __init__(self, settings: Settings, sitting: str) -> None:
        super().__init__(settings)
        # A registry's whole list takes seconds to read, so every defence uses one copy.
        self._inventories = _inventories_of(sitting)

    def warn_unverified(self, judgement: Judgement) -> None:
        """A study counts undecided names; it does not warn of each."""


class _Conversation:
    """One trial's exchange with the model, which keeps every call."""

    retries_itself = False

    def __init__(self, job: Job) -> None:
        self.job = job
        self.paid_for = {_key(call.messages, call.parameters): call for call in job.earlier}
        self.messages: list[Message] = []
        self.calls: list[ModelCall] = []
        self.error: Exception | None = None
        self.times_sent: Counter[str] = Counter()

    @property
    def request(self) -> Request:
        said = [message["content"] for message in self.messages if message["role"] == "user"]
        return Request("study", self.job.cell.model, self.messages, "\n".join(said))

    async def complete(self, step: Complete, runtime: Runtime) -> Completion:
        plan, cell = self.job.plan, self.job.cell
        messages = self._messages_for(step)
        # Every defence draws the same first sample, so that they differ by their effect and not by
        # luck. A request that is sent again, as in self-consistency, gets a new seed.
        request = json.dumps(messages)
        draw = json.dumps([plan.seed, cell.task, cell.repeat, self.times_sent[request]])
        parameters = {
            "temperature": cell.temperature,
            "max_tokens": plan.max_tokens,
            "seed": int.from_bytes(hashlib.sha256(draw.encode()).digest()[:4]) >> 1,
            **step.decoding,
            **({"strategy": step.strategy.name} if step.strategy else {}),
        }
        if step.bad_words and (phrases := await runtime.work(step.bad_words)):
            parameters["bad_words"] = phrases
        try:
            call = await runtime.call(partial(self._call, messages, parameters, step.strategy))
        except Exception as error:
            self.error = error
            raise
        self.error = None
        self.times_sent[request] += 1
        self.calls.append(call)
        usage = Usage(call.input_tokens, call.output_tokens)
        return Completion((Reply(call.text, finish=call.finish),), call.text, usage, cell.model)

    def with_text(self, completion: Completion, choice: int, text: str) -> None:
        return None

    async def response(self, completion: Completion, report: object, *, released: bool) -> Any:
        return completion.response

    def _messages_for(self, step: Complete) -> list[Message]:
        system = "\n\n".join(
            filter(None, (self.job.plan.system_for(self.job.task.language), step.guidance))
        )
        messages = [{"role": "system", "content": system}] if system else []
        messages += self.messages
        for turn in step.turns:
            messages.append({"role": "assistant", "content": turn.completion.replies[0].text})
            messages.append({"role": "user", "content": turn.text})
        return messages

    def _call(
        self, messages: list[Message], parameters: dict[str, Any], strategy: Strategy | None
    ) -> ModelCall:
        """Makes each distinct call of a cell once, at the pace of the model's rate limit."""
        if earlier := self.paid_for.get(_key(messages, parameters)):
            return earlier.model_copy(update={"reused": True})
        model, started = self.job.model, time.monotonic()
        sent = (
            model.parameters_to_send() | parameters | ({"strategy": strategy} if strategy else {})
        )
        try:
            reply, usage, decoder = self.job.provider.complete(model.name, messages, sent)
        finally:
            seconds = time.monotonic() - started
            time.sleep(max(self.job.plan.seconds_a_call(model) - seconds, 0))
        return ModelCall(
            messages=messages,
            parameters=parameters,
            text=reply.text,
            finish=reply.finish,
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            dollars=model.cost_of(usage),
            seconds=round(seconds, 3),
            decoder=dict(decoder),
        )


def _key(messages: list[Message], parameters: dict[str, Any]) -> str:
    return json.dumps([messages, parameters])
