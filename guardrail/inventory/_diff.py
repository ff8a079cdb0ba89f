"""What changed between two snapshots or lists. Download counts always do, and are left out."""

from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import groupby
from typing import Literal, NamedTuple

from guardrail.inventory._package import Package


class Change(NamedTuple):
    package: str
    kind: Literal["added", "removed", "changed"]
    details: tuple[str, ...] = ()


def changes(
    old: Iterable[tuple[str, Package]], new: Iterable[tuple[str, Package]]
) -> Iterator[Change]:
    """Both come in the order of their keys, so neither is held in memory."""
    both = merge(((k, "old", p) for k, p in old), ((k, "new", p) for k, p in new))
    for _, group in groupby(both, lambda entry: entry[0]):
        sides = {side: package for _, side, package in group}
        if change := _change(sides.get("old"), sides.get("new")):
            yield change


def _change(old: Package | None, new: Package | None) -> Change | None:
    if old is None or old.deleted:
        details = (f"the name was deleted on {old.deleted}",) if old else ()
        return Change(new.name, "added", details) if new and not new.deleted else None
    if new is None or new.deleted:
        return Change(old.name, "removed", (f"deleted on {new.deleted}",) if new else ())
    differences = tuple(_differences(old, new))
    return Change(new.name, "changed", differences) if differences else None


def _differences(old: Package, new: Package) -> Iterator[str]:
    if old.first_published and new.first_published and old.first_published != new.first_published:
        yield f"registered anew on {new.first_published}"
    # A list has no versions, which is not to say that there are none.
    if old.versions == new.versions or not (old.versions and new.versions):
        return
    before, after = ({r.version: r.yanked for r in package.versions} for package in (old, new))
    events = {
        "published": [version for version in after if version not in before],
        "dropped": [version for version in before if version not in after],
        "yanked": [version for version in after if after[version] and not before.get(version)],
        "unyanked": [version for version in after if before.get(version) and not after[version]],
    }
    yield from (f"{event} {', '.join(versions)}" for event, versions in events.items() if versions)
