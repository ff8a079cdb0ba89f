"""RubyGems' versions and requirements, as `Gem::Version` and `Gem::Requirement` compare them."""

import operator
import re

from guardrail.inventory import VersionRules

_VERSION = r"[0-9]{1,99}+(?:\.[0-9A-Za-z]{1,99}+)*+(?:-[0-9A-Za-z.-]{1,99}+)?"
_CONDITION = re.compile(rf"\s*+(~>|[<>!]?=|[<>])?\s*+({_VERSION})\s*+")
_COMPARISONS = {
    "=": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
    ">=": operator.ge,
    "<=": operator.le,
}
_Segment = tuple[bool, int | str]
_ZERO: _Segment = (True, 0)
_SEGMENTS = 16


def order(version: str) -> tuple[_Segment, ...]:
    """Letters sort before numbers, and zeros at the end of either part mean nothing."""
    release, rest = _parts(version)
    while release and release[-1] == _ZERO:
        release.pop()
    return tuple([*release, *rest, *[_ZERO] * _SEGMENTS][:_SEGMENTS])


def matches(requirement: str, version: str) -> bool:
    conditions = [_CONDITION.fullmatch(each) for each in requirement.split(",")]
    if not re.fullmatch(_VERSION, version):
        return False
    # Prereleases match too, since `--pre` lets an installer take them.
    return all(each and _meets(version, each[1] or "=", each[2]) for each in conditions)


def _meets(version: str, sign: str, bound: str) -> bool:
    if sign != "~>":
        return bool(_COMPARISONS[sign](order(version), order(bound)))
    # `~> 2.3.1` stays within 2.3, and `~> 2` within 2.
    kept = _parts(bound)[0][:-1] or _parts(bound)[0]
    release = _parts(version)[0] + [_ZERO] * len(kept)
    return order(version) >= order(bound) and release[: len(kept)] <= kept


def _parts(version: str) -> tuple[list[_Segment], list[_Segment]]:
    """The numbers up to the first letter, and the rest."""
    if not re.fullmatch(_VERSION, version):
        raise ValueError(f"{version!r} is not a gem's version")
    words = re.findall(r"\d+|[A-Za-z]+", version.replace("-", ".pre."))
    segments: list[_Segment] = [(True, int(e)) if e.isdigit() else (False, e) for e in words]
    first = next((at for at, each in enumerate(segments) if not each[0]), len(segments))
    return segments[:first], segments[first:]


def _pinned(requirement: str) -> str | None:
    condition = _CONDITION.fullmatch(requirement)
    return condition[2] if condition and condition[1] in (None, "=") else None


VERSIONS = VersionRules(
    matches=matches,
    is_prerelease=lambda version: not version.replace(".", "").isdecimal(),
    pinned=_pinned,
    requirement_for=lambda version: f"~> {version}",
)
