"""Has the model write tests from the task alone, and solutions by which to confirm them."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from guardrail._artifacts import Subject
from guardrail._engine import Engine
from guardrail._reply import Completion, Usage
from guardrail.gates import Input, Ran, Undecided
from guardrail.generated._cases import Case, cases_in
from guardrail.generated._interface import Interface
from guardrail.generated._mutation import mutants
from guardrail.generated._running import runs_of
from guardrail.generated._suite import WITNESSES, Suite
from guardrail.loop._steps import Complete, Judge, Round, Steps
from guardrail.loop._stopping import why_spent

_MUTANTS = 40


class _Solution(NamedTuple):
    subject: Subject
    runs: list[Ran]
    """One for each written case."""

    def meets(self, written: Sequence[Case], among: Sequence[Case]) -> bool:
        pairs = zip(written, self.runs, strict=True)
        return all(case.is_met_by(ran) for case, ran in pairs if case in among)


class Author:
    def __init__(self, engine: Engine, interface: Interface, latest: Round) -> None:
        self.interface, self.suite = interface, Suite()
        self.model_calls, self.usage = 0, Usage()
        self._engine, self._latest, self._started = engine, latest, time.monotonic()

    def write(self) -> Steps[None]:
        """Fills `suite`, or has it say why it stays empty."""
        try:
            examples, written = yield from self._cases()
            solutions = yield from self._solutions(examples, written)
            self.suite.trust_written(written, [each.runs for each in solutions])
            yield from self._multiply(written, solutions)
        except Undecided as error:
            self.suite.why_empty = error.outcome.reason

    def _cases(self) -> Steps[tuple[list[Case], list[Case]]]:
        """The task's own examples, and those together with the model's cases."""
        task, functions = self.interface.task, [*self.interface.functions]
        reply = (yield from self._ask(self.interface.asking_for_tests(), "tests")).replies[0]
        # Half of a line may be half of a number.
        text = reply.text if reply.finish == "complete" else reply.text.rpartition("\n")[0]
        given = Suite().consistent(cases_in(task, functions) if functions else ())
        examples = [each._replace(kind="example") for each in given]
        taken = [each.given for each in examples]
        own = [e for e in self.suite.consistent(cases_in(text, functions)) if e.given not in taken]
        if not examples and not own:
            raise Undecided("the model wrote no test that could be used")
        return examples, examples + own

    def _solutions(self, examples: list[Case], written: list[Case]) -> Steps[list[_Solution]]:
        """Those that meet the task's examples. It stops asking once more could change nothing."""
        solutions: list[_Solution] = []
        most = self._engine.settings.test_solutions
        for number in range(most):
            question = self.interface.asking_for_solution(number)
            drafted: Round = yield Judge(
                (yield from self._ask(question, "a solution")), gates=False
            )
            whole = (each for each in drafted.subject.artifacts if not each.cut_off)
            own = tuple(each for each in whole if each.language == self.interface.language)
            subject = replace(drafted.subject, artifacts=own)
            runs = yield from self._runs(subject, [each.given for each in written])
            solution = _Solution(subject, runs)
            if any(ran.status == "ok" for ran in solution.runs) and solution.meets(
                written, examples
            ):
                solutions.append(solution)
            is_settled = sum(each.meets(written, written) for each in solutions) >= WITNESSES
            if is_settled or len(solutions) + (most - number - 1) < WITNESSES:
                break
        return solutions

    def _multiply(self, written: list[Case], solutions: list[_Solution]) -> Steps[None]:
        """Only a solution that passed every trusted case has a say on the mutants."""
        suite = self.suite
        sound = [each.subject for each in solutions if each.meets(written, suite.cases)]
        inputs = mutants([each.given for each in suite.cases], _MUTANTS)
        inputs = [each for each in inputs if each not in suite.doubted]
        if inputs and len(sound) >= WITNESSES:
            runs = []
            for subject in sound:
                runs.append((yield from self._runs(subject, inputs)))
            suite.trust_mutants(inputs, runs)

    def _ask(self, question: str, wanted: str) -> Steps[Completion]:
        elapsed = self._latest.elapsed + time.monotonic() - self._started
        if cause := why_spent(self._latest.spent + self.usage, elapsed, self._engine.settings):
            raise Undecided(cause)
        try:
            completion: Completion = yield Complete(question=question, aside=True)
        except Exception as error:
            cause = f"asking for {wanted} failed ({type(error).__name__}: {error})"
            raise Undecided(cause) from error
        self.model_calls += 1
        self.usage += completion.usage
        return completion

    def _runs(self, solution: Subject, inputs: Sequence[Input]) -> Steps[list[Ran]]:
        """One that names an invented package, or does not build, says nothing about any input."""
        with suppress(Undecided):
            if solution.artifacts:
                return (yield from runs_of(self._engine, solution, inputs))
        return [Ran("unknown")] * len(inputs)
