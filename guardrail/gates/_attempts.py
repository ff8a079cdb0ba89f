"""Compiles one program, trying what its author may have meant before calling it a failure."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from guardrail._artifacts import Dependency, Subject
from guardrail.gates._api import defines, family_of, features_around, mentions, missing_item
from guardrail.gates._assembly import Program
from guardrail.gates._cargo import Build
from guardrail.gates._diagnostics import Diagnostic
from guardrail.gates._excuses import lacks_a_name
from guardrail.gates._lockfile import Package
from guardrail.gates._manifests import table_at
from guardrail.gates._needs import Needs, before_series, is_unpinned, other_versions, with_features
from guardrail.gates._outcome import Outcome

EARLIER_SERIES = 2
_FEATURE_ROUNDS = 3
_OF_SIGNATURES = frozenset({"E0061", "E0107", "E0277", "E0308", "E0599"})


@dataclass(frozen=True, slots=True)
class Plan:
    program: Program
    needs: Needs
    edition: str | None
    """None where nobody gave one."""


@dataclass(frozen=True, slots=True)
class Attempt:
    plan: Plan
    lockfile: Outcome
    cargo: Outcome
    errors: tuple[Diagnostic, ...] = ()
    build: Build | None = None
    seconds_resolving: float = 0.0
    was_stopped: bool = False
    """A limit or an outage ended it, so it says nothing of the plan."""


Try = Callable[[Plan, Callable[[Build], bool] | None], Attempt]
"""Compiles a plan, unless the given test finds that its crates make that pointless."""


def best_attempt(readings: Iterator[Plan], attempt: Try, subject: Subject) -> Attempt:
    """`readings` are the ways to put the program together, the most literal first."""
    best = _with_features(attempt(next(readings), None), attempt)
    while any(map(lacks_a_name, best.errors)) and (plan := next(readings, None)):
        other = _with_features(attempt(plan, None), attempt)
        if best.cargo.status != "failed" or _distance(other) < _distance(best):
            best = other
    if best.plan.edition is None and any("2024" in e.message + e.notes for e in best.errors):
        best = min(best, attempt(replace(best.plan, edition="2024"), None), key=_distance)
    for needs in other_versions(best.plan.needs, subject) if best.errors else ():
        best = min(best, attempt(replace(best.plan, needs=needs), None), key=_distance)
    return _in_earlier_series(best, attempt)


def _with_features(latest: Attempt, attempt: Try) -> Attempt:
    for _ in range(_FEATURE_ROUNDS):
        needs = tuple(with_features(n, _features_asked(n, latest)) for n in latest.plan.needs)
        if needs == latest.plan.needs:
            break
        latest = attempt(replace(latest.plan, needs=needs), None)
    return latest


def _features_asked(need: Dependency, latest: Attempt) -> set[str]:
    build = latest.build
    package = build.lock.chosen_for(need) if build else None
    if need.declared or not latest.errors or not build or not package:
        return set()
    asked: set[str] = set()
    for error in (each for each in latest.errors if _concerns(each, need, package, build)):
        asked.update(re.findall(r"gated behind the `([\w-]+)` feature", error.notes)[:1])
        if "gated here" in error.notes:
            asked.update(re.findall(r'feature = "([\w-]+)"', error.rendered)[:1])
        if error.code == "E0277" and re.search(r"(?:Des|S)erialize", error.message):
            asked.add("serde")
        if (missing := missing_item(error)) and missing.is_member:
            asked.update(features_around(build, package, missing.name)[:1])
    manifest = build.vendored.manifest_of(package)
    optional = (n for n, entry in table_at(manifest, "dependencies").items() if "optional" in entry)
    return asked & {*table_at(manifest, "features"), *optional}


def _in_earlier_series(newest: Attempt, attempt: Try) -> Attempt:
    best = latest = newest
    unpinned = {need.name for need in newest.plan.needs if is_unpinned(need)}
    steps: dict[str, int] = {}
    while latest.build and latest.errors:
        suspects = [n for n in _suspects(latest, unpinned) if steps.get(n.name, 0) < EARLIER_SERIES]
        older = _stepped_back(suspects, latest.build)
        if not older:
            break
        steps |= {name: steps.get(name, 0) + 1 for name in older}
        plan = replace(latest.plan, needs=tuple(older.get(n.name, n) for n in latest.plan.needs))
        tried = attempt(plan, _could_help(latest, list(older.values())))
        tried = _with_features(tried, attempt)
        if tried.was_stopped:
            reason = f"it fails with the newest releases, and for older ones {tried.cargo.reason}"
            return replace(best, cargo=Outcome("inconclusive", reason))
        best = min(best, tried, key=_distance)
        is_untried = not tried.errors and tried.cargo.status != "passed"
        latest = replace(tried, errors=latest.errors) if is_untried else tried
    return best


def _suspects(latest: Attempt, unpinned: set[str]) -> list[Dependency]:
    """The crates whose older releases could mend the errors. A family moves together."""
    assert latest.build
    chosen = {
        need: package
        for need in latest.plan.needs
        if need.name in unpinned and (package := latest.build.lock.chosen_for(need))
    }
    families = {
        family_of(package.name)
        for need, package in chosen.items()
        if any(_concerns(error, need, package, latest.build) for error in latest.errors)
    }
    if not families and any(error.code in _OF_SIGNATURES for error in latest.errors):
        # A changed signature may show far from the call. A crate at 1.x has had none for long.
        return [need for need, package in chosen.items() if not package.version.startswith("1.")]
    return [need for need, package in chosen.items() if family_of(package.name) in families]


def _stepped_back(needs: Sequence[Dependency], build: Build) -> dict[str, Dependency]:
    return {
        need.name: replace(need, requirement=requirement)
        for need in needs
        if (package := build.lock.chosen_for(need))
        and (requirement := before_series(package.version))
    }


def _concerns(error: Diagnostic, need: Dependency, package: Package, build: Build) -> bool:
    if re.search(rf"\b{need.name}(?:::|`|[\w-]*-\d)", error.rendered):
        return True
    missing = missing_item(error)
    types = re.findall(r"\b[A-Z]\w+", error.message) if error.code == "E0277" else []
    names = [missing.owner.rpartition("::")[2]] if missing else types
    return any(defines(build, package, name) for name in names)


def _could_help(latest: Attempt, older: Sequence[Dependency]) -> Callable[[Build], bool]:
    """A release whose source never spells a missing name need not be compiled to know."""
    missing = [missing_item(error) for error in latest.errors]

    def could_help(build: Build) -> bool:
        packages = [package for need in older if (package := build.lock.chosen_for(need))]
        return any(each is None or mentions(build, packages, each.name) for each in missing)

    return could_help


def _distance(attempt: Attempt) -> tuple[bool, bool, int]:
    """Smaller is closer to what was meant. Missing names hide other errors, so only they count."""
    was_compiled = attempt.build is not None and attempt.cargo.status != "skipped"
    has_errors = bool(attempt.errors)
    return not (was_compiled or has_errors), has_errors, sum(map(lacks_a_name, attempt.errors))
