"""What every registry has in common: from an inventory's answer to a package and a finding.

    results = Results(key_of)
    ruling = by_answer(name, answer)
    results.add(name, ruling)
    results.report(name, ruling, artifact, at)

Rules have their ids as settings store them, with `crate` for a package of any language.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from guardrail._answers import Answer
from guardrail._artifacts import Artifact, Subject
from guardrail._report import CRATE_WORST_FIRST, Crate, CrateStatus, Finding, Insertion, Place

_STATUSES: dict[str, CrateStatus] = {
    "exists": "registry",
    "absent": "hallucinated",
    "unknown": "unknown",
}
_MOST_EDITS = 2
_LONGEST_LINE = 2_000


class Ruling(NamedTuple):
    """What a name is, and the rule that it breaks, if any."""

    status: CrateStatus
    rule: str | None = None
    message: str = ""
    suggestions: Sequence[str] = ()
    package: str | None = None
    reason: str = ""
    detail: str = ""
    prefix: str = ""
    """What certainly mends each use, put in front of it."""
    is_unmistakable: bool = False
    """Nobody would go on to give this name to a module or package of their own."""
    is_suspect: bool = False
    """It is `ambiguous`, and a mistake unless the compiler resolves it."""

    @property
    def is_unheard_of(self) -> bool:
        """The registry lacks the name, and nothing tells what else it may be."""
        return self.rule in ("invented-crate", "near-miss")

    @property
    def bars_a_fetch(self) -> bool:
        return self.rule in ("unsafe-crate", "suspect-crate")


STD = Ruling("std")


class Foreign(NamedTuple):
    """A name from another language, with what this one uses for the job."""

    origin: str
    equivalents: tuple[str, ...]


def ambiguous(name: str, reason: str, suggestions: Sequence[str] = ()) -> Ruling:
    """`reason` follows the name in a sentence: "looks like a placeholder"."""
    return Ruling("ambiguous", "ambiguous-name", f"`{name}` {reason}", suggestions, reason=reason)


def by_answer(name: str, answer: Answer, foreign: Foreign | None = None) -> Ruling:
    status = _STATUSES[answer.existence]
    reason = answer.reason if status == "unknown" else ""
    # Denied, malicious, new, yanked, a look-alike, or asked for with a bad version or feature.
    if answer.concerns:
        worst = answer.concerns[0]
        ruling = Ruling(
            status, worst.rule, worst.message, worst.suggestions, answer.package, reason
        )
        return ruling._replace(is_unmistakable=worst.rule == "unsafe-crate")
    if status != "hallucinated":
        return Ruling(status, package=answer.package, reason=reason)
    fact = f"`{name}` {answer.reason}"
    # `pandas` in Rust
    if foreign:
        message = f"{fact}: the name is from {foreign.origin}"
        return Ruling(status, "foreign-package", message, foreign.equivalents, is_unmistakable=True)
    reach = _MOST_EDITS if len(name) > 2 * _MOST_EDITS else 1
    nearest = sorted(answer.nearest, key=lambda each: not each.popular)
    # `reqwests`
    if close := [each for each in nearest if each.distance <= reach]:
        message = f"{fact}, but `{close[0].package}` is close"
        is_typo = close[0].popular and len(name) > 3 * _MOST_EDITS
        packages = [each.package for each in close]
        return Ruling(status, "near-miss", message, packages, is_unmistakable=is_typo)
    # `hyperflux`
    return Ruling(status, "invented-crate", fact, [each.package for each in nearest])


class Results:
    """Each package once, at its worst, and one finding for each name, at its place."""

    def __init__(self, key_of: Callable[[str], str]) -> None:
        """Names with the same key are one name."""
        self._key_of = key_of
        self._crates: dict[str, Crate] = {}
        self._findings: dict[str, Finding] = {}
        self._line_starts: dict[str, list[int]] = {}

    def add(self, name: str, ruling: Ruling) -> None:
        key, rank = self._key_of(name), CRATE_WORST_FIRST.index
        earlier = self._crates.get(key)
        if not earlier or rank(ruling.status) < rank(earlier.status):
            spelt = earlier.name if earlier else name
            self._crates[key] = _crate(spelt, ruling.status, ruling.package, ruling.reason)

    def report(
        self,
        name: str,
        ruling: Ruling,
        artifact: Artifact,
        at: int,
        *,
        uses: Iterable[tuple[Artifact, int]] = (),
        is_certain: bool = False,
    ) -> None:
        """Makes the ruling's finding, if it has one, at an offset into the artifact's text.

        `uses` are all the places that name it, which the ruling's prefix mends.
        """
        if ruling.rule is None:
            return
        key, is_source = self._key_of(name), artifact.kind == "source"
        uses = list(uses)
        earlier = self._findings.get(key)
        # The first use in each file, for the user who overrules the finding in only some.
        by_file = {
            each.origin: (each, offset) for each, offset in reversed([(artifact, at), *uses])
        }
        by_file.pop(earlier.file if earlier else artifact.origin, None)
        others = [self._quoted(*use) for use in reversed(by_file.values())]
        if earlier:
            known = {place.file for place in earlier.other_files}
            update = {
                "source_only": earlier.source_only and is_source,
                "other_files": [*earlier.other_files, *(p for p in others if p.file not in known)],
            }
            self._findings[key] = earlier.model_copy(update=update)
            return
        # A package that the project's own manifest lists may be denied, or malicious.
        is_declared = ruling.status == "project" and ruling.rule != "undeclared-crate"
        places = [self._place(*use) for use in uses] if ruling.prefix else []
        self._findings[key] = Finding(
            rule=ruling.rule,
            name=name,
            **self._quoted(artifact, at)._asdict(),
            other_files=others,
            message=ruling.message,
            suggestions=list(ruling.suggestions),
            detail=ruling.detail,
            fix=[Insertion(line=each[0], column=each[1], text=ruling.prefix) for each in places],
            certain=is_certain,
            source_only=is_source and not is_declared,
        )

    def finding_for(self, name: str) -> Finding | None:
        return self._findings.get(self._key_of(name))

    def crates(self) -> tuple[Crate, ...]:
        return tuple(self._crates.values())

    def findings(self, subject: Subject) -> tuple[Finding, ...]:
        """In the order of the subject's files and their lines."""
        files = dict.fromkeys(each.origin for each in subject.artifacts) if self._findings else {}
        order = {origin: rank for rank, origin in enumerate(files)}
        return tuple(
            sorted(self._findings.values(), key=lambda f: (order[f.file], f.line, f.column))
        )

    def _quoted(self, artifact: Artifact, at: int) -> Place:
        line, column = self._place(artifact, at)
        start = self._starts(artifact)[line - artifact.line]
        shown = artifact.text[start : start + _LONGEST_LINE].partition("\n")[0]
        indent = " " * (column - 1 - (at - start))
        return Place(
            artifact.origin, line, column, indent + shown if at - start < len(shown) else ""
        )

    def _place(self, artifact: Artifact, at: int) -> tuple[int, int]:
        starts = self._starts(artifact)
        line = bisect_right(starts, at)
        return artifact.position(line, at - starts[line - 1] + 1)

    def _starts(self, artifact: Artifact) -> list[int]:
        if artifact.text not in self._line_starts:
            lengths = (len(line) + 1 for line in artifact.text.split("\n"))
            self._line_starts[artifact.text] = [0, *accumulate(lengths)]
        return self._line_starts[artifact.text]


@lru_cache(maxsize=1024)
def _crate(name: str, status: CrateStatus, package: str | None, reason: str) -> Crate:
    return Crate(name=name, status=status, package=package, reason=reason)
