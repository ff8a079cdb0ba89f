"""Reads an advisory from RustSec's database: Markdown, with TOML front matter."""

import re
from collections.abc import Iterator

import tomli

from guardrail.inventory import Advisory
from guardrail.languages.rust.registry._semver import (
    Requirement,
    parse_requirement,
    parse_version,
    spans,
)

_FRONT_MATTER = re.compile(r"\s*```toml[ \t]*\n(.*?)\n```", re.DOTALL)


def read_advisory(text: str) -> Iterator[Advisory]:
    if not (front_matter := _FRONT_MATTER.match(text)):
        raise ValueError("it does not begin with a block of TOML")
    # Most advisories are about flaws, not malice, and need no parsing.
    if "malicious" not in front_matter[1] and "expect-deleted" not in front_matter[1]:
        return
    tables = tomli.loads(front_matter[1])
    advisory, versions = tables["advisory"], tables.get("versions", {})
    malicious = "malicious" in advisory.get("categories", ()) or advisory.get("expect-deleted")
    if not malicious or advisory.get("withdrawn"):
        return
    safe = [_range(each) for kind in ("patched", "unaffected") for each in versions.get(kind, ())]

    def affects(number: str) -> bool:
        version = parse_version(number)
        return version is not None and not any(spans(each, version) for each in safe)

    yield Advisory(advisory["id"], advisory["package"], affects if safe else None)


def _range(text: str) -> Requirement:
    if (requirement := parse_requirement(text)) is None:
        raise ValueError(f"`{text}` is not a range of versions")
    return requirement
