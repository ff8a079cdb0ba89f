"""The Verus gate: runs the verifier on one program."""

import re
import shutil
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

from guardrail._report import Finding
from guardrail.gates import (
    Budget,
    Finished,
    Outcome,
    Undecided,
    failure,
    find_sandbox,
    write_source,
)
from guardrail.languages.rust.build._alternatives import Plan
from guardrail.languages.rust.build._cargo import files_read, local_artifacts, run_cargo
from guardrail.languages.rust.build._compile import BuildTarget, build_of, plan_for
from guardrail.languages.rust.build._dependencies import VERUS_CRATES
from guardrail.languages.rust.build._job import DEFAULT_EDITION, Job
from guardrail.languages.rust.build._trust import require_harmless
from guardrail.languages.rust.build.assembly import MappedSource, Program
from guardrail.languages.rust.build.diagnostics._attribution import (
    ErrorContext,
    is_unresolved,
    other_cause,
)
from guardrail.languages.rust.build.diagnostics._findings import with_reply_lines
from guardrail.languages.rust.build.diagnostics._rustc import Diagnostic, json_lines
from guardrail.languages.rust.names._knowledge import OLD_VERUS
from guardrail.languages.rust.verus._advice import (
    WHAT_MAY_NOT_CHANGE,
    advice_for,
    without_blocked_hints,
)
from guardrail.languages.rust.verus._hollow import TOO_DEEP, departure, items_of, text_before
from guardrail.languages.rust.verus._installation import INSTALL_VERUS, Installation, find_verus
from guardrail.languages.rust.verus._items import Item, items_in
from guardrail.languages.rust.verus._output import Reading, read_output
from guardrail.languages.rust.verus._trust import is_refused_by_no_cheating

# Not the reply's choice: a file named vstd.rs is exempt from `--no-cheating`.
_INPUT = "input.rs"
_NEWEST_EDITION = "2024"
LEMMA = "use vstd::prelude::*; verus! { proof fn lemma(n: nat) ensures n + 1 > 0 {} }"
_TRIAL_SECONDS = 120
_BROKEN_LIBRARY = re.compile(r"could not compile `(vstd|verus_builtin)`")
_CHEATING = re.compile(r"no-cheating")


def verify(target: BuildTarget, program: Program, *, with_cargo: bool = False) -> Outcome:
    try:
        return _verified(target, program, with_cargo)
    except Undecided as error:
        return error.outcome
    except RecursionError:
        return TOO_DEEP


def _verified(target: BuildTarget, program: Program, with_cargo: bool) -> Outcome:
    job = target.job
    # All that is still taken on trust by now is the user's own, or harmless.
    texts = {**target.users_code, **{path: source.text for path, source in program.files.items()}}
    is_strict = not any(
        is_refused_by_no_cheating(item)
        for text in texts.values()
        if "verus" in text
        for item in items_in(text)
    )
    flags = ["--output-json", *["--no-cheating"] * is_strict]
    plan = plan_for(program, job)
    is_package = any(need.name not in VERUS_CRATES for need in plan.needs) or program.library
    verus = find_verus()
    if job.inspection.subject.project or is_package or with_cargo:
        finished, names = _with_cargo(target, plan, verus, flags)
    else:
        finished, names = _alone(job, plan, verus, flags)
    reading = read_output(finished.code, finished.stdout, finished.stderr)
    if reading.status == "failed":
        return _attributed(reading, program, names, target)
    details: dict[str, Any] = {
        "verus": verus.version,
        "verified": reading.verified,
        "no_cheating": is_strict,
    }
    if outside := _outside_verus(program):
        details["not_verified"] = [item.name for item in outside]
    doubt = reading.reason or _doubt(target, program, outside)
    return Outcome("inconclusive" if doubt else "passed", doubt, details=details)


def _outside_verus(program: Program) -> list[Item]:
    """The functions with code that Verus compiles and never looks at."""
    return [
        item
        for block in program.blocks.values()
        if block.is_verus or not block.is_file
        for item in items_of(block)
        if item.body and item.body.inside and not item.is_verified and "test" not in item.marks
    ]


def _doubt(target: BuildTarget, program: Program, outside: list[Item]) -> str:
    """Why a clean run may not be a proof of what the user will get."""
    subject = target.job.inspection.subject
    texts = [subject.prompt, *(text_before(block, subject) for block in program.blocks.values())]
    texts += (each.text for each in subject.artifacts if each.on_disk and each.before is None)
    users = "".join("".join(texts).split())
    for item in outside:
        if item.name != "main" and "".join(item.text[item.start : item.end].split()) not in users:
            return f"`{item.name}` is outside `verus!`, so it is not verified"
    for block in program.blocks.values():
        is_loose = not block.is_file and not text_before(block, subject)
        if is_loose and (change := departure(block, target.users_code.values(), subject.prompt)):
            return f"{change}, so the proof may not be of your project's code"
    return ""


def try_verus() -> str:
    """Its version, once it has proved a lemma in the sandbox. Raises Undecided otherwise."""
    verus = find_verus()
    with TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        write_source(folder / _INPUT, LEMMA.encode())
        view = replace(verus.view(folder), cwd=folder)
        command = _command(verus, DEFAULT_EDITION, ["--output-json", "--no-cheating"])
        finished = find_sandbox().run(command, view, Budget(_TRIAL_SECONDS), env=verus.variables)
    reading = read_output(finished.code, finished.stdout, finished.stderr)
    if reading.status != "passed":
        cause = f"it passed its limit of {finished.limit}" if finished.limit else reading.reason
        raise Undecided(f"Verus is installed, but did not prove a small lemma: {cause}")
    return verus.version


def _command(verus: Installation, edition: str, flags: list[str]) -> list[str]:
    options = ["--crate-type=lib", f"--edition={edition}", "--error-format=json"]
    return [*verus.command, _INPUT, *options, *flags]


def _alone(
    job: Job, plan: Plan, verus: Installation, flags: list[str]
) -> tuple[Finished, dict[str, str]]:
    """Also returns the program's path for each name by which Verus knows a file."""
    program = plan.program
    require_harmless(job, program.files.values())
    folder, top = job.workspace.emptied("package"), PurePosixPath(program.root).parent
    modules = (path for path in program.files if PurePosixPath(path).is_relative_to(top))
    names = {path.removeprefix(f"{top}/"): path for path in modules if path != program.root}
    if _INPUT in names:
        raise Undecided("a module named `input` cannot be verified without a project")
    names[_INPUT] = program.root
    for name, path in names.items():
        write_source(folder / name, program.files[path].text.encode())
    view = replace(verus.view(job.workspace.emptied("scratch")), writable=[folder], cwd=folder)
    for edition in [plan.edition] if plan.edition else [DEFAULT_EDITION, _NEWEST_EDITION]:
        command = _command(verus, edition, flags)
        finished = job.sandbox.run(
            command, view, job.budget, env=verus.variables, doing="verifying"
        )
        if finished.limit:
            raise job.budget.exceeded(finished.limit, "Verus")
        if f"Rust {_NEWEST_EDITION}" not in finished.stderr or finished.code == 0:
            break
    return finished, names


def _with_cargo(
    target: BuildTarget, plan: Plan, verus: Installation, flags: list[str]
) -> tuple[Finished, dict[str, str]]:
    job, program = target.job, plan.program
    if (driver := shutil.which("cargo-verus", path=verus.folder)) is None:
        raise Undecided(f"cargo-verus is not beside Verus: {INSTALL_VERUS}", "unavailable")
    # A change to each file, or cargo could call the last run good enough.
    mark = MappedSource.added(f"// {time.time_ns()}")
    changed = replace(program, files={path: text + mark for path, text in program.files.items()})
    needs = tuple(
        replace(need, requirement=verus.vstd_requirement or need.requirement)
        if need.name in VERUS_CRATES
        else need
        for need in plan.needs
    )
    build = build_of(target, replace(plan, program=changed, needs=needs))
    # Unlike `verify`, `focus` neither proves the dependencies again nor hands them our flags.
    command = [driver, "verus", "focus", *build.layout.packages]
    tools = verus.view(job.workspace.emptied("scratch"))
    env = {**verus.variables, "CARGO": str(job.toolchain.cargo)}
    finished = run_cargo(job, build, command, last=["--", *flags], tools=tools, env=env)
    if crate := _BROKEN_LIBRARY.search(finished.stderr):
        raise Undecided(
            f"Verus {verus.version} cannot build {build.lock.chosen_for(crate[1])}: "
            "it needs the release of vstd that is nearest to it in date"
        )
    built = [each for each in local_artifacts(json_lines(finished.stdout)) if not each["fresh"]]
    if finished.code == 0 and (unseen := program.blocks.keys() - files_read(built, build)):
        raise Undecided(f"cargo did not run Verus on {min(unseen)}")
    return finished, {path: path for path in program.files}


def _attributed(
    reading: Reading, program: Program, names: Mapping[str, str], target: BuildTarget
) -> Outcome:
    if not reading.errors:
        start = program.blocks[program.root].source.start
        return failure([start.finding("proof-failed", "verus", reading.reason)])
    findings: list[Finding] = []
    doubts = []
    for error in reading.errors:
        path = names.get(error.file, "")
        if reason := _other_cause(error, path, program, target):
            doubts.append(f"{reason} ({error.message.splitlines()[0]})")
            continue
        findings.append(_finding(error, program.files[path], is_first=not findings))
    return Outcome("inconclusive", doubts[0]) if doubts else failure(findings)


def _finding(error: Diagnostic, source: MappedSource, *, is_first: bool) -> Finding:
    """The advice stands first, since a re-prompt cuts a long diagnostic short."""
    message = without_blocked_hints(error.message).partition("\n")[0]
    rule = "hollow-proof" if _CHEATING.search(message) else "proof-failed"
    function = _function_at(error, source)
    has_loop = bool(function and function.words & {"while", "loop", "for"})
    helps = [advice_for(message, has_loop=has_loop), WHAT_MAY_NOT_CHANGE * is_first]
    lines = [*(f"help: {each}" for each in helps if each)]
    lines.append(without_blocked_hints(with_reply_lines(error, source)))
    finding = source.finding(rule, error.code or "verus", message, error.line, error.column)
    return finding.model_copy(update={"detail": "\n".join(lines).strip()})


def _other_cause(error: Diagnostic, path: str, program: Program, target: BuildTarget) -> str | None:
    if (block := program.blocks.get(path)) is None:
        return f"the error lies in {error.file}"
    artifact = block.artifacts[0]
    before = artifact.before or ("" if artifact.on_disk else target.users_code.get(path, ""))
    function = _function_at(error, program.files[path])
    if function and function.text[function.start : function.end] in before:
        return "the error lies in a function that the reply did not change"
    if error.name in OLD_VERUS:
        return None
    if not is_unresolved(error) and not block.is_elided and "couldn't read" not in error.message:
        return None
    is_whole = block.is_file or block.shape == "program"
    context = ErrorContext(
        target.job.inspection, list(program.blocks.values()), block, program.files[path], is_whole
    )
    return other_cause(error, context)


def _function_at(error: Diagnostic, source: MappedSource) -> Item | None:
    at = sum(len(line) + 1 for line in source.lines[: error.line - 1]) + error.column - 1
    functions = (item for item in items_in(source.text) if item.kind == "fn")
    return next((item for item in functions if item.nodes[0].start <= at < item.end), None)
