"""Runs the gates on code whose names have passed, and gathers their results."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import zip_longest

from guardrail._artifacts import Inspection
from guardrail._policy import Gated
from guardrail._report import Finding, GateName, GateResult
from guardrail._settings import Settings
from guardrail.gates import Budget, Input, Outcome, Ran, Undecided, worst
from guardrail.gates._cases import Suite, read_suite
from guardrail.inventory import Inventory
from guardrail.languages._language import Tool
from guardrail.languages.rust import SIGNS
from guardrail.languages.rust.build._alternatives import Compilation
from guardrail.languages.rust.build._compile import BuildTarget, compile_program, resolve_only
from guardrail.languages.rust.build._doctor import diagnose
from guardrail.languages.rust.build._job import Job, open_job
from guardrail.languages.rust.build._settled_names import settled_by
from guardrail.languages.rust.build._standalone import Standalone
from guardrail.languages.rust.build._warm import COMMON, warm
from guardrail.languages.rust.build.assembly import Block, Program, blocks_of, is_excerpt
from guardrail.languages.rust.build.diagnostics._corrections import is_corrected
from guardrail.languages.rust.build.diagnostics._findings import excused
from guardrail.languages.rust.build.execution import execute, run_alone, run_tests
from guardrail.languages.rust.build.in_project import InProject, SourceTree
from guardrail.languages.rust.project._toolchain import host_conditions
from guardrail.languages.rust.verus import hollowness, sets_a_specification, verify

_ORDER = SIGNS.gates
_MOST_BLOCKS_OF_A_REPLY = 200
_CUT_OFF = Outcome("inconclusive", "the reply was cut off in the middle of its code")
_CORRECTED = "the reply seems to go on to correct this code"
_NO_SOURCE = "there is no Rust source to compile"
_IDLE = {"lockfile": "there are no dependencies", "verus": "there is no Verus code"}


class _Results:
    def __init__(self) -> None:
        self.outcomes: dict[GateName, list[Outcome]] = defaultdict(list)
        self.seconds: dict[GateName, float] = defaultdict(float)
        self.tools: dict[str, str] = {}
        self.compilations: list[Compilation] = []
        self._since = time.monotonic()

    def add(self, gate: GateName, outcome: Outcome, seconds: float | None = None) -> None:
        """Unless told, all the time since the last outcome was this gate's."""
        spent = time.monotonic() - self._since if seconds is None else seconds
        self.outcomes[gate].append(outcome)
        self.seconds[gate] += spent
        self._since += spent

    def add_advice(self, job: Job) -> None:
        """Last of all, so that it takes no time from a gate."""
        if self.says("cargo", "failed") or self.says("lockfile", "failed"):
            from guardrail.languages.rust.api._findings import add_advice

            add_advice(job, self.outcomes, self.compilations)

    def says(self, gate: GateName, status: str) -> bool:
        return any(outcome.status == status for outcome in self.outcomes[gate])


class RustGates:
    """Safe across threads, processes and forks. All that it keeps warm is on disk."""

    def __init__(self, settings: Settings, inventory: Inventory) -> None:
        self._settings = settings
        self._inventory = inventory

    def run(
        self,
        inspection: Inspection,
        *,
        cancel: threading.Event | None = None,
        progress: Callable[[str], None] | None = None,
    ) -> Gated:
        settings, subject = self._settings, inspection.subject
        budget = Budget(settings.gate_timeout, settings.gate_memory_mb, cancel, progress)
        tests = settings.tests if "tests" in settings.gates else None
        suite = read_suite(tests, SIGNS.name, settings.languages) if tests else None
        blocks, shown = blocks_of(subject)
        whole = [block for block in blocks if not block.artifacts[-1].cut_off]
        results = _Results()
        for gate in self._with_work(inspection, blocks) if len(whole) < len(blocks) else ():
            results.add(gate, _CUT_OFF)
        gates = self._with_work(inspection, whole)
        if "verus" in gates and (hollow := hollowness(whole, subject, host_conditions())):
            results.add("verus", hollow)
        if results.says("verus", "failed"):
            gates.remove("verus")
        for block in (each for each in shown if each.is_verus and "verus" in settings.gates):
            results.add("verus", Outcome("inconclusive", f"{shown[block]}, and was not verified"))
        shown = shown if "cargo" in settings.gates else {}
        try:
            if sum(not block.is_file for block in (*whole, *shown)) > _MOST_BLOCKS_OF_A_REPLY:
                raise Undecided(f"the reply has over {_MOST_BLOCKS_OF_A_REPLY} blocks of Rust")
            if gates or shown:
                with open_job(settings, self._inventory, inspection, budget) as job:
                    results.tools = {
                        "rustc": job.toolchain.version,
                        "sandbox": job.sandbox.description,
                    }
                    if gates:
                        _run_gates(job, whole, gates, suite, results)
                    results.add_advice(job)
                    for block, reason in shown.items():
                        results.add("cargo", _on_shown(job, block, reason, results))
        except Undecided as error:
            for gate in {*gates, *(["cargo"] if shown else [])}:
                results.add(gate, error.outcome)
        return self._gathered(inspection, results)

    def execute(
        self,
        inspection: Inspection,
        inputs: Sequence[Input],
        *,
        seconds: float = 2.0,
        cancel: threading.Event | None = None,
    ) -> list[Ran]:
        settings, (blocks, _) = self._settings, blocks_of(inspection.subject)
        if not blocks or any(block.artifacts[-1].cut_off for block in blocks):
            raise Undecided("there is no whole code to run")
        budget = Budget(settings.gate_timeout, settings.gate_memory_mb, cancel)
        with open_job(settings, self._inventory, inspection, budget) as job:
            target = _target_for(job, blocks)
            return execute(target, _compiled(target, target.programs(), blocks), inputs, seconds)

    def tools(self) -> list[Tool]:
        return diagnose(self._settings)

    def warm(
        self, packages: Sequence[str], *, workers: int, progress: Callable[[str], None]
    ) -> dict[str, str]:
        wanted = packages or COMMON
        problems = warm(self._settings, wanted, workers=workers, progress=progress)
        return dict.fromkeys(wanted, "") | problems

    def _with_work(self, inspection: Inspection, blocks: Sequence[Block]) -> list[GateName]:
        asked, subject = self._settings.gates, inspection.subject
        has_manifest = any(each.kind == "manifest" for each in subject.artifacts)
        has_crates = inspection.dependencies or (subject.project and (blocks or has_manifest))
        work = {
            "lockfile": has_crates and ("lockfile" in asked or "cargo" in asked),
            "cargo": blocks and "cargo" in asked,
            "verus": blocks
            and "verus" in asked
            and (any(block.is_verus for block in blocks) or sets_a_specification(subject)),
            "tests": blocks and "tests" in asked,
            "run": blocks and "run" in asked,
        }
        return [gate for gate in _ORDER if work[gate]]

    def _gathered(self, inspection: Inspection, results: _Results) -> Gated:
        gathered: list[GateResult] = []
        findings: list[Finding] = []
        for gate in _ORDER:
            outcome = worst(
                results.outcomes[gate] or [Outcome("skipped", _IDLE.get(gate, _NO_SOURCE))]
            )
            ran = outcome.status != "skipped"
            if gate in self._settings.gates or (gate == "lockfile" and ran):
                findings += outcome.findings
                tools = results.tools if ran else {}
                gathered.append(outcome.as_result(gate, results.seconds[gate], tools))
        is_compiled = {each.status for each in results.outcomes["cargo"]} == {"passed"}
        settled = settled_by(results.compilations, inspection) if is_compiled else frozenset()
        return Gated(tuple(gathered), tuple(findings), settled)


def _target_for(job: Job, blocks: Sequence[Block]) -> BuildTarget:
    if (folder := job.inspection.subject.project) is None:
        return Standalone(job, blocks)
    return InProject(
        job, blocks, SourceTree(job.cargo.on_disk(folder.resolve()), job.settings.home.resolve())
    )


def _run_gates(
    job: Job,
    blocks: Sequence[Block],
    gates: Sequence[GateName],
    suite: Suite | None,
    results: _Results,
) -> None:
    target = _target_for(job, blocks)
    programs = target.programs()
    is_built = not {"cargo", "tests", "run"}.isdisjoint(gates)
    compilations = _compiled(target, programs, blocks) if is_built else []
    results.compilations += compilations
    for program, compilation in zip_longest(programs, compilations):
        if compilation:
            if not program.is_verus or compilation.lockfile.status in ("passed", "failed"):
                results.add("lockfile", compilation.lockfile, compilation.seconds_resolving)
            results.add("cargo", _for_verus(compilation) if program.is_verus else compilation.cargo)
        if program.is_verus and "verus" in gates:
            results.add("verus", proof := verify(target, program))
            if compilation and compilation.cargo.status != "passed" and proof.status == "passed":
                results.outcomes["cargo"][-1] = Outcome("skipped", "only Verus compiles this code")
    if "lockfile" in gates and _has_unresolved(job, compilations):
        needs = job.inspection.dependencies
        results.add("lockfile", resolve_only(target, Program("", {}, {}), needs))
    for outcome in run_tests(target, compilations, suite) if "tests" in gates else ():
        results.add("tests", outcome)
    for outcome in run_alone(target, compilations) if "run" in gates else ():
        results.add("run", outcome)


def _compiled(
    target: BuildTarget, programs: Sequence[Program], blocks: Sequence[Block]
) -> list[Compilation]:
    """A mistake that the reply goes on to correct is excused."""
    compilations = [compile_program(target, program) for program in programs]
    if not (failed := [each for each in compilations if each.cargo.status == "failed"]):
        return compilations
    faulty = {each.plan.program.blocks.get(error.file) for each in failed for error in each.errors}
    sound = {block for block in blocks if block not in faulty and not is_excerpt(block, blocks)}

    def weighed(each: Compilation) -> Compilation:
        has_failed = each.cargo.status == "failed"
        if has_failed and is_corrected(each.plan.program, each.errors, blocks, sound):
            return replace(each, cargo=excused(_CORRECTED, each.cargo.reason))
        return each

    return list(map(weighed, compilations))


def _on_shown(job: Job, block: Block, reason: str, results: _Results) -> Outcome:
    """What is only shown passes if it compiles by itself, and is never held against the reply."""
    target = _target_for(job, [block])
    compilations = [compile_program(target, program) for program in target.programs()]
    results.compilations += compilations
    outcomes = [outcome for each in compilations for outcome in (each.lockfile, each.cargo)]
    outcome = worst(outcomes or [Outcome("skipped", _NO_SOURCE)])
    return outcome if outcome.status in ("passed", "skipped") else excused(reason, outcome.reason)


def _for_verus(compilation: Compilation) -> Outcome:
    """Valid Verus can fail plain cargo, which erases ghost code but not its imports."""
    if compilation.cargo.status == "passed":
        return compilation.cargo
    cause = (
        compilation.cargo.reason
        if compilation.lockfile.status == "passed"
        else compilation.lockfile.reason
    )
    return Outcome("inconclusive", f"cargo cannot judge this Verus code ({cause})")


def _has_unresolved(job: Job, compilations: Sequence[Compilation]) -> bool:
    """A dependency is resolved even where no code that uses it was compiled."""
    tried = {need.name for compilation in compilations for need in compilation.plan.needs}
    declared = (each.name for each in job.inspection.dependencies if each.declared)
    return not compilations or not tried.issuperset(declared)
