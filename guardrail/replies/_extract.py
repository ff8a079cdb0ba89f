"""Reads every part of a reply: its text or structured output, and its tool calls."""

import re
from collections.abc import Sequence
from pathlib import Path

from guardrail import _limits
from guardrail._artifacts import REPLY, Artifact
from guardrail._reply import Reply
from guardrail.files import unix_lines
from guardrail.languages import DEFAULT
from guardrail.replies._languages import Languages, languages_on
from guardrail.replies._markdown import artifacts_in_text
from guardrail.replies._patches import artifacts_in_patches
from guardrail.replies._tool_calls import artifacts_in_calls, artifacts_in_json

_JSON = re.compile(r'\s*+(?:\{\s*+"|\[\s*+[{"])')
_FENCED_JSON = re.compile(r"\s*+```json\n((?:(?!```).*+\n)++)```\s*+")
_TAG = re.compile(r"<(/?)(think|thinking|thought|reasoning|scratchpad)>|\[(/?)(THINK)\]")
# A search for one fixed character is many times faster than one for any tag.
_TAG_END = re.compile(r">(?:(?<=ink>)|(?<=king>)|(?<=ning>)|(?<=ght>)|(?<=pad>))")


def artifacts_in(
    reply: Reply,
    *,
    origin: str = REPLY,
    root: Path | None = None,
    languages: Sequence[str] = (DEFAULT,),
) -> tuple[Artifact, ...]:
    """`root` is the only folder under which a file that an edit names may be read."""
    size = len(reply.text) + sum(len(call.arguments) for call in reply.tool_calls)
    _limits.enforce("characters in the reply", size, _limits.REPLY_CHARACTERS)
    artifacts = _in_text(reply, languages_on(*languages), origin, root) if reply.text else []
    if reply.tool_calls:
        artifacts += artifacts_in_calls(reply.tool_calls, root=root, languages=languages)
    _limits.enforce("files in the reply", len(artifacts), _limits.FILES)
    return tuple(artifacts)


def _in_text(reply: Reply, languages: Languages, origin: str, root: Path | None) -> list[Artifact]:
    cut_off = reply.finish == "cut_off"
    # A space for the byte-order mark keeps every column where it was.
    text = _without_reasoning(unix_lines(reply.text).replace("\ufeff", " ", 1), cut_off=cut_off)
    fenced = _FENCED_JSON.fullmatch(text)
    if fenced and any(each.source_trace.search(text) for each in languages.all):
        text = _blank(text[: fenced.start(1)]) + fenced[1]
    if _JSON.match(text) and "\n```" not in text:
        return artifacts_in_json(text, languages, origin=origin)
    return [
        *artifacts_in_text(text, languages, origin=origin, root=root, cut_off=cut_off),
        *artifacts_in_patches(text, languages, origin=origin, root=root),
    ]


def _without_reasoning(text: str, *, cut_off: bool) -> str:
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
