"""Holds what the code did against what was expected of it, and sorts what went wrong."""

import os
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from guardrail._report import Finding
from guardrail.gates._cases import Case, Suite, matches, same_value
from guardrail.gates._codehalu import codehalu
from guardrail.gates._outcome import MOST_FINDINGS, Outcome, Undecided, failure
from guardrail.gates._process import Budget, run
from guardrail.gates._runs import Dialect, Input, Ran, as_json, excerpt, lack_in, unless_lacking
from guardrail.gates._workspace import Workspace

Kind = Literal["knowledge", "mapping", "reasoning", "resource-limit"]
Place = Callable[[str, str, str], Finding]
"""Makes a finding at the code, from its rule, name and message."""

RUN_SECONDS = 10.0
NO_TESTS = "no tests were given: set `tests`, or check a project that has its own"
FOR_ANOTHER = Outcome("skipped", "the tests that were given are for another language")
OUT_OF_REACH = "some of the code names no file, so the project's tests cannot reach it"
_HEURISTIC = "The kind of failure is a heuristic guess."
_CONTRADICTED = "expects something else than another case with the same input"
_SLIP = re.compile(
    r"with overflow|out of bounds|out of range|char boundary|divi(?:de|ded|sion) by (?:zero|0)"
)
# A value that is empty by mistake: `'NoneType' object has no attribute 'append'`
_OF_NOTHING = re.compile(r"NoneType|for nil|UnboundLocal")
_LOST = re.compile(r"Exception in thread|terminated with exception|' (?:\(\d+\) )?panicked at")
# items[9]  # raises IndexError
_ANNOUNCED = re.compile(
    r"(?:#|//).*\b(?:[Rr]aises?|[Tt]hrows?|[Pp]anics?|[Cc]rash(?:es)?|\w*Error|[Ee]rror[:!])"
)


def try_cases(
    suite: Suite,
    cases: Sequence[Case],
    run_all: Callable[[Sequence[Input]], Iterable[Ran]],
    workspace: Workspace,
    budget: Budget,
) -> Iterator[Ran]:
    """The expected answers never enter the sandbox."""
    contradicted = suite.contradicted()
    yield from (Ran("unknown", _CONTRADICTED, name=e.name) for e in cases if e.name in contradicted)
    cases = [each for each in cases if each.name not in contradicted]
    for case, ran in zip(cases, run_all([each.given for each in cases]), strict=False):
        if ran.status == "missing" and not case.function:
            yield replace(ran, name="main", problem="is missing: the cases have no program to run")
            return
        if case.function:
            given = f"call: {case.function}({excerpt(as_json(case.arguments)[1:-1])})"
            ran = unless_lacking(ran)
        else:
            given = f"input: {excerpt(case.input)!r}"
            given += f"\narguments: {shlex.join(case.args)}" if case.args else ""
        if ran.status == "ok" and not _is_accepted(suite, case, ran, workspace, budget):
            ran = _wrong(case, ran)
        yield replace(ran, name=case.name, evidence=f"{given}\n{ran.evidence}".strip())


def run_once(ran: Ran, source: str, dialect: Dialect) -> Ran:
    """Sets aside a run with no input, if that was no fair trial of this program."""
    if ran.status == "unknown" or (ran.subclass == "identity" and ran.error.startswith("Name")):
        return ran
    excuse = _excuse_for(ran, source, dialect)
    return ran.set_aside(f"{excuse}; it {ran.problem or 'ended well'}") if excuse else ran


def judged(
    pending: Iterable[Ran],
    place: Place,
    *,
    rule: str = "test-failed",
    idle: str = "no test ran",
    got_partway: Callable[[Ran], bool] = lambda _: False,
) -> Outcome:
    trials = _until_a_limit(pending)
    aside = [each for each in trials if each.status == "unknown"]
    failed = [each for each in trials if each.has_failed]
    ran = len(trials) - len(aside)
    details: dict[str, Any] = {"tests_run": ran, "tests_passed": ran - len(failed)}
    details["tests_set_aside"] = len(aside)
    if aside:
        details["set_aside"] = [f"`{e.name}` {e.problem}" for e in aside[:MOST_FINDINGS]]
    if failed:
        kind, why = _sorted(failed, ran, any(map(got_partway, failed)))
        note = f"This looks like a {kind} failure: {why}. {_HEURISTIC}"
        findings = (
            finding_on(each, place, rule, f"{each.evidence}\n{note}".strip())
            for each in failed[:MOST_FINDINGS]
        )
        each_one = [codehalu(e.subclass, f"`{e.name}` {e.problem}") for e in failed[:MOST_FINDINGS]]
        details |= {**sorted_as(kind, why, each_one[0]), "failures": each_one}
        return failure(findings, **details)
    # No code could pass cases that contradict each other, so they leave nothing unchecked.
    untested = [each for each in aside if each.problem != _CONTRADICTED]
    more = f" (and {len(aside) - 1} more)" if len(aside) > 1 else ""
    reason = "".join(f"set aside: `{e.name}` {e.problem}{more}" for e in (untested or aside)[:1])
    if ran and not untested:
        return Outcome("passed", reason, details=details)
    return Outcome("inconclusive", reason or idle, details=details)


def judged_alone(runs: Iterable[Ran], examples: Iterable[Ran], place: Place) -> Outcome:
    """For code with no tests. An example that expects another answer may be what is wrong."""
    disputed: list[Ran] = []

    def trials() -> Iterator[Ran]:
        yield from map(_unless_unparsed, runs)
        for each in map(_unless_unparsed, map(unless_lacking, examples)):
            if each.status == "missing" or (each.has_failed and each.subclass == "deviation"):
                disputed.append(each)
                yield each.set_aside(f"disagrees with the code: it {each.problem}")
            else:
                yield each

    outcome = judged(trials(), place, rule="run-failed")
    if outcome.status == "failed":
        return outcome
    if not outcome.details["tests_run"] and not outcome.details["tests_set_aside"]:
        return Outcome("inconclusive", "there is no program to run, and no example of its own")
    warnings = (finding_on(each, place, "run-failed", each.evidence) for each in disputed)
    mild = tuple(each.model_copy(update={"is_mild": True}) for each in warnings)
    return replace(outcome, findings=mild[:MOST_FINDINGS])


def unless_failed_before(
    trials: Iterable[Ran], before: Callable[[], Iterable[Ran]]
) -> Iterator[Ran]:
    """Sets aside a project's tests that fail without the change too."""
    trials = _until_a_limit(trials)
    if any(each.has_failed for each in trials):
        old = {each.name for each in _until_a_limit(before()) if each.has_failed}
        trials = [
            each.set_aside(f"failed before the change too, and now {each.problem}")
            if each.has_failed and each.name in old
            else each
            for each in trials
        ]
    yield from trials


def unbuilt(blocker: Outcome, dialect: Dialect, *, is_reported: bool) -> Outcome:
    """For code that did not get past the gate before. `is_reported` if that gate was asked for."""
    if blocker.status != "failed":
        idle = Outcome("skipped", "not reached, because the code was not built")
        return idle if is_reported else blocker
    first = blocker.findings[0]
    subclass = dialect.subclass_of(f"{first.rule}: {first.message}")
    why = f"the code does not build: {blocker.reason}"
    details = sorted_as("knowledge", why, codehalu(subclass, first.message))
    if is_reported:
        return Outcome("skipped", "not reached, because the code does not build", details=details)
    return replace(blocker, details=details)


def sorted_as(kind: Kind, why: str, first: Mapping[str, str]) -> dict[str, str]:
    """`first` is CodeHalu's class for the first failure."""
    return {"failure": kind, "evidence": why, "note": _HEURISTIC, **first}


def finding_on(ran: Ran, place: Place, rule: str, detail: str) -> Finding:
    finding = place(rule, ran.name, f"`{ran.name}` {ran.problem}")
    return finding.model_copy(update={"detail": detail})


def _unless_unparsed(ran: Ran) -> Ran:
    """A block may be output, a template or half of a class. The build's gate tells which."""
    is_unparsed = ran.has_failed and ran.subclass == "syntax"
    return ran.set_aside(f"is not whole code: it {ran.problem}") if is_unparsed else ran


def _excuse_for(ran: Ran, source: str, dialect: Dialect) -> str:
    if found := re.search(f"{dialect.reads}|{dialect.wants}", source):
        return f"wants input, arguments or a network (`{found[0].strip()}`)"
    if ran.subclass == "timeout" and (found := re.search(dialect.waits, source)):
        return f"may be meant to go on running (`{found[0].strip()}`)"
    if lack := lack_in(f"{ran.evidence}\n{ran.output[-2000:]}"):
        return f"wants a file, a network or a device that it lacks here ({lack})"
    if ran.status == "error" and not ran.error and re.search(r"code \d\d?$", ran.problem):
        return "chose to stop"
    if ran.error and _is_announced(ran, source):
        return "says in a comment that it may fail"
    return "lost a thread to an error" if not ran.has_failed and _LOST.search(ran.evidence) else ""


def _is_announced(ran: Ran, source: str) -> bool:
    """On a line that the trace names, or in a comment just above one."""
    lines, near = source.split("\n"), ran.evidence.splitlines()
    for number in map(int, re.findall(r"(?:\.\w+:|, line )([1-9]\d{0,5})\b", ran.evidence)):
        above = lines[number - 2 : number - 1]
        near += [*lines[number - 1 : number], *(e for e in above if e.lstrip()[:1] in "#/")]
    return any(map(_ANNOUNCED.search, near))


def _until_a_limit(pending: Iterable[Ran]) -> list[Ran]:
    trials = []
    try:
        for trial in pending:
            trials.append(trial)
            if trial.status == "limit":
                # The rest would probably spend the gate's time in the same way.
                break
    except Undecided:
        if not any(trial.has_failed for trial in trials):
            raise
    return trials


def _sorted(failed: Sequence[Ran], ran: int, got_partway: bool) -> tuple[Kind, str]:
    """The kind of mistake that the results suggest, and why."""
    if all(each.status == "limit" for each in failed):
        return "resource-limit", "every failure was at a limit"
    if missing := next((each for each in failed if each.status == "missing"), None):
        return "mapping", f"the tests do not fit the code: `{missing.name}` {missing.problem}"
    if all(_is_unknown_to_the_language(each) for each in failed):
        return "knowledge", f"it {failed[0].problem}"
    if passed := ran - len(failed):
        return "reasoning", f"{passed} of {ran} passed"
    if got_partway:
        return "reasoning", "a test got past its first assertion"
    if all(_SLIP.search(each.evidence) for each in failed):
        return "reasoning", "it panicked on arithmetic or an index"
    return "mapping", f"none of {ran} passed"


def _is_unknown_to_the_language(ran: Ran) -> bool:
    """What a compiler would have refused."""
    is_name = ran.subclass in ("identity", "external-source", "syntax")
    return is_name and not _OF_NOTHING.search(ran.problem)


def _wrong(case: Case, ran: Ran) -> Ran:
    if case.function:
        shown = (
            f"expected: {excerpt(as_json(case.returns))}\nreturned: {excerpt(as_json(ran.value))}"
        )
        return Ran("error", "returned the wrong value", shown, "deviation")
    shown = f"expected: {excerpt(case.output)!r}\nprinted: {excerpt(ran.output)!r}"
    return Ran("error", "printed the wrong output", shown, "deviation")


def _is_accepted(suite: Suite, case: Case, ran: Ran, workspace: Workspace, budget: Budget) -> bool:
    settings = suite.settings
    if not settings.checker:
        if case.function:
            return same_value(case.returns, ran.value, suite.tolerance)
        return matches(case.output, ran.output, settings)
    texts = [case.input, case.output, ran.output]
    if case.function:
        texts = [*map(as_json, (case.arguments, case.returns, ran.value))]
    # The checker is the user's own program, and may need their interpreter.
    folder = workspace.emptied("checker")
    files = [folder / name for name in ("input", "expected", "actual")]
    for file, text in zip(files, texts, strict=True):
        file.write_bytes(text.encode(errors="replace"))
    command = [*shlex.split(settings.checker), *map(str, files)]
    finished = run(command, budget, env=os.environ, cwd=suite.folder)
    if finished.limit:
        raise budget.exceeded(finished.limit, "the checker")
    if finished.code not in (0, 1) or "Traceback (most recent call last)" in finished.stderr:
        last = finished.stderr.strip().rpartition("\n")[2]
        raise Undecided(f"the checker broke (exit code {finished.code}: {excerpt(last)})")
    return finished.code == 0
