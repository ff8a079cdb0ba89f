"""Rust's comments and literals, which hold no names."""

import re
from collections.abc import Iterator
from itertools import accumulate

from guardrail import _limits

_OPAQUE = r"""//[^\n]*+ | /\* | "(?:%s)*+("?) | '(?:[^\\'\n]|\\.[^'\n]{0,8})'
    | r(?<!\w[a-z]r)(?<![^\Wbc]r)(\#{0,255}+)" """
_ANY_LITERAL = re.compile(_OPAQUE % r'[^"\\]++|\\.', re.VERBOSE | re.DOTALL)
_ONE_LINE_LITERAL = re.compile(_OPAQUE % r'[^"\\\n]++|\\.', re.VERBOSE)
_COMMENT_EDGE = re.compile(r"/\*|\*/")
_STEPS = bytes(1 if byte in b"([{" else 255 for byte in range(256))
_NOT_BRACKETS = bytes(set(range(256)).difference(b"([{}])"))
_NEXT_SEGMENT = re.compile(r"\w++\s*+::\s*+(?:r#)?(\w++)")
_MAY_BE_FALSE = re.compile(r"cfg\s*+(?:/|\(\s*+(?:/|false|any\s*+(?:/|\(\s*+[)/])))")
_FALSE_CFG = re.compile(r"#\s*+\[\s*+cfg\s*+\(\s*+(?:any\s*+\(\s*+\)|false)\s*+\)\s*+\]")
_ITEM_MARK = re.compile(r"[(\[{}\]);,]")
_FIELD = re.compile(r"\s*+(?:pub\s++)?\w++\s*+[:,](?!:)")
_LONGEST_GAP = 400


def masked(code: str) -> str:
    """The code with each comment blanked and each literal filled with quotes, at equal length."""
    pieces: list[str] = []
    done = 0
    for start, end in _opaque_spans(code):
        pieces += (code[done:start], (" " if code[start] == "/" else '"') * (end - start))
        done = end
    return "".join(pieces) + code[done:]


def next_segment(text: str, at: int) -> tuple[str, ...]:
    """The segment after the one at this position, if there is one."""
    match = _NEXT_SEGMENT.match(text, at)
    match = match or _NEXT_SEGMENT.match(masked(text[at : at + _LONGEST_GAP]))
    return (match[1],) if match else ()


def never_compiled(code: str) -> list[tuple[int, int]]:
    """The stretches under a `cfg` that is false everywhere."""
    if "cfg" not in code or not _MAY_BE_FALSE.search(code):
        return []
    code, end = masked(code), 0
    spans = []
    while attribute := _FALSE_CFG.search(code, end):
        depth, end = 0, len(code)
        for mark in _ITEM_MARK.finditer(code, attribute.end()):
            depth += (mark[0] in "([{") - (mark[0] in ")]}")
            is_field_end = mark[0] == "," and _FIELD.match(code, attribute.end())
            if depth < 0 or (depth == 0 and (mark[0] in ";}" or is_field_end)):
                end = mark.start()
                break
        spans.append((attribute.end(), end))
    return spans


def enforce_nesting(code: str) -> None:
    if len(code) > _limits.NESTING and _depth(code, quickly=True) > _limits.NESTING // 2:
        _limits.enforce("nested brackets", _depth(masked(code), quickly=False), _limits.NESTING)


def _depth(code: str, *, quickly: bool) -> int:
    steps = code.encode("ascii", "ignore").translate(_STEPS, _NOT_BRACKETS)
    if quickly and len(steps) <= _limits.NESTING:
        return 0
    return max(accumulate(memoryview(steps).cast("b")), default=0)


def _opaque_spans(code: str) -> Iterator[tuple[int, int]]:
    position, pattern = 0, _ANY_LITERAL
    while match := pattern.search(code, position):
        closing_quote, hashes = match.groups()
        if closing_quote == "" and pattern is _ANY_LITERAL:
            # A quote that is never closed hides no more than the rest of its line.
            pattern = _ONE_LINE_LITERAL
            continue
        position = match.end()
        if match[0] == "/*":
            position = _comment_end(code, position)
        elif hashes is not None:
            closing = code.find('"' + hashes, position)
            position = len(code) if closing < 0 else closing + 1 + len(hashes)
        yield match.start(), position


def _comment_end(code: str, position: int) -> int:
    depth = 1
    for edge in _COMMENT_EDGE.finditer(code, position):
        depth += 1 if edge[0] == "/*" else -1
        if not depth:
            return edge.end()
    return len(code)
