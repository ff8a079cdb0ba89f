"""Splits Markdown into blocks of code, in fences or in `<pre>`, and the prose between them.

Models break CommonMark's rules, so this is more forgiving than a Markdown parser: a fence may
open after a sentence, close after code, sit at any depth in a list, or never close.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from guardrail._lazy_regex import lazy_regex
from guardrail.languages import SIGNS
from guardrail.replies._carriers import without_entities
from guardrail.replies._languages import Languages
from guardrail.replies._search import any_of

_BACKTICKS = lazy_regex(r"(````*+)([^\n]*+)")
_ANY_MARK = lazy_regex(r"(````*+|~~~~*+)([^\n]*+)")
_LABEL = lazy_regex(r"[\s{.]*(?:language-|lang-)?([\w+#-]*)")
_CONTAINER = lazy_regex(r"[ \t>]*+(?:(?:[-*+]|\d+[.)])[ \t]+)?")
_WRAPPERS = ("markdown", "md")

_PRE = lazy_regex(r"<pre\b[^<>]{0,300}+>(?:\s*+<code\b[^<>]{0,300}+>)?", re.IGNORECASE)
_PRE_END = lazy_regex(r"</(?:code|pre)>", re.IGNORECASE)
_HTML_LABEL = lazy_regex(
    rf"""\b(?:lang(?:uage)?(?:-|=["']?)|class=["'](?={any_of(SIGNS)}\b))([\w+#]++)"""
)
_HIGHLIGHTING = lazy_regex(r"</?span\b[^<>\n]{0,300}+>")


class Block(NamedTuple):
    text: str
    line: int
    indents: tuple[int, ...] = ()
    label: str | None = None
    """In lower case. It is empty for a bare fence, and None for prose."""
    info: str = ""
    """All that follows the opening mark."""
    closed: bool = True
    above: str = ""
    """The prose between the block before and this one."""
    is_part: bool = False
    """It adds to a file that is not shown."""

    @property
    def lead_in(self) -> str:
        """The last line of the prose above."""
        return self.above.rstrip().rpartition("\n")[2]

    @property
    def may_print(self) -> bool:
        """Whether, as a script, it may hold the text of a file that it writes."""
        return "<<" in self.text or "echo" in self.text

    def part(self, row: int, text: str, indents: Sequence[int] = ()) -> "Block":
        """Some of its lines, from this row on, with `indents` more cut from their fronts."""
        if text == self.text and not indents:
            return self
        outer = self.indents[row : row + text.count("\n") + 1]
        return self._replace(text=text, line=self.line + row, indents=added(indents, outer))

    def parts(self, pieces: Iterable[tuple[int, str]]) -> Iterator["Block"]:
        """Each is given by its offset and its text, in order."""
        row = column = counted = 0
        for start, text in pieces:
            between, counted = self.text[counted:start], start
            row += between.count("\n")
            column = len(between.rpartition("\n")[2]) + (0 if "\n" in between else column)
            yield self.part(row, text, (column,) if column else ())


def typed_after(prompt: re.Pattern[str], session: str) -> str:
    """Of an interactive session, only what was typed. Every column stays in its place."""
    lines = ((line, prompt.match(line)) for line in session.split("\n"))
    return "\n".join(" " * at.end() + line[at.end() :] if at else "" for line, at in lines)


def added(first: Sequence[int], second: Sequence[int]) -> tuple[int, ...]:
    """The indents of lines that were cut twice."""
    if not first or not second:
        return tuple(first or second)
    return tuple(map(sum, zip_longest(first, second, fillvalue=0)))


class _Mark(NamedTuple):
    run: str
    info: str
    before: str
    """What precedes the mark on its line."""
    start: int
    end: int


def blocks_in(text: str, languages: Languages) -> Iterator[Block]:
    opening: _Mark | None = None
    wrapper = ""
    position, line = 0, 1
    strings = _LongStrings(text, languages)
    for mark in _marks(text):
        if opening is not None:
            if not _ends(opening, mark) or strings.is_open(opening, position, mark.start):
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
                yield _one_line(mark, line + text.count("\n", position, mark.start), languages)
            else:
                opening = mark
        else:
            continue
        line += text.count("\n", position, end)
        position = end
    rest = text[position:]
    yield _fenced(opening, rest, line, closed=False) if opening else Block(rest, line, closed=False)


def split_at_html(prose: Block, is_source: Callable[[str], bool]) -> Iterator[Block]:
    """Each `<pre>` in prose becomes a block. Its columns count what a browser shows."""
    text, line, position = prose.text, prose.line, 0
    opening = _PRE.search(text) if prose.label is None else None
    if opening and is_source(text[: opening.start()]):
        opening = None  # It stands in a string of the code's.
    while opening:
        yield Block(text[position : opening.start()], line)
        line += text.count("\n", position, opening.end())
        closing = _PRE_END.search(text, opening.end())
        position = closing.start() if closing else len(text)
        code = _HIGHLIGHTING.sub("", text[opening.end() : position])
        code = without_entities(code)
        label = _HTML_LABEL.search(opening[0])
        indent = opening.end() - text.rfind("\n", 0, opening.end()) - 1
        yield Block(code, line, (indent,), label[1].lower() if label else "", closed=bool(closing))
        line += text.count("\n", opening.end(), position)
        opening = _PRE.search(text, position)
    yield prose._replace(text=text[position:], line=line) if position else prose


class _LongStrings:
    """Follows a block's strings of several lines, since they may hold fences of their own."""

    def __init__(self, text: str, languages: Languages) -> None:
        self._text = text
        self._languages = languages
        self._read = 0
        self._last_ends = {each: text.rfind(each) for each in languages.long_string_ends}
        self._last_end = max(self._last_ends.values(), default=-1)

    def is_open(self, fence: _Mark, start: int, end: int) -> bool:
        if self._last_end < end:
            return False
        language = self._languages.of_label(_label(fence.info)) or self._languages.first
        opens, closes = language.signs.long_string or ("", "")
        if self._last_ends.get(closes, -1) < end:
            return False
        while opening := re.compile(opens).search(self._text, max(start, self._read), end):
            self._read = self._text.find(closes, opening.end()) + len(closes)
        self._read = max(self._read, end)
        return self._read > end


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
    if "\\n" in mark.info or mark.before.endswith("\\n"):
        return False  # It stands in a string: "```rust\nfn main() {}\n```"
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


def _one_line(mark: _Mark, line: int, languages: Languages) -> Block:
    code = mark.info[: mark.info.index(mark.run)]
    first, space, _ = code.partition(" ")
    label = first.lower() if space else ""
    label = label if label in ("sh", "bash") or languages.of_label(label) else ""
    return Block(code[len(label) :], line, (len(mark.before + mark.run + label),), label)
