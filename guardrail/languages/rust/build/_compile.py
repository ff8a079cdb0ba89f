"""The lockfile and cargo gates for one program, with or without a project."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

from guardrail.gates import Outcome, Undecided
from guardrail.languages.rust.build._alternatives import (
    Compilation,
    Plan,
    best_compilation,
    with_other_crates,
)
from guardrail.languages.rust.build._as_installed import as_installed
from guardrail.languages.rust.build._cargo import Build, Compiled, check, prepare
from guardrail.languages.rust.build._dependencies import Needs, needs_of
from guardrail.languages.rust.build._job import DEFAULT_EDITION, Job, Layout
from guardrail.languages.rust.build._lockfile import lock
from guardrail.languages.rust.build.assembly import MappedSource, Program
from guardrail.languages.rust.build.diagnostics._rustc import Diagnostic
from guardrail.languages.rust.project._lockfile import LockedPackage


class BuildTarget(Protocol):
    """Where a reply's code is compiled: on its own, or in the user's project."""

    @property
    def job(self) -> Job: ...

    @property
    def library_name(self) -> str | None: ...

    @property
    def users_code(self) -> Mapping[str, str]:
        """The Rust files as they were before the reply, by path."""

    def programs(self) -> list[Program]: ...

    def readings(self, program: Program) -> Iterator[Program]:
        """The ways to put the program together, the most literal first."""

    def lay_out(self, plan: Plan) -> Layout: ...

    def judge(
        self, plan: Plan, build: Build, compiled: Compiled
    ) -> tuple[Outcome, tuple[Diagnostic, ...]]:
        """The result, and those of the errors that came with the reply."""


def plan_for(program: Program, job: Job) -> Plan:
    return Plan(program, needs_of(program, job.inspection), job.cargo.edition)


def compile_program(target: BuildTarget, program: Program) -> Compilation:
    plans = (plan_for(reading, target.job) for reading in target.readings(program))
    compile_plan = partial(_compile, target)
    given = best_compilation(plans, compile_plan, target.job.cargo)
    return as_installed(target.job, given, with_other_crates(given, compile_plan))


def resolve_only(target: BuildTarget, program: Program, needs: Needs) -> Outcome:
    try:
        return lock(target.job, target.lay_out(Plan(program, needs, None)), needs)[0]
    except Undecided as error:
        return error.outcome


def build_of(target: BuildTarget, plan: Plan) -> Build:
    """The plan laid out afresh, for a gate that runs something other than `cargo check`."""
    layout = target.lay_out(plan)
    outcome, resolved = lock(target.job, layout, plan.needs)
    if resolved is None:
        raise Undecided(outcome.reason)
    return prepare(target.job, layout, resolved, _sources(plan))


def _compile(
    target: BuildTarget, plan: Plan, is_worthwhile: Callable[[Build], bool] | None
) -> Compilation:
    job = target.job
    lockfile = Outcome("skipped", "not reached")
    try:
        layout = target.lay_out(plan)
        started = time.monotonic()
        lockfile, resolved = lock(job, layout, plan.needs)
        resolving = time.monotonic() - started
        if resolved is None:
            cargo = Outcome("skipped", "not reached, because the lockfile gate did not pass")
            return Compilation(plan, lockfile, cargo, seconds_resolving=resolving)
        build = prepare(job, layout, resolved, _sources(plan))
        if is_worthwhile and not is_worthwhile(build):
            return Compilation(
                plan, lockfile, Outcome("skipped", "it could not compile"), build=build
            )
        compiled = check(job, build)
        cargo, errors = target.judge(plan, build, compiled)
    except Undecided as error:
        return Compilation(plan, lockfile, error.outcome)
    if cargo.status == "passed" and plan.program.doubt:
        cargo = Outcome("inconclusive", plan.program.doubt)
    details = {**_details(plan, build, compiled), **cargo.details}
    cargo = replace(cargo, details=details)
    conditions = compiled.conditions | job.toolchain.cfg_for(
        layout.target, (*(layout.rustflags or ()),)
    )
    return Compilation(plan, lockfile, cargo, errors, build, resolving, conditions)


def _sources(plan: Plan) -> list[MappedSource]:
    return [plan.program.files[path] for path in plan.program.blocks]


def _details(plan: Plan, build: Build, compiled: Compiled) -> dict[str, Any]:
    details: dict[str, Any] = {"cached": compiled.cached}
    if build.layout.target:
        details["target"] = build.layout.target
    if not build.layout.area:
        details["edition"] = plan.edition or DEFAULT_EDITION
    # The project's own dependencies are not among the needs.
    features: dict[LockedPackage | None, tuple[str, ...]] = {
        build.lock.chosen_for(need.package): need.features for need in plan.needs
    }
    for package in build.lock.direct.values():
        if package.is_public and package.name.replace("-", "_") in plan.program.vocabulary:
            features.setdefault(package, ())
    if features:
        details["compiled_with"] = [
            f"{package} ({', '.join(on)})" if on else str(package)
            for package, on in features.items()
        ]
    return details
