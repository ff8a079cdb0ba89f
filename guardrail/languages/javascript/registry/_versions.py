"""npm's rules for versions and ranges. Its library is slow to import, so that waits for a range."""

import re
from functools import lru_cache
from typing import Any

from guardrail.inventory import VersionRules

_VERSION = re.compile(r"[=v]*(\d+)\.(\d+)\.(\d+)(?:-?([0-9A-Za-z.-]+))?(?:\+[\w.-]+)?")


def precedence(version: str) -> tuple[Any, ...]:
    """A key to sort by. What is no version comes first."""
    if not (parts := _VERSION.fullmatch(version)):
        return ()
    labels = [(0, int(s), "") if s.isdigit() else (1, 0, s) for s in (parts[4] or "").split(".")]
    return (*map(int, parts.group(1, 2, 3)), not parts[4], labels)


def order(version: str) -> tuple[Any, ...]:
    if not (key := precedence(version)):
        raise ValueError(f"{version!r} is not a version")
    return key


def _matches(requirement: str, version: str) -> bool:
    wanted = _range(requirement)
    return bool(wanted and precedence(version) and wanted.test(version))


@lru_cache(maxsize=256)
def _range(requirement: str) -> Any:
    import nodesemver

    try:
        return nodesemver.make_range(requirement, loose=True)
    except ValueError:
        return None


VERSIONS = VersionRules(
    matches=_matches,
    is_prerelease=lambda version: "-" in version.partition("+")[0],
    pinned=lambda requirement: requirement.lstrip("=v") if precedence(requirement) else None,
    requirement_for=lambda version: f"^{version}",
)
