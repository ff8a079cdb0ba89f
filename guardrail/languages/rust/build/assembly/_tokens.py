"""Splits Rust into tokens. Unlike a syntax tree, they also reach into macros such as `verus!`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(
    r"""//[^\n]*+|/\*|[bc]?r\#*+"|[bc]?"(?:[^"\\]|\\.)*+"?|b?'(?:[^'\\\n]|\\.[^'\n]{0,8})'"""
    r"""|(?:r\#)?\w++|<==>|==>|<==|=~=|&&&|\|\|\||===?|\.\.\.|::|->|=>|[<>!]=|&&|\|\|"""
    r"""|[^\s\u200e\u200f]""",
    re.DOTALL,
)
_COMMENT_EDGE = re.compile(r"/\*|\*/")

OPENERS = ("(", "[", "{")
CLOSERS = (")", "]", "}")


class Token(NamedTuple):
    text: str
    offset: int

    @property
    def is_comment(self) -> bool:
        return self.text.startswith(("//", "/*"))


def tokens_in(text: str) -> Iterator[Token]:
    """Comments are tokens too. A raw identifier loses its `r#`."""
    end = 0
    while match := _TOKEN.search(text, end):
        word, (start, end) = match[0], match.span()
        if word == "/*":
            end = _end_of_comment(text, end)
        elif word.endswith('"') and word.lstrip("bc").startswith("r"):
            closer = '"' + "#" * word.count("#")
            found = text.find(closer, end)
            end = found + len(closer) if found >= 0 else len(text)
        elif word.startswith("r#"):
            start += 2
        yield Token(text[start:end], start)


def code_in(text: str) -> list[Token]:
    return [token for token in tokens_in(text) if not token.is_comment]


def closers_of(words: list[str]) -> dict[int, int]:
    """The index of each opening bracket's partner, or of the end where it has none."""
    partners: dict[int, int] = {}
    unclosed = []
    for at, word in enumerate(words):
        if word in OPENERS:
            unclosed.append(at)
        elif word in CLOSERS and unclosed:
            partners[unclosed.pop()] = at
    return partners | dict.fromkeys(unclosed, len(words))


def _end_of_comment(text: str, start: int) -> int:
    depth = 1
    for edge in _COMMENT_EDGE.finditer(text, start):
        depth += 1 if edge[0] == "/*" else -1
        if depth == 0:
            return edge.end()
    return len(text)
