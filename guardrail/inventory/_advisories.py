"""The reports of malicious crates in a checkout of the RustSec advisory database."""

import hashlib
import re
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from guardrail._errors import GuardrailError
from guardrail.files import read_text
from guardrail.inventory._names import key_of
from guardrail.inventory._semver import Requirement, Version, parse_requirement, spans

_FRONT_MATTER = re.compile(r"\s*```toml[ \t]*\n(.*?)\n```", re.DOTALL)


class Advisory(NamedTuple):
    id: str
    safe: tuple[Requirement, ...]
    """The patched and the unaffected versions."""

    def affects(self, version: Version | None) -> bool:
        """A version that is not known counts as affected only when every version is."""
        if version is None:
            return not self.safe
        return not any(spans(requirement, version) for requirement in self.safe)


class Advisories(NamedTuple):
    by_key: Mapping[str, Sequence[Advisory]]
    evidence: Mapping[str, Any]


def load_advisories(checkout: Path | None) -> Advisories:
    if checkout is None:
        return Advisories({}, {"loaded": False})
    files = sorted(checkout.glob("crates/*/*.md"))
    if not files:
        raise GuardrailError(
            f"{checkout} holds no advisories. Set `advisories` to a checkout of RustSec's"
            " advisory-db: the folder that contains crates/."
        )
    by_key: dict[str, list[Advisory]] = {}
    digest = hashlib.sha256()
    for file in files:
        text = read_text(file)
        digest.update(text.encode())
        if report := _read(text, file):
            by_key.setdefault(report[0], []).append(report[1])
    return Advisories(by_key, {"loaded": True, "count": len(files), "hash": digest.hexdigest()})


def _read(text: str, file: Path) -> tuple[str, Advisory] | None:
    try:
        if not (front_matter := _FRONT_MATTER.match(text)):
            raise ValueError("it does not begin with a block of TOML")
        # Most advisories are about flaws, not malice, and need no parsing.
        if "malicious" not in front_matter[1] and "expect-deleted" not in front_matter[1]:
            return None
        tables = tomllib.loads(front_matter[1])
        advisory, versions = tables["advisory"], tables.get("versions", {})
        malicious = "malicious" in advisory.get("categories", ()) or advisory.get("expect-deleted")
        if not malicious or advisory.get("withdrawn"):
            return None
        safe = [*versions.get("patched", ()), *versions.get("unaffected", ())]
        return key_of(advisory["package"]), Advisory(advisory["id"], tuple(map(_range, safe)))
    except KeyError as error:
        raise GuardrailError(f"{file} is not an advisory: it has no {error}") from None
    except (ValueError, TypeError, AttributeError) as error:
        raise GuardrailError(f"{file} is not an advisory: {error}") from None


def _range(text: str) -> Requirement:
    if (requirement := parse_requirement(text)) is None:
        raise ValueError(f"`{text}` is not a range of versions")
    return requirement
