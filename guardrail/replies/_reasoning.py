"""Sets aside what a model thought before it answered."""

import re

from guardrail._lazy_regex import lazy_regex
from guardrail.replies._search import any_of

_CLOSERS = {
    **{f"<{name}>": f"</{name}>" for name in ("think", "thinking", "thought", "reasoning")},
    **{f"<{name}>": f"</{name}>" for name in ("scratchpad", "seed:think")},
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|channel|>analysis<|message|>": "<|end|>",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
}
_MARKER = lazy_regex(any_of({*_CLOSERS, *_CLOSERS.values()}))
# <|start|>assistant<|channel|>final<|message|>
_HEADER = lazy_regex(r"(?:<\|\w++\|>\w*+){0,3}?<\|message\|>")
_LINE_START = lazy_regex(r"(?:\n|\A)[ \t]*+(?:<\|start\|>assistant)?\Z")
_REACH = 32


def answer_in(text: str, *, cut_off: bool) -> tuple[str, str]:
    """The text with its reasoning blanked, and what only may be reasoning, which is blanked too.

    Some chat templates write the opening marker themselves, and a reply may be cut off before the
    closing one. So one marker alone is a guess.
    """
    if "<" not in text and "THINK]" not in text and "▷" not in text:
        return text, ""
    pieces: list[str] = []
    doubtful = ""
    kept = counted = fences = 0
    opening: re.Match[str] | None = None
    for marker in _MARKER.finditer(text):
        start, end = marker.span()
        fences += text.count("```", counted, start)
        counted = start
        starts_line = start == kept or _LINE_START.search(text, max(start - _REACH, 0), start)
        is_outside = fences % 2 == 0
        if opening is None and marker[0] in _CLOSERS:
            opening = marker if starts_line and is_outside else None
        elif opening and marker[0] == _CLOSERS[opening[0]] and (starts_line or is_outside):
            end = header.end() if (header := _HEADER.match(text, end)) else end
            pieces += (text[kept : opening.start()], _blank(text[opening.start() : end]))
            kept, fences, opening = end, 0, None
        elif not (opening or kept) and starts_line and is_outside:
            doubtful, kept = text[:start], end
            pieces.append(_blank(text[:end]))
    # In a finished reply, code after a marker that was never closed is all the answer there is.
    end = opening.start() if opening and cut_off else len(text)
    return "".join((*pieces, text[kept:end])), doubtful + text[end:]


def _blank(text: str) -> str:
    """What follows it keeps its line and column."""
    return "\n" * text.count("\n") + " " * (len(text) - text.rfind("\n") - 1)
