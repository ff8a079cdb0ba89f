"""Chooses which of the code is to be run, builds it, and hands what it did to the shared judge."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from guardrail._report import Finding
from guardrail.gates import MOST_FINDINGS, Input, Outcome, Ran, Undecided, codehalu, failure
from guardrail.gates._cases import Suite
from guardrail.gates._runs import Stage, require_sandbox, run_inputs, unless_lacking
from guardrail.gates._trials import (
    FOR_ANOTHER,
    NO_TESTS,
    OUT_OF_REACH,
    RUN_SECONDS,
    judged,
    judged_alone,
    run_once,
    sorted_as,
    try_cases,
    unbuilt,
    unless_failed_before,
)
from guardrail.languages.rust.build._alternatives import Compilation, Plan
from guardrail.languages.rust.build._cargo import Build, Compiled, compile_with
from guardrail.languages.rust.build._compile import BuildTarget, build_of
from guardrail.languages.rust.build._job import PACKAGE
from guardrail.languages.rust.build.assembly import MappedSource, Program
from guardrail.languages.rust.build.diagnostics._attribution import is_unresolved
from guardrail.languages.rust.build.diagnostics._findings import EXCUSED, with_reply_lines
from guardrail.languages.rust.build.execution import _rust_tests
from guardrail.languages.rust.build.execution._dialect import DIALECT
from guardrail.languages.rust.build.in_project._placement import is_unplaced
from guardrail.languages.rust.project._project import MANIFEST

_Try = Callable[[BuildTarget, Plan], Outcome]
_READS_INPUT = frozenset({"stdin", "args", "Parser"})
# Unoptimised code could pass a time limit that a real build meets. Overflow checks stay on.
_OPTIMISED = f"--config=profile.dev.package.{PACKAGE}.opt-level=2"
_WITH_TESTS = ("test", "--no-run", "--tests")


def run_tests(
    target: BuildTarget, compilations: Sequence[Compilation], suite: Suite | None
) -> Iterator[Outcome]:
    """One outcome for each program that the tests are about."""
    offered, runs = _offered(compilations), list[tuple[_Try, Compilation]]()
    if suite is None:
        if not target.job.inspection.subject.project:
            return iter([Outcome("inconclusive", NO_TESTS)])
        return _outcomes(target, ((_try_own_tests, each) for each in offered))
    if suite.is_empty:
        return iter([FOR_ANOTHER])
    if suite.sources:
        words = _rust_tests.words_of(suite.sources.values())
        runs += [(partial(_try_tests, suite), each) for each in _closest(offered, words)]
    if called := _rust_tests.words_of(each.function for each in suite.cases):
        runs += [(partial(_try_cases, suite, True), each) for each in _closest(offered, called)]
    if not all(each.function for each in suite.cases):
        runs += [(partial(_try_cases, suite, False), each) for each in _runnable(offered)]
    return _outcomes(target, runs)


def run_alone(target: BuildTarget, compilations: Sequence[Compilation]) -> Iterator[Outcome]:
    offered = _offered(compilations)
    chosen = [
        e for e in offered if _has_main(e.plan.program) or "test" in e.plan.program.vocabulary
    ]
    return _outcomes(target, ((_try_alone, each) for each in chosen or offered[:1]))


def execute(
    target: BuildTarget,
    compilations: Sequence[Compilation],
    inputs: Sequence[Input],
    seconds: float,
) -> list[Ran]:
    require_sandbox(target.job.settings)
    called = _rust_tests.words_of(each.function for each in inputs)
    offered = _offered(compilations)
    chosen = (_closest(offered, called) if called else _runnable(offered))[-1]
    if not _was_built(chosen):
        raise Undecided(f"the code does not build: {_blocker(chosen).reason}")
    return run_inputs(
        inputs,
        partial(_run_program, target, chosen.plan, seconds),
        partial(_call, target, chosen.plan, seconds),
    )


def _outcomes(target: BuildTarget, runs: Iterable[tuple[_Try, Compilation]]) -> Iterator[Outcome]:
    is_reported = "cargo" in target.job.settings.gates
    for run, compilation in runs:
        try:
            require_sandbox(target.job.settings)
            if _was_built(compilation):
                yield run(target, compilation.plan)
            else:
                yield unbuilt(_blocker(compilation), DIALECT, is_reported=is_reported)
        except Undecided as error:
            yield error.outcome


def _was_built(compilation: Compilation) -> bool:
    return compilation.cargo.status == "passed" or "cfg_off" in compilation.cargo.details


def _blocker(compilation: Compilation) -> Outcome:
    was_reached = compilation.build or compilation.cargo.status != "skipped"
    return compilation.cargo if was_reached else compilation.lockfile


def _offered(compilations: Sequence[Compilation]) -> Sequence[Compilation]:
    """Code that may be meant to fail must not draw the tests away from the rest."""
    return [each for each in compilations if EXCUSED not in each.cargo.details] or compilations


def _closest(compilations: Sequence[Compilation], words: Collection[str]) -> list[Compilation]:
    """Those that define most of what the tests call. An example of use defines none."""
    words = {*words} - {"main", "tests"}
    scores = [len(_rust_tests.defined_in(each.plan.program) & words) for each in compilations]
    return [each for each, score in zip(compilations, scores, strict=True) if score == max(scores)]


def _runnable(compilations: Sequence[Compilation]) -> Sequence[Compilation]:
    whole = [each for each in compilations if _has_main(each.plan.program)]
    reading = [each for each in whole if each.plan.program.vocabulary & _READS_INPUT]
    return reading or whole or compilations[:1]


def _has_main(program: Program) -> bool:
    return any(block.shape == "program" for block in program.blocks.values())


def _try_tests(suite: Suite, target: BuildTarget, plan: Plan) -> Outcome:
    aliases = ["solution", *filter(None, (plan.program.library, target.library_name))]
    program, secret = _rust_tests.with_tests(plan.program, suite.sources, aliases)
    _, compiled = _build(target, replace(plan, program=program), *_WITH_TESTS)
    if compiled.errors:
        return _interface_mismatch(compiled, program)
    trials = (
        _rust_tests.unless_idle(trial, program)
        for path in compiled.programs.values()
        for trial in _rust_tests.run_given(
            _stage(target, path), path, secret, suite.settings.seconds
        )
    )
    got_partway = partial(_rust_tests.got_partway, program=program)
    return judged(trials, partial(_finding, program), got_partway=got_partway)


def _try_cases(suite: Suite, is_call: bool, target: BuildTarget, plan: Plan) -> Outcome:
    cases = [each for each in suite.cases if bool(each.function) == is_call]
    run = partial(_call if is_call else _run_program, target, plan, suite.settings.seconds)
    trials = try_cases(suite, cases, run, target.job.workspace, target.job.budget)
    return judged(trials, partial(_finding, plan.program))


def _try_own_tests(target: BuildTarget, plan: Plan) -> Outcome:
    program = plan.program
    if any(map(is_unplaced, program.blocks)):
        raise Undecided(OUT_OF_REACH)
    trials = _run_own_tests(target, plan)
    edits = {path: block.artifacts[0] for path, block in program.blocks.items()}
    if any(not each.on_disk or each.before is not None for each in edits.values()):
        texts = {
            path: target.users_code.get(path, "") if each.before is None else each.before
            for path, each in edits.items()
        }
        files = {**program.files, **{path: MappedSource.added(texts[path]) for path in texts}}
        undone = replace(plan, program=replace(program, files=files))
        trials = unless_failed_before(trials, partial(_run_own_tests, target, undone))
    return judged(trials, partial(_finding, program), idle=NO_TESTS)


def _try_alone(target: BuildTarget, plan: Plan) -> Outcome:
    program, runs = plan.program, []
    if _has_main(program):
        # The root comes first, so that its lines keep their numbers.
        files = {program.root: program.files[program.root], **program.files}
        source = "\n".join([*(each.text for each in files.values()), *target.users_code.values()])
        [ran] = _run_program(target, plan, RUN_SECONDS, [Input()])
        runs.append(replace(run_once(ran, source, DIALECT), name="the program"))
    examples = _run_own_tests(target, plan) if "test" in program.vocabulary else ()
    return judged_alone(runs, examples, partial(_finding, program))


def _run_program(
    target: BuildTarget, plan: Plan, seconds: float, inputs: Sequence[Input]
) -> Iterator[Ran]:
    _, compiled = _build(target, plan, "build")
    if compiled.errors:
        raise Undecided(f"the program could not be built: {compiled.errors[0].message}")
    changed = [path for file, path in compiled.programs.items() if file in plan.program.blocks]
    programs: list[Path] = changed or list(compiled.programs.values())
    if len(programs) > 1:
        raise Undecided("the project has several programs, and nothing says which to run")
    for given in inputs:
        if programs:
            yield _stage(target, programs[0]).run_program(programs, given, seconds)
        else:
            yield Ran("missing", "found no `main` to run", "", "identity")


def _call(target: BuildTarget, plan: Plan, seconds: float, calls: Sequence[Input]) -> Iterator[Ran]:
    program = _rust_tests.with_driver(plan.program, calls)
    _, compiled = _build(target, replace(plan, program=program), *_WITH_TESTS)
    forms = [(each.function, len(each.arguments)) for each in calls]
    if compiled.errors and len(set(forms)) > 1:
        # One call that does not build must not cost the others their results.
        alike = {f: [c for c, own in zip(calls, forms, strict=True) if own == f] for f in forms}
        apart = {f: iter([*_call(target, plan, seconds, each)]) for f, each in alike.items()}
        yield from (next(apart[form]) for form in forms)
        return
    if compiled.errors:
        error = compiled.errors[0]
        # error[E0061]: this function takes 1 argument but 2 arguments were supplied
        is_unmet = is_unresolved(error) or error.code in ("E0061", "E0599")
        is_missing = is_unmet and _rust_tests.is_test_file(error.file)
        problem = f"could not be called: {error.message}"
        ran = Ran("missing", problem, "", DIALECT.subclass_of(error.message))
        yield from [ran if is_missing else ran.set_aside(problem)] * len(calls)
        return
    for path in compiled.programs.values():
        if argv := _rust_tests.driver_in(_stage(target, path), path):
            yield from _stage(target, path).run_calls(argv, {}, calls, seconds)
            return
    raise Undecided("no target with tests holds the function")


def _run_own_tests(target: BuildTarget, plan: Plan) -> Iterator[Ran]:
    """As cargo would: each in its package's folder, and with the programs that were built."""
    build, compiled = _build(target, plan, *_WITH_TESTS)
    if compiled.errors:
        raise Undecided(f"the tests do not compile: {compiled.errors[0].message}")
    for root, path in compiled.programs.items():
        folder = next(e for e in (build.layout.root / root).parents if (e / MANIFEST).exists())
        stage = replace(
            _stage(target, build.target, build.layout.visible, build.vendored.folder),
            env={"CARGO_MANIFEST_DIR": str(folder)},
            cwd=folder,
        )
        for trial in _rust_tests.run_own(stage, path, RUN_SECONDS):
            yield replace(unless_lacking(trial), name=f"{root}: {trial.name}")


def _build(target: BuildTarget, plan: Plan, *arguments: str) -> tuple[Build, Compiled]:
    build = build_of(target, plan)
    flags = [*build.layout.packages] if build.layout.area else [_OPTIMISED]
    return build, compile_with(target.job, build, [*arguments, *flags])


def _stage(target: BuildTarget, *readable: Path) -> Stage:
    """The program can write only to an empty folder, so it cannot spoil a later build."""
    return Stage(target.job.workspace, target.job.budget, DIALECT, readable)


def _interface_mismatch(compiled: Compiled, program: Program) -> Outcome:
    """The code compiles alone, so either it lacks what the tests call or they are at fault."""
    findings = []
    for error in compiled.errors[:MOST_FINDINGS]:
        is_syntax = not error.code and not is_unresolved(error)
        is_theirs = _rust_tests.is_test_file(error.file)
        if not is_theirs or is_syntax or "unlinked crate" in error.rendered:
            reason = f"the tests themselves do not compile: {error.message}"
            return Outcome("inconclusive", reason, details={"tests_set_aside": 1})
        message = f"the tests do not fit the code: {error.message}"
        finding = _finding(program, "test-failed", error.name or "interface", message)
        detail = with_reply_lines(error, program.files[error.file])
        findings.append(finding.model_copy(update={"detail": detail}))
    first = compiled.errors[0].message
    sorting = sorted_as("mapping", findings[0].message, codehalu(DIALECT.subclass_of(first), first))
    return failure(findings, **sorting)


def _finding(program: Program, rule: str, name: str, message: str) -> Finding:
    return program.blocks[program.root].source.start.finding(rule, name, message)
