"""Takes a model's reasoning out of its answer."""

import re

_TAG = re.compile(r"<(/?)(think|thinking|thought|reasoning|scratchpad)>|\[(/?)(THINK)\]")
# A search for one fixed character is many times faster than one for any tag.
_TAG_END = re.compile(r">(?:(?<=ink>)|(?<=king>)|(?<=ning>)|(?<=ght>)|(?<=pad>))")


def without_reasoning(text: str, *, cut_off: bool) -> str:
    """Blanks each reasoning block, leaving the rest of the text in its place."""
    if not _TAG_END.search(text) and "THINK]" not in text:
        return text
    pieces: list[str] = []
    kept = counted = fences = 0
    opening: re.Match[str] | None = None
    for tag in _TAG.finditer(text):
        closes = bool(tag[1] or tag[3])
        if opening is None:
            fences += text.count("```", counted, tag.start())
            counted = tag.start()
            if fences % 2 or not _stands_apart(tag, closes):
                continue
        if not closes:
            opening = opening or tag
        elif (opening and opening[2] == tag[2]) or not (opening or kept):
            # Some chat templates write the opening tag themselves, so the reply has none.
            start = opening.start() if opening else 0
            pieces += (text[kept:start], _blank(text[start : tag.end()]))
            kept = counted = tag.end()
            opening = None
    # In a finished reply, code after a tag that was never closed is all the answer there is.
    end = opening.start() if opening and cut_off else len(text)
    return "".join((*pieces, text[kept:end]))


def _stands_apart(tag: re.Match[str], closes: bool) -> bool:
    """False for a tag that a sentence or a string merely mentions."""
    text = tag.string
    before = text[max(tag.start() - 8, 0) : tag.start()].rstrip(" \t")
    starts_line = before.endswith("\n") or (not before and tag.start() <= 8)
    return starts_line or (closes and text[tag.end() : tag.end() + 1] in ("", "\n"))


def _blank(text: str) -> str:
    return "\n" * text.count("\n") + " " * (len(text) - text.rfind("\n") - 1)
