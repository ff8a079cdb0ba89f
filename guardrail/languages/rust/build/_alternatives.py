"""Compiles one program, trying what its author may have meant before calling it a failure."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from guardrail._artifacts import Dependency
from guardrail.gates import Outcome
from guardrail.languages.rust.api._missing import missing_item
from guardrail.languages.rust.api._sources import defines, family_of, features_around, mentions
from guardrail.languages.rust.build._cargo import Build
from guardrail.languages.rust.build._dependencies import (
    Needs,
    before_series,
    is_unpinned,
    other_versions,
    with_features,
    with_usual_features,
)
from guardrail.languages.rust.build.assembly import Program
from guardrail.languages.rust.build.diagnostics._attribution import is_unresolved, lacks_a_name
from guardrail.languages.rust.build.diagnostics._rustc import Diagnostic
from guardrail.languages.rust.project._lockfile import LockedPackage
from guardrail.languages.rust.project._model import CargoModel

EARLIER_SERIES = 2
_FEATURE_ROUNDS = 3
_OF_SIGNATURES = frozenset({"E0061", "E0107", "E0277", "E0308", "E0599"})
_OF_MACROS = ("cannot find derive macro", "cannot find attribute", "The default runtime flavor")


@dataclass(frozen=True, slots=True)
class Plan:
    program: Program
    needs: Needs
    edition: str | None
    """None where nobody gave one."""


@dataclass(frozen=True, slots=True)
class Compilation:
    plan: Plan
    lockfile: Outcome
    cargo: Outcome
    errors: tuple[Diagnostic, ...] = ()
    build: Build | None = None
    seconds_resolving: float = 0.0
    conditions: frozenset[str] = frozenset()
    """What `cfg` held."""

    @property
    def interruption(self) -> str:
        """The limit or outage that ended it, in which case it says nothing of the plan."""
        stopped = (each.reason for each in (self.lockfile, self.cargo) if each.was_interrupted)
        return next(stopped, "")


Compile = Callable[[Plan, Callable[[Build], bool] | None], Compilation]
"""Compiles a plan, unless the given test finds that its crates make that pointless."""


def best_compilation(
    readings: Iterator[Plan], compile_plan: Compile, cargo: CargoModel
) -> Compilation:
    """`readings` are the ways to put the program together, the most literal first."""
    best = _with_features(compile_plan(next(readings), None), compile_plan)
    while any(map(lacks_a_name, best.errors)) and (plan := next(readings, None)):
        other = _with_features(compile_plan(plan, None), compile_plan)
        best = _closer(best, other) if best.cargo.status == "failed" else other
    if best.plan.edition is None and any(map(_may_want_2024, best.errors)):
        best = _closer(best, compile_plan(replace(best.plan, edition="2024"), None))
    for needs in other_versions(best.plan.needs, cargo) if best.errors else ():
        best = _closer(best, compile_plan(replace(best.plan, needs=needs), None))
    return best


def with_other_crates(given: Compilation, compile_plan: Compile) -> Compilation:
    """The closest that it comes with features that the reply leaves off, or older releases."""
    featured = _with_features(given, compile_plan, of_declared=True)
    return _in_earlier_series(min(given, featured, key=_distance), compile_plan)


def _may_want_2024(error: Diagnostic) -> bool:
    """Rustc does not mention its prelude, or its rules for captures and for temporaries."""
    words = error.message + error.notes
    is_temporary = error.code == "E0597" and "temporary" in words
    is_in_prelude = is_unresolved(error) and error.name in ("Future", "IntoFuture")
    return "2024" in words or error.code == "E0700" or is_temporary or is_in_prelude


def _with_features(
    latest: Compilation, compile_plan: Compile, *, of_declared: bool = False
) -> Compilation:
    for _ in range(_FEATURE_ROUNDS):
        needs = tuple(
            with_features(n, _features_asked(n, latest)) if n.declared == of_declared else n
            for n in latest.plan.needs
        )
        if needs == latest.plan.needs:
            break
        latest = compile_plan(replace(latest.plan, needs=needs), None)
    return latest


def _features_asked(need: Dependency, latest: Compilation) -> set[str]:
    build = latest.build
    package = build.lock.chosen_for(need.package) if build else None
    if not latest.errors or not build or not package:
        return set()
    asked: set[str] = set()
    errors = [each for each in latest.errors if _concerns(each, need, package, latest)]
    for error in errors:
        asked.update(re.findall(r"gated behind the `([\w-]+)` feature", error.notes)[:1])
        if "gated here" in error.notes:
            asked.update(re.findall(r'feature = "([\w-]+)"', error.rendered)[:1])
        if error.code == "E0277" and re.search(r"(?:Des|S)erialize", error.message):
            asked.add("serde")
        if (missing := missing_item(error)) and missing.is_member:
            asked.update(features_around(build, package, missing.name)[:1])
    manifest = build.vendored.manifest_of(package)
    offered = {*manifest.features, *(each.key for each in manifest.entries if each.optional)}
    if need.declared and not asked & offered and any(_is_off(e, build, package) for e in errors):
        words = latest.plan.program.vocabulary
        asked.update(with_usual_features(replace(need, declared=False), words).features)
    return asked & offered


def _is_off(error: Diagnostic, build: Build, package: LockedPackage) -> bool:
    """Rustc names no feature for `#[derive(Serialize)]` or `#[tokio::main]`."""
    if (missing := missing_item(error)) and not missing.is_member:
        return defines(build, package, missing.name)
    return error.message.startswith(_OF_MACROS)


def _in_earlier_series(newest: Compilation, compile_plan: Compile) -> Compilation:
    best = latest = newest
    movable = {need.name for need in newest.plan.needs if _may_be_older(need, newest.errors)}
    steps: dict[str, int] = {}
    while latest.build and latest.errors:
        suspects = [n for n in _suspects(latest, movable) if steps.get(n.name, 0) < EARLIER_SERIES]
        older = _stepped_back(suspects, latest.build)
        if not older:
            break
        steps |= {name: steps.get(name, 0) + 1 for name in older}
        tried = _with_features(_with_older(latest, older, compile_plan), compile_plan)
        best = _closer(best, tried)
        if tried.interruption:
            break
        is_untried = not tried.errors and tried.cargo.status != "passed"
        latest = replace(tried, errors=latest.errors) if is_untried else tried
    return best


def _may_be_older(need: Dependency, errors: Sequence[Diagnostic]) -> bool:
    """A version that the reply chose is doubted only for an item that it lacks."""
    if need.declared and not all(map(_depends_on_release, errors)):
        return False
    return is_unpinned(need) or (need.declared and any(map(missing_item, errors)))


def _with_older(
    latest: Compilation, older: dict[str, Dependency], compile_plan: Compile
) -> Compilation:
    could_help = _could_help(latest, list(older.values()))
    needs = tuple(older.get(need.name, need) for need in latest.plan.needs)
    tried = compile_plan(replace(latest.plan, needs=needs), could_help)
    # An older release may not have the features that were inferred for the newest.
    plain = tuple(
        replace(n, features=()) if n.name in older and not n.declared else n for n in needs
    )
    if tried.build is None and not tried.interruption and plain != needs:
        return compile_plan(replace(latest.plan, needs=plain), could_help)
    return tried


def _suspects(latest: Compilation, movable: set[str]) -> list[Dependency]:
    """The crates whose older releases could mend the errors. A family moves together."""
    assert latest.build
    chosen = {
        need: package
        for need in latest.plan.needs
        if need.name in movable and (package := latest.build.lock.chosen_for(need.package))
    }
    errors = list(filter(_depends_on_release, latest.errors))
    families = {
        family_of(package.name)
        for need, package in chosen.items()
        if any(_concerns(error, need, package, latest) for error in errors)
    }
    if not families and any(error.code in _OF_SIGNATURES for error in latest.errors):
        # A changed signature may show far from the call. A crate at 1.x has had none for long.
        return [need for need, package in chosen.items() if not package.version.startswith("1.")]
    return [need for need, package in chosen.items() if family_of(package.name) in families]


def _depends_on_release(error: Diagnostic) -> bool:
    """Ownership is checked only after every call has been found to fit."""
    return not re.fullmatch(r"E0(?:373|38[124]|499|50\d|515|521|59[467]|716)", error.code)


def _stepped_back(needs: Sequence[Dependency], build: Build) -> dict[str, Dependency]:
    return {
        need.name: replace(need, requirement=requirement)
        for need in needs
        if (package := build.lock.chosen_for(need.package))
        and (requirement := before_series(package.version))
    }


def _concerns(
    error: Diagnostic, need: Dependency, package: LockedPackage, latest: Compilation
) -> bool:
    assert latest.build
    if re.search(rf"\b{need.name}(?:::|`|[\w-]*-\d)", error.rendered):
        return True
    missing = missing_item(error)
    # A glob import may have supplied an unknown name in an older release.
    source = latest.plan.program.files.get(error.file)
    if is_unresolved(error) and source and re.search(rf"\b{need.name}::(?:\w+::)*\*", source.text):
        return True
    types = re.findall(r"\b[A-Z]\w+", error.message) if error.code == "E0277" else []
    names = [missing.owner.rpartition("::")[2]] if missing else types
    return any(defines(latest.build, package, name) for name in names)


def _could_help(latest: Compilation, older: Sequence[Dependency]) -> Callable[[Build], bool]:
    """A release whose source never spells a missing name need not be compiled to know."""
    names = [
        missing.name if (missing := missing_item(error)) else is_unresolved(error) and error.name
        for error in filter(_depends_on_release, latest.errors)
    ]

    def could_help(build: Build) -> bool:
        packages = [package for need in older if (package := build.lock.chosen_for(need.package))]
        has = (not name or mentions(build, packages, name.split("::")[-1]) for name in names)
        # What the reply declares is reported as it is, unless another release mends everything.
        return all(has) if all(need.declared for need in older) else any(has)

    return could_help


def _closer(best: Compilation, other: Compilation) -> Compilation:
    """A failure stands only once every other way has been tried."""
    if other.interruption and best.cargo.status == "failed":
        reason = f"{other.interruption}, before older releases or other readings were ruled out"
        return replace(best, cargo=Outcome("inconclusive", f"{reason} ({best.cargo.reason})"))
    return min(best, other, key=_distance)


def _distance(compile_plan: Compilation) -> tuple[bool, bool, int, int]:
    """Smaller is closer to what was meant.

    A missing path hides missing methods, and both hide the other errors, so those do not count.
    """
    errors = compile_plan.errors
    was_compiled = bool(errors) or (
        compile_plan.build is not None and compile_plan.cargo.status != "skipped"
    )
    missing = sum(map(is_unresolved, errors)), sum(map(lacks_a_name, errors))
    return not was_compiled, bool(errors), *missing
