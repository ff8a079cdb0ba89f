"""The Verus gate: runs the verifier on one program."""

import os
import re
import shutil
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath

from guardrail.gates import Finished, Outcome, Undecided, View, failure, write_source
from guardrail.languages.rust.build._cargo import files_read, local_artifacts, run_cargo
from guardrail.languages.rust.build._compile import BuildTarget, build_of, plan_for
from guardrail.languages.rust.build._dependencies import VERUS_CRATES
from guardrail.languages.rust.build._job import Job
from guardrail.languages.rust.build._trust import require_harmless
from guardrail.languages.rust.build.assembly import MappedSource, Program
from guardrail.languages.rust.build.diagnostics._attribution import (
    ErrorContext,
    is_unresolved,
    other_cause,
)
from guardrail.languages.rust.build.diagnostics._findings import with_reply_lines
from guardrail.languages.rust.build.diagnostics._rustc import Diagnostic, json_lines
from guardrail.languages.rust.verus._contracts import functions_in
from guardrail.languages.rust.verus._hollow import takes_on_trust
from guardrail.languages.rust.verus._output import Reading, read_output

INSTALL_VERUS = "unpack a release from https://github.com/verus-lang/verus and put it on PATH"
# Not the reply's choice: a file named vstd.rs is exempt from `--no-cheating`.
_INPUT = "input.rs"
_CHEATING = re.compile(r"no-cheating")


def verify(target: BuildTarget, program: Program) -> Outcome:
    job = target.job
    if (found := shutil.which("verus")) is None:
        return Outcome("unavailable", f"Verus is not installed: {INSTALL_VERUS}")
    verus = Path(found).resolve()
    # What is left after the search for hollow proofs is what the user's own code takes on trust.
    texts = {**target.users_code, **{path: source.text for path, source in program.files.items()}}
    trusts_user = any(map(takes_on_trust, texts.values()))
    flags = ["--output-json", *([] if trusts_user else ["--no-cheating"])]
    needs = plan_for(program, job).needs
    is_package = any(need.name not in VERUS_CRATES for need in needs) or program.library
    try:
        if job.inspection.subject.project or is_package:
            finished, names = _with_cargo(target, program, verus, flags)
        else:
            finished, names = _alone(job, program, verus, flags)
    except Undecided as error:
        return error.outcome
    reading = read_output(finished.code, finished.stdout, finished.stderr)
    if reading.status == "failed":
        return _attributed(reading, program, names, target)
    details = {"verified": reading.verified, "no_cheating": not trusts_user}
    return Outcome(reading.status, reading.reason, details=details)


def _alone(
    job: Job, program: Program, verus: Path, flags: list[str]
) -> tuple[Finished, dict[str, str]]:
    """Also returns the program's path for each name by which Verus knows a file."""
    require_harmless(job, program.files.values())
    folder, top = job.workspace.emptied("package"), PurePosixPath(program.root).parent
    modules = (path for path in program.files if PurePosixPath(path).is_relative_to(top))
    names = {path.removeprefix(f"{top}/"): path for path in modules if path != program.root}
    if _INPUT in names:
        raise Undecided("a module named `input` cannot be verified without a project")
    names[_INPUT] = program.root
    for name, path in names.items():
        write_source(folder / name, program.files[path].text.encode())
    tools, env = _tools(job, verus)
    view = View(tools.scratch, tools.readable, [folder], tools.programs, cwd=folder)
    command = [str(verus), _INPUT, "--crate-type=lib", "--error-format=json", *flags]
    finished = job.sandbox.run(command, view, job.budget, env=env, doing="verifying")
    if finished.limit:
        raise job.budget.exceeded(finished.limit, "Verus")
    return finished, names


def _with_cargo(
    target: BuildTarget, program: Program, verus: Path, flags: list[str]
) -> tuple[Finished, dict[str, str]]:
    job = target.job
    if (driver := shutil.which("cargo-verus", path=verus.parent)) is None:
        raise Undecided(f"cargo-verus is not beside Verus: {INSTALL_VERUS}", "unavailable")
    # A change to each file, or cargo could call the last run good enough.
    mark = MappedSource.added(f"// {time.time_ns()}")
    changed = replace(program, files={path: text + mark for path, text in program.files.items()})
    build = build_of(target, plan_for(changed, job))
    tools, env = _tools(job, verus)
    command = [driver, "verus", "verify", *build.layout.packages]
    finished = run_cargo(job, build, command, last=["--", *flags], tools=tools, env=env)
    built = [each for each in local_artifacts(json_lines(finished.stdout)) if not each["fresh"]]
    if finished.code == 0 and (unseen := program.blocks.keys() - files_read(built, build)):
        raise Undecided(f"cargo did not run Verus on {min(unseen)}")
    return finished, {path: path for path in program.files}


def _tools(job: Job, verus: Path) -> tuple[View, dict[str, str]]:
    """Verus runs its own version of Rust, through rustup."""
    rustup_home = Path(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup")
    programs = [verus.parent]
    readable = [
        rustup_home,
        *([verus.parent] if (verus.parent / "verus-root").exists() else [verus]),
    ]
    for name in ("rustup", "z3", "cargo-verus"):
        if found := shutil.which(name):
            programs.append(Path(found).parent)
            readable.append(Path(found))
    env = {"RUSTUP_HOME": str(rustup_home), "RUSTUP_AUTO_INSTALL": "0"}
    if solver := os.environ.get("VERUS_Z3_PATH"):
        env["VERUS_Z3_PATH"] = solver
        readable.append(Path(solver))
    return View(job.workspace.emptied("scratch"), readable, programs=programs), env


def _attributed(
    reading: Reading, program: Program, names: Mapping[str, str], target: BuildTarget
) -> Outcome:
    if not reading.errors:
        start = program.blocks[program.root].source.start
        return failure([start.finding("proof-failed", "verus", reading.reason)])
    findings, doubts = [], []
    for error in reading.errors:
        path = names.get(error.file, "")
        if reason := _other_cause(error, path, program, target):
            doubts.append(f"{reason} ({error.message.splitlines()[0]})")
            continue
        source, message = program.files[path], error.message.splitlines()[0]
        rule = "hollow-proof" if _CHEATING.search(message) else "proof-failed"
        finding = source.finding(rule, error.code or "verus", message, error.line, error.column)
        findings.append(finding.model_copy(update={"detail": with_reply_lines(error, source)}))
    return Outcome("inconclusive", doubts[0]) if doubts else failure(findings)


def _other_cause(error: Diagnostic, path: str, program: Program, target: BuildTarget) -> str | None:
    if (block := program.blocks.get(path)) is None:
        return f"the error lies in {error.file}"
    artifact = block.artifacts[0]
    before = artifact.before or ("" if artifact.on_disk else target.users_code.get(path, ""))
    if _is_untouched(error, program.files[path], before):
        return "the error lies in a function that the reply did not change"
    if not is_unresolved(error) and not block.is_elided and "couldn't read" not in error.message:
        return None
    is_whole = block.is_file or block.shape == "program"
    context = ErrorContext(
        target.job.inspection, list(program.blocks.values()), block, program.files[path], is_whole
    )
    return other_cause(error, context)


def _is_untouched(error: Diagnostic, source: MappedSource, before: str) -> bool:
    at = sum(len(line) + 1 for line in source.lines[: error.line - 1]) + error.column - 1
    around = (each for each in functions_in(source.text) if each.offset <= at <= each.end)
    return any(source.text[each.offset : each.end + 1] in before for each in around)
