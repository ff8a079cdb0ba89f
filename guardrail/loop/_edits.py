"""Asks for a repair as SEARCH/REPLACE blocks, applies them, and tells mending from giving up."""

import re

from guardrail._reply import Completion
from guardrail.loop._steps import Complete, Rewrite, Round, Steps, Turn
from guardrail.replies import replacements_in

# A program for to-do lists has `todo` all over it, and an error says "is not implemented".
_STUB = re.compile(
    r"\b(?:todo|unimplemented)!\(|\bNotImplementedError\b|(?://|#|/\*) *(?:TODO|FIXME)\b"
    r"|\([\"'`](?i:not (?:yet )?implemented)"
)
_COMMENT = re.compile(r"(?:^|(?<=\s))(?://|# ).*|/\*.*?\*/")
_MOST_CALLS_FOR_ONE = 4


def ask_for_edits(rejected: Round, reprompt: str) -> Steps[Completion | None]:
    """The whole answer as the model's edits leave it, or None if they are no repair."""
    # What an edit searches for holds the rejected name, so the stream must not be cut short at it.
    completion: Completion = yield Complete((Turn(rejected.completion, 0, reprompt),), aside=True)
    before, reply = rejected.reply.text, completion.replies[0]
    if reply.finish == "refusal" or reply.tool_calls:
        return completion
    # A model may ignore the format, and send the whole answer or only a piece of it.
    after = _edited(before, reply.text) if replacements_in(reply.text) else reply.text
    if reply.finish != "complete" or not after or after == before:
        return None
    if adds_a_stub(before, after) or _drops_work(before, after):
        return None
    return completion if after == reply.text else (yield Rewrite(completion, 0, after))


def _edited(answer: str, edits: str) -> str | None:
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


def _drops_work(before: str, after: str) -> bool:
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
