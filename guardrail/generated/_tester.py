"""Tries each reply of one call on that call's generated tests."""

import time
from collections.abc import Sequence
from dataclasses import replace

from guardrail._artifacts import Inspection, Subject
from guardrail._engine import Engine
from guardrail._policy import Gated, combine, judge
from guardrail._reply import Usage
from guardrail._report import GeneratedTests
from guardrail._settings import Settings
from guardrail.gates import Outcome, Undecided
from guardrail.generated._author import Author
from guardrail.generated._cases import Case, answer_in
from guardrail.generated._interface import Interface, interface_of
from guardrail.generated._outcome import outcome_of
from guardrail.generated._running import runs_of
from guardrail.generated._suite import Suite
from guardrail.loop._steps import Execute, Round, Steps

_GATE = "generated-tests"
_NOTHING_TO_CALL = "the task asks for no top-level function, and no program that reads input"


class Tester:
    """The tests are written once, for the first reply that gets past the other checks."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._author: Author | None = None
        self._suite: Suite | None = None
        """As the latest reply names its function."""
        self._seconds = 0.0
        self._disputed: list[tuple[int, Round]] = []

    def tested(self, latest: Round) -> Steps[Round]:
        """The round, with the generated tests for its last gate."""
        subject, _ = self._code_in(latest)
        if not any(each.kind == "source" for each in subject.artifacts):
            return latest
        usage, started = self._usage, time.monotonic()
        try:
            outcome = _why_not(latest) or (yield from self._outcome(latest))
        except Undecided as error:
            outcome = error.outcome
        seconds = time.monotonic() - started
        self._seconds += seconds
        findings, overruled = self._engine.overrules.apply(outcome.findings, subject)
        gated = Gated((outcome.as_result(_GATE, seconds),), findings, overruled=overruled)

        def under(settings: Settings) -> Round:
            judgement = combine([latest.judgement, judge(Inspection(subject), gated, settings)])
            spent, elapsed = latest.spent + self._usage - usage, latest.elapsed + seconds
            return replace(latest, judgement=judgement, spent=spent, elapsed=elapsed)

        settings = self._engine.settings
        warned = under(settings.model_copy(update={"repair": False}))
        if findings and not self._engine.rejects(warned.judgement):
            self._disputed.append((outcome.details["tests_passed"], warned))
        return under(settings)

    def only_disputed(self) -> Round | None:
        """The best reply that was sent back for these tests alone, which may be what is wrong."""
        return max(self._disputed, key=lambda each: each[0])[1] if self._disputed else None

    def has_use_for(self, sample: Round) -> bool:
        return not _why_not(sample) and self._code_in(sample)[1] is not None

    def scores(self, samples: Sequence[Round]) -> Steps[list[tuple[int, int]]]:
        """For each, the trusted cases that it passes, and how often another gives its answer."""
        started, tried = time.monotonic(), []
        for sample in samples:
            so_far = replace(sample, spent=samples[-1].spent, elapsed=samples[-1].elapsed)
            tried.append((yield from self._behaviour(so_far)))
        self._seconds += time.monotonic() - started
        return [
            (passed, sum(_alike(answers, other) for _, other in tried if other is not answers))
            for passed, answers in tried
        ]

    def account(self) -> GeneratedTests | None:
        if not (author := self._author):
            return None
        return GeneratedTests(
            cases=(self._suite or author.suite).as_file(),
            set_aside=dict(author.suite.set_aside),
            model_calls=author.model_calls,
            usage=author.usage,
            seconds=round(self._seconds, 3),
        )

    @property
    def _usage(self) -> Usage:
        return self._author.usage if self._author else Usage()

    def _code_in(self, latest: Round) -> tuple[Subject, Interface | None]:
        """The part of the reply that is in the language to be tested."""
        subject, _ = self._engine.overrules.without_excluded(latest.subject)
        if not (interface := interface_of(subject)):
            return subject, None
        return next(e for e in subject.by_language() if e.language == interface.language), interface

    def _outcome(self, latest: Round) -> Steps[Outcome]:
        subject, interface, suite = yield from self._suite_for(latest)
        self._suite = suite
        if not suite.cases:
            raise Undecided(suite.why_empty)
        runs = yield from runs_of(self._engine, subject, [each.given for each in suite.cases])
        return outcome_of(interface, suite.cases, runs)

    def _behaviour(self, sample: Round) -> Steps[tuple[int, list[Case | None]]]:
        """How many cases it passes, and each of its answers as a case."""
        if _why_not(sample):
            return -1, []
        try:
            subject, _, suite = yield from self._suite_for(sample)
            inputs = [*(each.given for each in suite.cases), *suite.doubted]
            runs = (yield from runs_of(self._engine, subject, inputs)) if inputs else []
        except Undecided:
            return 0, []
        answers = [
            Case(given, answer_in(ran, given)) if ran.status == "ok" else None
            for given, ran in zip(inputs, runs, strict=True)
        ]
        return sum(map(Case.is_met_by, suite.cases, runs)), answers

    def _suite_for(self, latest: Round) -> Steps[tuple[Subject, Interface, Suite]]:
        subject, interface = self._code_in(latest)
        if not interface:
            raise Undecided(_NOTHING_TO_CALL)
        if not self._author:
            # No tokens are spent on code that cannot be run here.
            yield Execute(subject, ())
            self._author = Author(self._engine, interface, latest)
            yield from self._author.write()
        first, suite = self._author.interface, self._author.suite
        if interface.language != first.language:
            raise Undecided("the tests were written for code in another language")
        if len(first.functions) == len(interface.functions) == 1:
            suite = suite.calling(*interface.functions)
        return subject, interface, suite


def _why_not(latest: Round) -> Outcome | None:
    if latest.subject.unfinished:
        return Outcome("skipped", "a tool call is one step of unfinished work")
    if latest.judgement.verdict == "blocked":
        return Outcome("skipped", "not reached, because the code was rejected")
    if len(latest.completion.replies) > 1:
        return Outcome("inconclusive", "the response has several choices")
    return None


def _alike(one: Sequence[Case | None], other: Sequence[Case | None]) -> int:
    pairs = ((a, b) for a, b in zip(one, other, strict=False) if a and b)
    return sum(a.expects(b.expected) for a, b in pairs)
