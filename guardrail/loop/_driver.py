"""Answers the loop's steps for one guarded call, and carries out its decision."""

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

from guardrail._artifacts import Subject
from guardrail._engine import Engine
from guardrail._errors import AuditError, Blocked
from guardrail._policy import severity
from guardrail._reply import Completion, Reply, Request, Usage
from guardrail._report import Attempt, Report
from guardrail._report_of import attach
from guardrail.loop._loop import Outcome, ask_once, guarded
from guardrail.loop._retries import with_retries
from guardrail.loop._runtime import Runtime
from guardrail.loop._steps import Complete, Judge, Record, Rewrite, Round, Step, Steps

_MOST_FINDINGS_NAMED = 3
# A reply of up to this many characters is read sooner than a thread would take it over.
_BRIEF = 8_000


class Exchange(Protocol):
    """One call to a provider, as an adapter presents it."""

    @property
    def request(self) -> Request: ...

    @property
    def retries_itself(self) -> bool:
        """The client retries transient errors, and our retries must not multiply its own."""

    async def complete(self, step: Complete, runtime: Runtime) -> Completion: ...

    def with_text(self, completion: Completion, choice: int, text: str) -> Completion | None:
        """The completion with another text, or None where it cannot be rewritten."""

    def response(self, completion: Completion, usage: Usage, *, repaired: bool) -> Any:
        """What the caller gets: the provider's own type, with `usage` over all calls."""


async def converse(engine: Engine, exchange: Exchange, runtime: Runtime) -> Any:
    """The response that policy releases, carrying its report. Otherwise raises `Blocked`."""
    return await _Call(engine, exchange, runtime).conduct()


class _Call:
    def __init__(self, engine: Engine, exchange: Exchange, runtime: Runtime) -> None:
        self.engine, self.exchange, self.runtime = engine, exchange, runtime
        self.settings = engine.settings
        self.run = engine.begin(exchange.request)
        self.started = time.monotonic()
        self.spent = Usage()
        self.model_calls = 0
        self.recorded: list[Round] = []

    async def conduct(self) -> Any:
        try:
            outcome = await self._drive(await self._steps())
        except AuditError:
            raise
        except Exception as error:
            await self._log(partial(self.run.failed, error))
            raise
        except BaseException as error:
            # A cancelled or dropped call cannot wait for a thread.
            if not sys.is_finalizing():
                self.run.failed(error)
            raise
        return await self._decide(outcome)

    async def _steps(self) -> Steps[Outcome]:
        settings = self.settings
        if settings.monitor or not (settings.defences or settings.decoding):
            return guarded(settings, ask_once)
        from guardrail.defences import prepare

        job = partial(prepare, settings, self.engine.inventory, self.exchange.request)
        return guarded(settings, await self.runtime.work(job))

    async def _drive(self, steps: Steps[Outcome]) -> Outcome:
        resume = partial(steps.send, None)
        while True:
            try:
                step = resume()
            except StopIteration as finished:
                outcome: Outcome = finished.value
                return outcome
            try:
                resume = partial(steps.send, await self._answer(step))
            except Exception as error:
                resume = partial(steps.throw, error)

    async def _answer(self, step: Step) -> Any:
        self.runtime.stop_if_abandoned()
        match step:
            case Complete():
                return await self._complete(step)
            case Judge():
                return await self._judge(step)
            case Rewrite(rejected, text):
                return self.exchange.with_text(rejected.completion, rejected.choice, text)
            case Record(rejected):
                return await self.runtime.work(partial(self._record, rejected))

    async def _complete(self, step: Complete) -> Completion:
        hands_off = self.exchange.retries_itself or self.settings.monitor
        completion = await with_retries(
            partial(self.exchange.complete, step, self.runtime),
            0 if hands_off else self.settings.provider_retries,
            self.runtime,
        )
        self.spent += completion.usage
        self.model_calls += 1
        return completion

    async def _judge(self, step: Judge) -> Round:
        replies = step.completion.replies
        if all(len(reply.text) < _BRIEF and not reply.tool_calls for reply in replies):
            subjects = self._subjects(replies)
        else:
            subjects = await self.runtime.work(partial(self._subjects, replies))
        judge = partial(self.engine.judge, gates=step.gates, cancel=self.runtime.cancel)
        judgements = [
            await self.runtime.work(partial(judge, each)) if each.artifacts else judge(each)
            for each in subjects
        ]
        worst = min(
            range(len(judgements)),
            key=lambda choice: (severity(judgements[choice]), not judgements[choice].has_code),
        )
        elapsed = time.monotonic() - self.started
        return Round(
            step.completion, worst, subjects[worst], judgements[worst], self.spent, elapsed
        )

    def _subjects(self, replies: tuple[Reply, ...]) -> list[Subject]:
        request = self.exchange.request
        return [
            self.engine.subject_of(reply, request.prompt, reads_files=not request.remote)
            for reply in replies
        ]

    async def _log(self, write: Callable[[], None]) -> None:
        if self.settings.audit:
            await self.runtime.work(write)

    def _record(self, rejected: Round) -> None:
        self.recorded.append(rejected)
        attempt = _attempts(self.recorded)[-1]
        try:
            self.run.sent_back(attempt, [rejected.subject])
        except AuditError as error:
            error.response = rejected.completion.response
            raise
        action = "fixed it" if rejected.fixed else "asking again"
        self.engine.progress(f"attempt {attempt.number}: {_problems(attempt)}; {action}")

    async def _decide(self, outcome: Outcome) -> Any:
        last = outcome.rounds[-1]
        report = Report(
            **vars(outcome.deciding.judgement),
            run_id=self.run.id,
            attempts=_attempts(outcome.rounds),
            cause=outcome.cause,
            usage=self.spent,
            model_calls=self.model_calls,
            inventory=self.engine.inventory.evidence(),
        )
        response = self.exchange.response(
            last.completion, self.spent, repaired=self.model_calls > 1
        )
        response = attach(response, report)
        calls_tools = any(reply.tool_calls for reply in last.completion.replies)
        may_return = self.settings.on_blocked == "return" and not calls_tools
        released = may_return or not self.engine.rejects(report)
        try:
            await self._log(partial(self.run.decided, report, [last.subject], released=released))
        except AuditError as error:
            error.response = response
            raise
        if not released:
            raise Blocked(_message(report, calls_tools), report, response) from outcome.error
        if report.verdict == "unverified" and not self.settings.monitor:
            self.engine.warn_unverified(report)
        return response


def _attempts(rounds: list[Round]) -> list[Attempt]:
    """Each round with its own share of the tokens and the time."""
    attempts = []
    spent, elapsed = Usage(), 0.0
    for number, each in enumerate(rounds, 1):
        attempts.append(
            Attempt(
                **vars(each.judgement),
                number=number,
                reply=each.reply,
                model=each.completion.model,
                usage=each.spent - spent,
                seconds=each.elapsed - elapsed,
                reprompt=each.reprompt,
                fixed=each.fixed,
            )
        )
        spent, elapsed = each.spent, each.elapsed
    return attempts


def _problems(judgement: Attempt | Report) -> str:
    problems = [finding.message for finding in judgement.findings if finding.blocks]
    problems += [
        gate.reason for gate in judgement.gates if gate.status == "failed" and not problems
    ]
    more = len(problems) - _MOST_FINDINGS_NAMED
    return "; ".join(problems[:_MOST_FINDINGS_NAMED]) + (f"; and {more} more" if more > 0 else "")


def _message(report: Report, calls_tools: bool) -> str:
    if report.verdict == "unverified":
        causes = "; ".join(report.unchecked)
        return f'The reply is unverified: {causes}. Set on_unverified="warn" to get it anyway.'
    way_out = (
        "`rules` sets what blocks."
        if calls_tools
        else 'Set on_blocked="return" to get the reply instead of this error.'
    )
    return f"The reply is blocked: {_problems(report)}. Stopped because {report.cause}. {way_out}"
