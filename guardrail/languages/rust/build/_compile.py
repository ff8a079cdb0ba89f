"""The lockfile and cargo gates for one program, with or without a project."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

from guardrail.gates import Outcome, Undecided
from guardrail.languages.rust.build._attempts import Attempt, Plan, best_attempt
from guardrail.languages.rust.build._cargo import Build, Compiled, check, prepare
from guardrail.languages.rust.build._diagnostics import Diagnostic
from guardrail.languages.rust.build._job import DEFAULT_EDITION, Job, Layout
from guardrail.languages.rust.build._lockfile import lock
from guardrail.languages.rust.build._manifests import EDITIONS
from guardrail.languages.rust.build._needs import Needs, needs_of
from guardrail.languages.rust.build.assembly import Program, Source


class Site(Protocol):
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
    edition = job.inspection.edition
    return Plan(
        program, needs_of(program, job.inspection), edition if edition in EDITIONS else None
    )


def compile_program(site: Site, program: Program) -> Attempt:
    plans = (plan_for(reading, site.job) for reading in site.readings(program))
    return best_attempt(plans, partial(_attempt, site), site.job.inspection.subject)


def resolve_only(site: Site, program: Program, needs: Needs) -> Outcome:
    try:
        return lock(site.job, site.lay_out(Plan(program, needs, None)), needs)[0]
    except Undecided as error:
        return error.outcome


def build_of(site: Site, plan: Plan) -> Build:
    """The plan laid out afresh, for a gate that runs something other than `cargo check`."""
    layout = site.lay_out(plan)
    outcome, resolved = lock(site.job, layout, plan.needs)
    if resolved is None:
        raise Undecided(outcome.reason)
    return prepare(site.job, layout, resolved, _sources(plan))


def _attempt(site: Site, plan: Plan, is_worthwhile: Callable[[Build], bool] | None) -> Attempt:
    job = site.job
    lockfile = Outcome("skipped", "not reached")
    try:
        layout = site.lay_out(plan)
        started = time.monotonic()
        lockfile, resolved = lock(job, layout, plan.needs)
        resolving = time.monotonic() - started
        if resolved is None:
            cargo = Outcome("skipped", "not reached, because the lockfile gate did not pass")
            return Attempt(plan, lockfile, cargo, seconds_resolving=resolving)
        build = prepare(job, layout, resolved, _sources(plan))
        if is_worthwhile and not is_worthwhile(build):
            return Attempt(plan, lockfile, Outcome("skipped", "it could not compile"), build=build)
        compiled = check(job, build)
        cargo, errors = site.judge(plan, build, compiled)
    except Undecided as error:
        return Attempt(plan, lockfile, error.outcome)
    if cargo.status == "passed" and plan.program.doubt:
        cargo = Outcome("inconclusive", plan.program.doubt)
    details = {**_details(plan, build, compiled), **cargo.details}
    return Attempt(plan, lockfile, replace(cargo, details=details), errors, build, resolving)


def _sources(plan: Plan) -> list[Source]:
    return [plan.program.files[path] for path in plan.program.blocks]


def _details(plan: Plan, build: Build, compiled: Compiled) -> dict[str, Any]:
    details: dict[str, Any] = {"cached": compiled.cached}
    if not build.layout.area:
        details["edition"] = plan.edition or DEFAULT_EDITION
    if chosen := [(need, build.lock.chosen_for(need)) for need in plan.needs]:
        details["compiled_with"] = [
            f"{package} ({', '.join(need.features)})" if need.features else str(package)
            for need, package in chosen
        ]
    return details
