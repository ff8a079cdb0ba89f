"""Holds a program to the crates that its user would get, and says which others it needs."""

from dataclasses import replace
from typing import NamedTuple

from guardrail._artifacts import Dependency
from guardrail._report import Finding
from guardrail.gates import failure
from guardrail.languages.rust.build._alternatives import Compilation
from guardrail.languages.rust.build._job import Job
from guardrail.languages.rust.build._lockfile import finding_on
from guardrail.languages.rust.project._installing import installing


class _Change(NamedTuple):
    need: Dependency
    """As the code compiles with it."""
    newest: str
    older: str | None
    features: list[str]
    """Those that must be added to what the reply says."""

    def __str__(self) -> str:
        features = ", ".join(f"`{each}`" for each in self.features)
        plural = "s" * (len(self.features) > 1)
        release = f"{self.need.package} {self.older or self.newest}"
        wanted = f"the {features} feature{plural} of {release}" if features else release
        return f"{wanted}, not {self.newest}" if self.older else wanted


def as_installed(job: Job, given: Compilation, other: Compilation) -> Compilation:
    """`given` has the crates as the reply gives them, and `other` those that come closest."""
    changes = _changes(given, other)
    has_passed = other.cargo.status == "passed"
    if any(each.need.declared for each in changes):
        is_explained = has_passed and given.cargo.status == "failed"
        return _explained(job, given, changes) if is_explained else given
    if not has_passed:
        # Whatever kept us from another release, the user would not get that one.
        return given if all(need.declared for need in given.plan.needs) else other
    warnings = tuple(_warning(job, given, each) for each in changes)
    return replace(other, cargo=replace(other.cargo, findings=warnings))


def _changes(given: Compilation, other: Compilation) -> list[_Change]:
    if not given.build or not other.build:
        return []
    changes = []
    for was, need in zip(given.plan.needs, other.plan.needs, strict=True):
        newest, used = (b.lock.chosen_for(need.package) for b in (given.build, other.build))
        added = [each for each in need.features if not (was.declared and each in was.features)]
        if newest and used and (used.version != newest.version or (added and need.declared)):
            older = used.version if used.version != newest.version else None
            changes.append(_Change(need, newest.version, older, added))
    return changes


def _explained(job: Job, given: Compilation, changes: list[_Change]) -> Compilation:
    """Every error goes once the crates are changed, so that is the mistake."""
    fixes = [installing(job.inspection, c.need.package, c.older, c.features) for c in changes]
    is_outdated = any(each.older for each in changes if each.need.declared)
    told: dict[str, object] = {
        "rule": "outdated-api" if is_outdated else "missing-feature",
        "fix": [insertion for fix in fixes for insertion in fix] if all(fixes) else [],
    }
    findings = given.cargo.findings
    if not is_outdated:
        told["name"], findings = changes[0].need.name, findings[:1]
    wanted = " and ".join(map(str, changes))
    outcome = failure(
        each.model_copy(update={**told, "message": f"{each.message}; the code needs {wanted}"})
        for each in findings
    )
    return replace(given, cargo=replace(outcome, details=given.cargo.details))


def _warning(job: Job, given: Compilation, change: _Change) -> Finding:
    package = change.need.package
    message = f"the code needs {change}, which `cargo add {package}` would give"
    update = {
        "is_mild": True,
        "suggestions": [f"cargo add {package}@{change.older}"],
        "detail": "".join(each.detail for each in given.cargo.findings[:1]),
        "fix": installing(job.inspection, package, change.older, change.features),
    }
    return finding_on(job, package, "outdated-api", message).model_copy(update=update)
