"""Runs a built program once for each test or case, and sorts what went wrong."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from guardrail.gates import Finished, Undecided, View, run
from guardrail.gates._cases import Case, Suite, matches
from guardrail.languages.rust.build._job import Job

Kind = Literal["knowledge", "mapping", "reasoning", "resource-limit"]

_EXHAUSTED = re.compile(
    r"memory allocation of \d+ bytes failed|has overflowed its stack|failed to spawn thread"
)
_SLIP = re.compile(r"with overflow|out of bounds|out of range|divide by zero|char boundary")
_SHOWN = 400


@dataclass(frozen=True, slots=True)
class Trial:
    name: str
    problem: str = ""
    """Empty when it passed."""
    evidence: str = ""
    hit_limit: bool = False


def execute(
    job: Job, program: Path, arguments: Sequence[str], seconds: float, stdin: str = ""
) -> Finished:
    """The program sees only itself and an empty folder, so it cannot spoil a later build."""
    scratch = job.workspace.emptied("scratch")
    view = View(scratch, readable=[program], cwd=scratch)
    finished = job.sandbox.run([program, *arguments], view, job.budget.within(seconds), stdin=stdin)
    if finished.limit == "time" and job.budget.left <= 0:
        raise job.budget.exceeded("time", "running the tests")
    return finished


def stopped(name: str, finished: Finished, seconds: float) -> Trial | None:
    """The trial, if a limit ended it."""
    if finished.limit:
        bound = f"of {seconds:g} s" if finished.limit == "time" else f"on {finished.limit}"
        return Trial(name, f"was stopped at the limit {bound}", hit_limit=True)
    exhausted = _EXHAUSTED.search(finished.stderr + finished.stdout) if finished.code else None
    return (
        Trial(name, f"ran out of resources ({exhausted[0]})", hit_limit=True) if exhausted else None
    )


def try_case(job: Job, program: Path, suite: Suite, case: Case, number: int) -> Trial:
    name, seconds = case.name or f"case {number}", suite.settings.seconds
    finished = execute(job, program, case.args, seconds, case.input)
    if trial := stopped(name, finished, seconds):
        return trial
    given = f"input: {excerpt(case.input)!r}"
    if finished.code != 0:
        evidence = f"{given}\n{excerpt(finished.stderr).strip()}"
        return Trial(name, f"ended with exit code {finished.code}", evidence)
    actual = finished.stdout.replace("\r\n", "\n") if os.name == "nt" else finished.stdout
    if _is_accepted(job, suite, case, actual):
        return Trial(name)
    evidence = f"{given}\nexpected: {excerpt(case.output)!r}\nprinted: {excerpt(actual)!r}"
    return Trial(name, "printed the wrong output", evidence)


def sort_failures(trials: Sequence[Trial], *, got_partway: bool = False) -> tuple[Kind, str]:
    """The kind of mistake that the results suggest, and why."""
    failed = [trial for trial in trials if trial.problem]
    passed = len(trials) - len(failed)
    if all(trial.hit_limit for trial in failed):
        return "resource-limit", "every failure was at a limit"
    if passed:
        return "reasoning", f"{passed} of {len(trials)} passed"
    if got_partway:
        return "reasoning", "a test got past its first assertion"
    if all(_SLIP.search(trial.evidence) for trial in failed):
        return "reasoning", "it panicked on arithmetic or an index"
    return "mapping", f"none of {len(trials)} passed"


def excerpt(text: str) -> str:
    return text if len(text) <= _SHOWN else text[:_SHOWN] + "…"


def _is_accepted(job: Job, suite: Suite, case: Case, actual: str) -> bool:
    if not suite.settings.checker:
        return matches(case.output, actual, suite.settings)
    # The checker is the user's own program, and may need their interpreter.
    folder = job.workspace.emptied("checker")
    files = {
        folder / "input": case.input,
        folder / "expected": case.output,
        folder / "actual": actual,
    }
    for file, text in files.items():
        file.write_bytes(text.encode(errors="replace"))
    command = [*shlex.split(suite.settings.checker), *map(str, files)]
    finished = run(command, job.budget, env=os.environ, cwd=suite.folder)
    if finished.limit:
        raise job.budget.exceeded(finished.limit, "the checker")
    if finished.code not in (0, 1) or "Traceback (most recent call last)" in finished.stderr:
        last = finished.stderr.strip().rpartition("\n")[2]
        raise Undecided(f"the checker broke (exit code {finished.code}: {excerpt(last)})")
    return finished.code == 0
