"""Answers the loop's steps for one guarded call, and carries out its decision."""

import sys
import time
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from guardrail._artifacts import REPLY, Artifact, Subject
from guardrail._engine import Engine
from guardrail._errors import AuditError, Blocked, UnverifiedWarning, warn_caller
from guardrail._overruling import how_to_overrule
from guardrail._policy import severity
from guardrail._reply import Completion, Reply, Request, Usage
from guardrail._report import Attempt, Report
from guardrail._report_of import Pending, attach
from guardrail.loop._best import problems
from guardrail.loop._loop import loop
from guardrail.loop._retries import Retries
from guardrail.loop._runtime import Runtime, start
from guardrail.loop._steps import (
    Complete,
    Ending,
    Execute,
    Generate,
    Judge,
    Record,
    Rewrite,
    Round,
    Step,
    Steps,
    ask_once,
)

if TYPE_CHECKING:
    from guardrail.generated import Tester

# A reply of up to this many characters is read sooner than a thread would take it over.
_BRIEF = 8_000

_Task = Callable[[], Awaitable[Any]]


class OpenStream(NamedTuple):
    """The provider has begun a stream, so the rest of the call runs as the caller reads."""

    hand_over: Callable[[Coroutine[Any, Any, Any]], Awaitable[Any]]
    """Makes the caller's stream from the rest of the call, which asks for this step again."""


class _Unjudged(NamedTuple):
    """A completion whose code has been found, while the files that it edits were as they were."""

    step: Judge
    subjects: list[Subject]


class Exchange(Protocol):
    """One call to a provider, as an adapter presents it."""

    @property
    def request(self) -> Request: ...

    @property
    def retries_itself(self) -> bool:
        """The client retries transient errors, and our retries must not multiply its own."""

    async def complete(self, step: Complete, runtime: Runtime) -> Completion | OpenStream: ...

    def with_text(self, completion: Completion, choice: int, text: str) -> Completion | None:
        """The completion with another text, or None where it cannot be rewritten."""

    async def response(
        self, completion: Completion, report: Report | Pending | None, *, released: bool
    ) -> Any:
        """The completion in the provider's own type, for the caller or for an error to carry."""


async def converse(engine: Engine, exchange: Exchange, runtime: Runtime) -> Any:
    """The response that policy releases, carrying its report. Otherwise raises `Blocked`."""
    return await _Driver(engine, exchange, runtime).drive()


class _Driver:
    steps: Steps[Ending]

    def __init__(self, engine: Engine, exchange: Exchange, runtime: Runtime) -> None:
        self.engine, self.exchange, self.runtime = engine, exchange, runtime
        self.settings = engine.settings
        self.run = engine.begin(exchange.request)
        self.started = time.monotonic()
        self.spent = Usage()
        self.model_calls = 0
        self.recorded: list[Round] = []
        self.tester = _tester(engine)

    async def drive(self, task: _Task | None = None) -> Any:
        """Runs the call from its start, or from the task that opened a stream."""
        try:
            ending = await self._answer_steps(task)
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
        if isinstance(ending, Ending):
            return await self._decide(ending)
        if isinstance(ending, _Unjudged):
            return await self._release_first(ending)
        stream, task = ending
        return await stream.hand_over(self.drive(task))

    async def _answer_steps(
        self, task: _Task | None
    ) -> Ending | _Unjudged | tuple[OpenStream, _Task]:
        if task is None:
            self.steps = loop(self.settings, await self._generator(), self.tester)
            task = self._task_for(next(self.steps))
        while True:
            self.runtime.stop_if_abandoned()
            try:
                answer = await task()
            except Exception as error:
                resume = partial(self.steps.throw, error)
            else:
                if isinstance(answer, OpenStream):
                    return answer, task
                if isinstance(answer, _Unjudged):
                    return answer
                resume = partial(self.steps.send, answer)
            try:
                task = self._task_for(resume())
            except StopIteration as finished:
                ending: Ending = finished.value
                return ending

    async def _generator(self) -> Generate:
        settings = self.settings
        if settings.monitor or not (settings.defences or settings.decoding):
            return ask_once
        from guardrail.defences import prepare

        job = partial(prepare, self.engine, self.exchange.request, self.tester)
        return await self.runtime.work(job)

    def _task_for(self, step: Step) -> _Task:
        match step:
            case Complete():
                hands_off = self.exchange.retries_itself or self.settings.monitor
                retries = Retries(0 if hands_off else self.settings.provider_retries, self.runtime)
                return partial(self._complete, step, retries)
            case Judge():
                return partial(self._judge, step)
            case Execute(subject, inputs):
                job = partial(self.engine.execute, subject, inputs, cancel=self.runtime.cancel)
                return partial(self.runtime.work, job)
            case Rewrite():
                return partial(self._rewrite, step)
            case Record(rejected):
                return partial(self._record, rejected)

    async def _complete(self, step: Complete, retries: Retries) -> Completion | OpenStream:
        answer = await retries.around(partial(self.exchange.complete, step, self.runtime))
        if isinstance(answer, Completion):
            self.spent += answer.usage
            self.model_calls += 1
        return answer

    async def _judge(self, step: Judge) -> Round | _Unjudged:
        replies = step.completion.replies
        if all(len(reply.text) < _BRIEF and not reply.parts for reply in replies):
            subjects = self._subjects(replies)
        else:
            subjects = await self.runtime.work(partial(self._subjects, replies))
        if self.settings.monitor == "background" and any(each.artifacts for each in subjects):
            return _Unjudged(step, subjects)
        return await self._round(step, subjects, self.runtime)

    async def _round(self, step: Judge, subjects: list[Subject], runtime: Runtime) -> Round:
        judge = partial(self.engine.judge, gates=step.gates, cancel=runtime.cancel)
        judgements = [
            await runtime.work(partial(judge, each)) if each.artifacts else judge(each)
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

    async def _rewrite(self, step: Rewrite) -> Completion | None:
        return self.exchange.with_text(step.completion, step.choice, step.text)

    async def _record(self, rejected: Round) -> None:
        self.recorded.append(rejected)
        attempt = _attempts(self.recorded)[-1]
        action = "fixed it" if rejected.fixed else "asking again"
        await self._log(partial(self.run.sent_back, attempt, [rejected.subject]), about=rejected)
        progress = f"attempt {attempt.number}: {problems(attempt)}; {action}"
        await self.runtime.work(partial(self.engine.progress, progress))

    async def _release_first(self, unjudged: _Unjudged) -> Any:
        from guardrail.loop._background import later

        step, subjects = unjudged
        if judged := later(partial(self._judge_released, unjudged)):
            pending = Pending(self.run.id, judged)
            response = await self.exchange.response(step.completion, pending, released=True)
            return attach(response, pending)
        reason = "the background had no room for this reply, so it was not judged"
        unread = (Artifact("unreadable", reason, REPLY, language=self.settings.languages[0]),)
        subjects = [replace(each, artifacts=unread) for each in subjects]
        last = await self._round(replace(step, gates=False), subjects, self.runtime)
        response = await self._decide(Ending([last], last))
        warn_caller(UnverifiedWarning(f"unverified: {reason}."))
        return response

    def _judge_released(self, unjudged: _Unjudged) -> Report:
        try:
            last = start(self._round(*unjudged, Runtime()))
        except Exception as error:
            self.run.failed(error)
            raise
        report = self._report(Ending([last], last))
        self.run.decided(report, [last.subject], released=True)
        return report

    def _report(self, ending: Ending) -> Report:
        return Report(
            **vars(ending.deciding.judgement),
            run_id=self.run.id,
            attempts=_attempts(ending.rounds),
            cause=ending.cause,
            usage=self.spent,
            model_calls=self.model_calls,
            generated_tests=self.tester.account() if self.tester else None,
            inventory=self.engine.evidence(),
        )

    async def _decide(self, ending: Ending) -> Any:
        last, report = ending.rounds[-1], self._report(ending)
        calls_tools = any(reply.tool_calls for reply in last.completion.replies)
        may_return = self.settings.on_blocked == "return" and not calls_tools
        released = may_return or bool(ending.best) or not self.engine.rejects(report)
        decided = partial(self.run.decided, report, [last.subject], released=released)
        await self._log(decided, about=last)
        if released and report.verdict == "unverified" and not self.settings.monitor:
            self.engine.warn_unverified(report)
        response = await self.exchange.response(
            ending.best or last.completion, report, released=released
        )
        response = attach(response, report)
        if not released:
            raise Blocked(
                _message(report, self.settings.on_blocked == "raise" and not calls_tools),
                report,
                response,
            ) from ending.error
        return response

    async def _log(self, write: Callable[[], None], about: Round | None = None) -> None:
        try:
            if self.settings.audit:
                await self.runtime.work(write)
        except AuditError as error:
            if about:
                completion = about.completion
                error.response = await self.exchange.response(completion, None, released=False)
            raise


def _tester(engine: Engine) -> "Tester | None":
    if engine.settings.monitor or not engine.settings.generated_tests:
        return None
    from guardrail.generated import Tester

    return Tester(engine)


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


def _message(report: Report, could_return: bool) -> str:
    if report.verdict == "unverified":
        causes = "; ".join(report.unchecked)
        return f'The reply is unverified: {causes}. Set on_unverified="warn" to get it anyway.'
    way_out = f"If a finding is wrong, set {how_to_overrule(report.findings)}."
    if could_return:
        way_out += ' Set on_blocked="return" to get the reply instead of this error.'
    return f"The reply is blocked: {problems(report)}. Stopped because {report.cause}. {way_out}"
