"""Applies the fixes that policy allows, which saves a model call."""

from collections import defaultdict
from collections.abc import Sequence

from guardrail._artifacts import REPLY
from guardrail._report import Finding, Insertion

# One mistake hides the next: a name before an import, and an import before a `mut`.
MOST_FIXES_IN_A_ROW = 3


def fixed_text(text: str, findings: Sequence[Finding]) -> str | None:
    """The mended reply, or None unless every blocking finding can be fixed in it."""
    blocking = [finding for finding in findings if finding.blocks]
    if not blocking or not all(f.action == "fix" and f.fix and f.file == REPLY for f in blocking):
        return None
    by_line: defaultdict[int, set[Insertion]] = defaultdict(set)
    for finding in blocking:
        for insertion in finding.fix:
            by_line[insertion.line].add(insertion)
    lines = text.split("\n")
    return "\n".join(_inserted(line, by_line[number]) for number, line in enumerate(lines, 1))


def _inserted(line: str, insertions: set[Insertion]) -> str:
    parts, done = [], 0
    for insertion in sorted(insertions, key=lambda each: (each.column, each.text)):
        # Of two that would replace the same text, the second waits for the next round.
        if insertion.column > done:
            parts += [line[done : insertion.column - 1], insertion.text]
            done = insertion.column - 1 + insertion.replaces
    return "".join(parts) + line[done:]
