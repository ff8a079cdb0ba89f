"""Which crates a program is compiled with: their versions and features."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from guardrail._answers import Question
from guardrail._artifacts import Dependency, Inspection
from guardrail.files import Table, table_rows
from guardrail.gates import Undecided
from guardrail.inventory import Inventory
from guardrail.languages.rust.build.assembly import Program
from guardrail.languages.rust.project._model import CargoModel

Needs = tuple[Dependency, ...]

# Its releases are all pre-releases, which `*` does not select.
VSTD = Dependency("vstd", "vstd", ">=0.0.0-0")
VERUS_CRATES = ("vstd", "verus_builtin", "verus_builtin_macros", "verus_state_machines_macros")
# The crates that a macro's output names, though the code that calls it need not.
_COMPANIONS = {"serde_derive": "serde", "strum_macros": "strum", "num-derive": "num-traits"}
_BARS = ("unsafe-crate", "suspect-crate")


def needs_of(program: Program, inspection: Inspection) -> Needs:
    """The crates that it names and, if it names any, all that the reply declares."""
    words = program.vocabulary
    offered = sorted(inspection.dependencies, key=lambda each: each.name)
    # A macro can use a crate that the code never names, and a library may have another name.
    in_doubt = (crate.name for crate in inspection.crates if crate.status == "ambiguous")
    declared_too = not words.isdisjoint(("derive", *in_doubt, *(each.name for each in offered)))
    needs = [
        with_usual_features(each, words)
        for each in offered
        if each.name in words or (each.declared and declared_too)
    ]
    wanted = {_COMPANIONS.get(each.package) for each in needs if not each.declared}
    for package in sorted(filter(None, wanted - {each.package for each in needs})):
        needs.append(Dependency(package.replace("-", "_"), package))
    if program.is_verus and all(each.package != VSTD.package for each in needs):
        needs.append(VSTD)
    return tuple(needs)


def other_versions(needs: Needs, cargo: CargoModel) -> Iterator[Needs]:
    """A reply with alternatives can give each its own manifest."""
    for _, manifest in cargo.manifests:
        versions = {e.library: e.requirement for e in manifest.requested if e.requirement}
        others = tuple(replace(n, requirement=versions.get(n.name, n.requirement)) for n in needs)
        if others != needs:
            yield others


def entry_for(need: Dependency) -> tuple[str, Table]:
    """A key other than the package's name would rename its library."""
    entry: Table = {"version": need.requirement or "*"}
    if need.features:
        entry["features"] = list(need.features)
    if not need.default_features:
        entry["default-features"] = False
    if need.name == need.package.replace("-", "_"):
        return need.package, entry
    return need.name, {**entry, "package": need.package}


def with_features(need: Dependency, features: Iterable[str]) -> Dependency:
    return replace(need, features=tuple(sorted({*need.features, *features})))


def with_usual_features(need: Dependency, words: frozenset[str]) -> Dependency:
    """What the reply declares is compiled as declared: a missing feature is then its mistake."""
    if need.declared:
        return need
    rows = _feature_table().get(need.package, ())
    return with_features(need, (name for name, signs in rows if not signs or signs & words))


def is_unpinned(need: Dependency) -> bool:
    return need.requirement in (None, "*")


def before_series(version: str) -> str | None:
    """A requirement for the newest release that is not compatible with this one."""
    major, minor, *_ = (int(number) for number in re.findall(r"\d+", version))
    return f"<{major}.0.0" if major else f"<0.{minor}.0" if minor > 1 else None


def require_fetchable(packages: Sequence[str], inventory: Inventory) -> None:
    """Whatever the policy lets through, only a known and harmless crate is fetched."""
    for answer in inventory.ask([Question(package) for package in packages]):
        name = answer.question.name
        bars = [concern.message for concern in answer.concerns if concern.rule in _BARS]
        if inventory.is_private(name):
            bars.append("it has a private prefix")
        elif answer.existence != "exists":
            bars.append(f"it {answer.reason or 'is not known to exist'}")
        if bars:
            raise Undecided(f"`{name}` was not fetched: {bars[0]}")


@cache
def _feature_table() -> dict[str, list[tuple[str, frozenset[str]]]]:
    table: dict[str, list[tuple[str, frozenset[str]]]] = {}
    for package, feature, *signs in table_rows(Path(__file__).with_name("data") / "features.tsv"):
        table.setdefault(package, []).append((feature, frozenset(" ".join(signs).split())))
    return table
