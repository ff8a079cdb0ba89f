"""Which names a judgement forbids, and where they stand in a reply."""

import re

from guardrail._artifacts import REPLY
from guardrail._report import Finding, Judgement
from guardrail._rules import spellings_of

# A bad version or feature leaves the name itself allowed.
_AGAINST_A_NAME = spellings_of(
    *("invented-crate", "module-as-crate", "near-miss", "foreign-package"),
    *("unsafe-crate", "suspect-crate"),
)


def refused_names(judgement: Judgement) -> list[Finding]:
    """The findings by which policy forbids a name. One that it will fix is left to it."""
    return [
        each
        for each in judgement.findings
        if each.rule in _AGAINST_A_NAME and each.blocks and not (each.action == "fix" and each.fix)
    ]


def faults_in(text: str, judgement: Judgement) -> list[tuple[int, Finding]]:
    """Each refused name with its offset, in the order of the text."""
    placed = ((_offset(text, each), each) for each in refused_names(judgement))
    return sorted(placed, key=lambda fault: fault[0])


def _offset(text: str, finding: Finding) -> int:
    """A finding in a JSON string or in an edit counts its lines from the start of that."""
    lines = text.split("\n")[: finding.line - 1] if finding.file == REPLY else []
    start = min(sum(len(line) + 1 for line in lines), len(text) - 1)
    places = (start + finding.column - 1, start, 0) if finding.file == REPLY else (0,)
    found = (find(finding.name, text, each) for each in places)
    return next((at for at in found if at is not None), start)


def find(name: str, text: str, start: int = 0) -> int | None:
    """Where the whole name next stands. A finding may spell its separators another way."""
    spellings = "[-_/]".join(map(re.escape, re.split("[-_/]", name)))
    found = re.compile(rf"(?<![\w-]){spellings}(?![\w-])").search(text, start)
    return found.start() if found else None


def line_start(text: str, at: int) -> int:
    return text.rfind("\n", 0, at) + 1


def line_at(text: str, at: int) -> str:
    return text[line_start(text, at) :].partition("\n")[0]
