"""Splits Markdown into fenced blocks and the prose between them.

Models break CommonMark's rules, so this is more forgiving than a Markdown parser: a fence may
open after a sentence, close after code, sit at any depth in a list, or never close.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_BACKTICKS = re.compile(r"(````*+)([^\n]*+)")
_ANY_MARK = re.compile(r"(````*+|~~~~*+)([^\n]*+)")
_LABEL = re.compile(r"[\s{.]*(?:language-|lang-)?([\w+#-]*)")
_CONTAINER = re.compile(r"[ \t>]*+(?:(?:[-*+]|\d+[.)])[ \t]+)?")
_WRAPPERS = ("markdown", "md")
_RAW_STRING_EDGE = re.compile(r'\br#+"|"#+')


class Block(NamedTuple):
    text: str
    line: int
    indents: tuple[int, ...] = ()
    label: str | None = None
    """In lower case. It is empty for a bare fence, and None for prose."""
    info: str = ""
    """All that follows the opening mark."""
    closed: bool = True


class _Mark(NamedTuple):
    run: str
    info: str
    before: str
    """What precedes the mark on its line."""
    start: int
    end: int


def blocks_in(text: str) -> Iterator[Block]:
    opening: _Mark | None = None
    wrapper = ""
    position, line = 0, 1
    raw_strings = _RawStrings(text)
    for mark in _marks(text):
        if opening is not None:
            if not _ends(opening, mark) or raw_strings.is_open(position, mark.start):
                continue
            yield _fenced(opening, text[position : mark.start], line, closed=True)
            reopens = _is_labelled(mark)
            opening = mark if reopens else None
            end = mark.end + 1 if reopens else mark.end - len(mark.info)
        elif _opens(mark):
            yield Block(text[position : mark.start], line)
            end = mark.end + 1
            if _label(mark.info) in _WRAPPERS or (mark.run == wrapper and not mark.info.strip()):
                wrapper = mark.run if mark.info.strip() else ""
            elif mark.run in mark.info:
                yield _one_line(mark, line + text.count("\n", position, mark.start))
            else:
                opening = mark
        else:
            continue
        line += text.count("\n", position, end)
        position = end
    rest = text[position:]
    yield _fenced(opening, rest, line, closed=False) if opening else Block(rest, line, closed=False)


class _RawStrings:
    """Follows Rust's raw strings through a block, since they may hold fences of their own."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._read = 0
        self._open = False
        self._last_end = text.rfind('"#')

    def is_open(self, start: int, end: int) -> bool:
        if end > self._last_end:
            return False
        for edge in _RAW_STRING_EDGE.finditer(self._text, max(start, self._read), end):
            self._open = edge[0].startswith("r")
        self._read = end
        return self._open


def _marks(text: str) -> Iterator[_Mark]:
    for match in (_ANY_MARK if "~~~" in text else _BACKTICKS).finditer(text):
        start, end = match.span()
        yield _Mark(match[1], match[2], text[text.rfind("\n", 0, start) + 1 : start], start, end)


def _label(info: str) -> str:
    match = _LABEL.match(info)
    return match[1].lower() if match else ""


def _starts_line(mark: _Mark) -> bool:
    return not mark.before or _CONTAINER.fullmatch(mark.before) is not None


def _is_labelled(mark: _Mark) -> bool:
    return mark.info[:1].isalpha() and " " not in mark.info.strip() and _starts_line(mark)


def _opens(mark: _Mark) -> bool:
    if _starts_line(mark):
        return True
    after_sentence = mark.run[0] == "`" and not mark.before.lstrip().startswith(("//", "*", "#["))
    if mark.info.strip():
        return after_sentence and (mark.info.strip().isalnum() or mark.run in mark.info)
    return after_sentence and mark.before.rstrip().endswith(":")


def _ends(opening: _Mark, mark: _Mark) -> bool:
    if not mark.run.startswith(opening.run):
        return False
    if not mark.before.strip(" \t>"):
        return True
    return mark.before.rstrip().endswith(("}", ";", '"')) and not (
        mark.info.strip() or "//" in mark.before
    )


def _fenced(opening: _Mark, body: str, line: int, *, closed: bool) -> Block:
    indents: tuple[int, ...] = ()
    if closed and not body[body.rfind("\n") + 1 :].strip(" \t>"):
        body = body[: body.rfind("\n") + 1]
    if opening.before and _starts_line(opening):
        body, indents = _dedent(body, opening.before)
    return Block(body, line, indents, _label(opening.info), opening.info.strip(), closed)


def _dedent(body: str, container: str) -> tuple[str, tuple[int, ...]]:
    margin, width = " \t>" if ">" in container else " \t", len(container)
    lines = body.split("\n")
    indents = tuple(len(line[:width]) - len(line[:width].lstrip(margin)) for line in lines)
    return "\n".join(line[cut:] for line, cut in zip(lines, indents, strict=True)), indents


def _one_line(mark: _Mark, line: int) -> Block:
    code = mark.info[: mark.info.index(mark.run)]
    first, space, _ = code.partition(" ")
    label = first.lower() if space and first.lower() in ("rust", "rs", "sh", "bash") else ""
    return Block(code[len(label) :], line, (len(mark.before + mark.run + label),), label)
