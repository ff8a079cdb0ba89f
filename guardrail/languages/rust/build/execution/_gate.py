"""The tests gate: builds the code with the user's tests, runs them, and says what went wrong."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from guardrail._report import Finding
from guardrail.gates import MOST_FINDINGS, Outcome, Undecided, failure
from guardrail.gates._cases import Suite
from guardrail.languages.rust.build._alternatives import Compilation, Plan
from guardrail.languages.rust.build._cargo import Compiled, compile_with
from guardrail.languages.rust.build._compile import BuildTarget, build_of
from guardrail.languages.rust.build._job import PACKAGE
from guardrail.languages.rust.build._trust import unconfined
from guardrail.languages.rust.build.assembly import Program
from guardrail.languages.rust.build.diagnostics._attribution import is_unresolved
from guardrail.languages.rust.build.diagnostics._findings import EXCUSED, with_reply_lines
from guardrail.languages.rust.build.execution._rust_tests import (
    got_partway,
    is_test_file,
    run_tests,
    with_tests,
    words_of,
)
from guardrail.languages.rust.build.execution._trials import Kind, Trial, sort_failures, try_case

_HEURISTIC = "The kind of failure is a heuristic guess."
_READS_INPUT = frozenset({"stdin", "args", "Parser"})
# Unoptimised code could pass a time limit that a real build meets. Overflow checks stay on.
_OPTIMISED = f"--config=profile.dev.package.{PACKAGE}.opt-level=2"


def run_suite(
    target: BuildTarget, compilations: Sequence[Compilation], suite: Suite
) -> Iterator[Outcome]:
    """One outcome for each program that the tests are about."""
    if not target.job.may_run_anything:
        yield unconfined(target.job, "the tests would run the code").outcome
        return
    compilations = _offered(compilations)
    runs = [
        (_rust_tests, compilation) for compilation in _closest(compilations, suite) if suite.sources
    ]
    runs += [(_cases, compilation) for compilation in _runnable(compilations) if suite.cases]
    for run, compilation in runs:
        try:
            yield (
                run(target, compilation.plan, suite)
                if _was_built(compilation)
                else _unbuilt(target, compilation)
            )
        except Undecided as error:
            yield error.outcome


def _was_built(compilation: Compilation) -> bool:
    return compilation.cargo.status == "passed" or "cfg_off" in compilation.cargo.details


def _offered(compilations: Sequence[Compilation]) -> Sequence[Compilation]:
    """Code that may be meant to fail must not draw the tests away from the rest."""
    return [each for each in compilations if EXCUSED not in each.cargo.details] or compilations


def _closest(compilations: Sequence[Compilation], suite: Suite) -> list[Compilation]:
    """Those that define most of what the tests call. An example of use defines none."""
    words = words_of(suite) - {"main", "tests"}
    scores = [
        len({name for block in each.plan.program.blocks.values() for name in block.defined} & words)
        for each in compilations
    ]
    return [each for each, score in zip(compilations, scores, strict=True) if score == max(scores)]


def _runnable(compilations: Sequence[Compilation]) -> Sequence[Compilation]:
    whole = [
        a for a in compilations if any(b.shape == "program" for b in a.plan.program.blocks.values())
    ]
    reading = [each for each in whole if each.plan.program.vocabulary & _READS_INPUT]
    return reading or whole or compilations[:1]


def _unbuilt(target: BuildTarget, compilation: Compilation) -> Outcome:
    blocker = (
        compilation.cargo
        if compilation.build or compilation.cargo.status != "skipped"
        else compilation.lockfile
    )
    is_reported = "cargo" in target.job.settings.gates
    if blocker.status != "failed":
        return (
            Outcome("skipped", "not reached, because the code was not built")
            if is_reported
            else blocker
        )
    details = _sorted_as("knowledge", f"the code does not build: {blocker.reason}")
    if is_reported:
        return Outcome("skipped", "not reached, because the code does not build", details=details)
    return replace(blocker, details=details)


def _build(target: BuildTarget, plan: Plan, *arguments: str) -> Compiled:
    build = build_of(target, plan)
    flags = [*build.layout.packages] if build.layout.area else [_OPTIMISED]
    return compile_with(target.job, build, [*arguments, *flags])


def _rust_tests(target: BuildTarget, plan: Plan, suite: Suite) -> Outcome:
    aliases = ["solution", *filter(None, (plan.program.library, target.library_name))]
    program, secret = with_tests(plan.program, suite, aliases)
    compiled = _build(target, replace(plan, program=program), "test", "--no-run", "--tests")
    if compiled.errors:
        return _interface_mismatch(compiled, program)
    seconds = suite.settings.seconds
    runs = (run_tests(target.job, path, secret, seconds) for path in compiled.programs.values())
    return _judged(chain.from_iterable(runs), program)


def _cases(target: BuildTarget, plan: Plan, suite: Suite) -> Outcome:
    compiled = _build(target, plan, "build")
    if compiled.errors:
        raise Undecided(f"the program could not be built: {compiled.errors[0].message}")
    changed = [path for file, path in compiled.programs.items() if file in plan.program.blocks]
    programs: list[Path] = changed or list(compiled.programs.values())
    if not programs:
        finding = _finding(plan.program, "main", "there is no `main` to run the cases on", "")
        return failure([finding], **_sorted_as("mapping", finding.message))
    if len(programs) > 1:
        raise Undecided("the project has several programs, and the cases do not say which to run")
    numbered = enumerate(suite.cases, 1)
    return _judged(
        (try_case(target.job, programs[0], suite, c, n) for n, c in numbered), plan.program
    )


def _interface_mismatch(compiled: Compiled, program: Program) -> Outcome:
    """The code compiles alone, so either it lacks what the tests call or they are at fault."""
    findings = []
    for error in compiled.errors[:MOST_FINDINGS]:
        is_syntax = not error.code and not is_unresolved(error)
        if not is_test_file(error.file) or is_syntax or "unlinked crate" in error.rendered:
            return Outcome("inconclusive", f"the tests themselves do not compile: {error.message}")
        message = f"the tests do not fit the code: {error.message}"
        detail = with_reply_lines(error, program.files[error.file])
        findings.append(_finding(program, error.name or "interface", message, detail))
    return failure(findings, **_sorted_as("mapping", findings[0].message))


def _judged(pending: Iterable[Trial], program: Program) -> Outcome:
    trials = []
    try:
        for trial in pending:
            trials.append(trial)
            if trial.hit_limit:
                # The rest would probably spend the gate's time in the same way.
                break
    except Undecided:
        if not any(trial.problem for trial in trials):
            raise
    failed = [trial for trial in trials if trial.problem]
    counts = {"tests_run": len(trials), "tests_passed": len(trials) - len(failed)}
    if not failed:
        return (
            Outcome("passed", details=counts) if trials else Outcome("inconclusive", "no test ran")
        )
    kind, why = sort_failures(trials, got_partway=any(got_partway(t, program) for t in failed))
    note = f"This looks like a {kind} failure: {why}. {_HEURISTIC}"
    findings = (
        _finding(program, t.name, f"`{t.name}` {t.problem}", f"{t.evidence}\n{note}".strip())
        for t in failed[:MOST_FINDINGS]
    )
    return failure(findings, **counts, **_sorted_as(kind, why))


def _sorted_as(kind: Kind, evidence: str) -> dict[str, str]:
    return {"failure": kind, "evidence": evidence, "note": _HEURISTIC}


def _finding(program: Program, name: str, message: str, detail: str) -> Finding:
    finding = program.blocks[program.root].source.start.finding("test-failed", name, message)
    return finding.model_copy(update={"detail": detail})
