"""Applies a repair that came as SEARCH/REPLACE blocks, and tells mending from giving up."""

import re

from guardrail.replies import replacements_in

# A program for to-do lists has `todo` all over it, and an error says "is not implemented".
_STUB = re.compile(
    r"\b(?:todo|unimplemented)!\(|\bNotImplementedError\b|(?://|#|/\*) *(?:TODO|FIXME)\b"
    r"|\([\"'`](?i:not (?:yet )?implemented)"
)
_COMMENT = re.compile(r"(?:^|(?<=\s))(?://|# ).*|/\*.*?\*/")
_MOST_CALLS_FOR_ONE = 4


def edited(answer: str, edits: str) -> str | None:
    """The answer after the edits, or None unless each of them fits in just one place."""
    lines = answer.split("\n")
    for old, new in replacements_in(edits):
        # Models are careless with indentation, which only Python's code would mind.
        wanted, text = [line.strip() for line in old.splitlines()], "\n".join(lines)
        bare = [line.strip() for line in lines]
        rows = [row for row in range(len(bare)) if bare[row : row + len(wanted)] == wanted]
        if not any(wanted):
            return None
        if len(rows) == 1:
            shift = _indent(lines[rows[0]]) - _indent(old.partition("\n")[0])
            lines[rows[0] : rows[0] + len(wanted)] = [
                " " * shift + line if line else line for line in new.splitlines()
            ]
        elif text.count(part := old.removesuffix("\n")) == 1:
            lines = text.replace(part, new.removesuffix("\n")).split("\n")
        else:
            return None
    return "\n".join(lines)


def adds_a_stub(before: str, after: str) -> bool:
    return len(_STUB.findall(after)) > len(_STUB.findall(before))


def drops_work(before: str, after: str) -> bool:
    """Whether a call was deleted or commented out, and little or nothing took its place."""
    old, new = (
        {_COMMENT.sub("", line).strip() for line in text.split("\n")} for text in (before, after)
    )
    lost, gained = (sum("(" in line for line in lines) for lines in (old - new, new - old))
    # `v.len()` may become `v.len`, but then the line is still there.
    is_shorter = len(new - {""}) < len(old - {""})
    return is_shorter and lost > _MOST_CALLS_FOR_ONE * gained


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))
