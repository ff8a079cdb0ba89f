"""Versions and requirements as cargo reads them, which is not as npm or pip does."""

import re
from functools import lru_cache
from typing import NamedTuple

from guardrail._lazy_regex import lazy_regex

# Cargo takes no leading zero, as in `01.2`.
_NUMBER = r"(?:0|[1-9]\d{0,19})"
_TAIL = r"(?:-(?P<pre>[0-9A-Za-z.-]+))?(?:\+[0-9A-Za-z.-]+)?"
_VERSION = lazy_regex(rf"({_NUMBER})\.({_NUMBER})\.({_NUMBER})" + _TAIL, re.ASCII)
_COMPARATOR = lazy_regex(
    r"(?P<operator>[<>]=?|[=~^])?\s*"
    rf"(?P<numbers>{_NUMBER}(?:\.{_NUMBER}){{0,2}})(?P<wildcard>(?:\.[*xX]){{1,2}})?" + _TAIL,
    re.ASCII,
)

_PreRelease = tuple[tuple[int, int, str], ...]
# Sorts after every pre-release: those begin with 0 for a number and 1 for a word.
_FINAL: _PreRelease = ((2, 0, ""),)


class Version(NamedTuple):
    numbers: tuple[int, ...]
    pre: _PreRelease

    @property
    def is_final(self) -> bool:
        return self.pre == _FINAL


class _Comparator(NamedTuple):
    operator: str
    bound: Version
    """With one to three numbers."""


Requirement = tuple[_Comparator, ...]


@lru_cache(maxsize=16_384)
def parse_version(text: str) -> Version | None:
    match = _VERSION.fullmatch(text)
    return match and Version(tuple(map(int, match.group(1, 2, 3))), _pre_release(match["pre"]))


@lru_cache(maxsize=1024)
def parse_requirement(text: str) -> Requirement | None:
    if text.strip() in ("*", "x", "X"):
        return ()
    comparators = []
    for part in text.split(","):
        if not (match := _COMPARATOR.fullmatch(part.strip())):
            return None
        numbers = tuple(map(int, match["numbers"].split(".")))
        if match["wildcard" if len(numbers) == 3 else "pre"]:
            return None
        operator = match["operator"] or ("=" if match["wildcard"] else "^")
        comparators.append(_Comparator(operator, Version(numbers, _pre_release(match["pre"]))))
    return tuple(comparators)


def matches(requirement_text: str, version_text: str) -> bool:
    """Whether cargo could choose the version: a pre-release only when asked for by number."""
    requirement, version = parse_requirement(requirement_text), parse_version(version_text)
    if requirement is None or version is None or not spans(requirement, version):
        return False
    return version.is_final or any(
        not bound.is_final and bound.numbers == version.numbers for _, bound in requirement
    )


def pinned(requirement: str) -> str | None:
    operator, _, version = requirement.partition("=")
    return None if operator.strip() else version.strip()


def without_build(version: str) -> str:
    return version.partition("+")[0]


def is_prerelease(version: str) -> bool:
    return "-" in without_build(version)


def spans(requirement: Requirement, version: Version) -> bool:
    return all(_holds(operator, bound, version) for operator, bound in requirement)


def _holds(operator: str, bound: Version, version: Version) -> bool:
    given = len(bound.numbers)
    compared = version if given == 3 else Version(version.numbers[:given], _FINAL)
    if operator in ("^", "~"):
        significant = next((i + 1 for i, number in enumerate(bound.numbers) if number), given)
        fixed = significant if operator == "^" else min(given, 2)
        return compared >= bound and version.numbers[:fixed] == bound.numbers[:fixed]
    return ("=" if compared == bound else "<" if compared < bound else ">") in operator


def _pre_release(text: str | None) -> _PreRelease:
    if text is None:
        return _FINAL
    # A number without leading zeros sorts by its length, then by its digits.
    return tuple((0, len(p), p) if p.isdigit() else (1, 0, p) for p in text.split("."))
