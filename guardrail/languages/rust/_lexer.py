"""Rust's tokens, comments and literals. Any text has them, whether or not it parses."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from guardrail._lazy_regex import lazy_regex

OPENERS = ("(", "[", "{")
CLOSERS = (")", "]", "}")

_OPAQUE = r"""//[^\n]*+ | /\* | "(?:%s)*+("?) | '(?:[^\\'\n]|\\.[^'\n]{0,8})'
    | r(?<!\w[a-z]r)(?<![^\Wbc]r)(\#{0,255}+)" """
_ANY_LITERAL = lazy_regex(_OPAQUE % r'[^"\\]++|\\.', re.VERBOSE | re.DOTALL)
_ONE_LINE_LITERAL = lazy_regex(_OPAQUE % r'[^"\\\n]++|\\.', re.VERBOSE)
_LITERAL_PREFIX = lazy_regex(r"""\b[bc]["'r]""")
_COMMENT_EDGE = lazy_regex(r"/\*|\*/")
# With Verus's operators.
_WORD_OR_OPERATOR = lazy_regex(
    r"(?:r#(?=\w))?(\w++|<==>|==>|<==|=~=|&&&|\|\|\||===?|\.\.\.|::|->|=>|[<>!]=|&&|\|\|"
    r"|[^\s\u200e\u200f])"
)


class Token(NamedTuple):
    text: str
    offset: int

    @property
    def is_comment(self) -> bool:
        return self.text.startswith(("//", "/*"))


def tokens_in(text: str) -> Iterator[Token]:
    """Comments are tokens too. A raw identifier loses its `r#`."""
    done = 0
    for opening, end in _comments_and_literals(text):
        start = opening - bool(opening > done and _LITERAL_PREFIX.match(text, opening - 1))
        yield from _words_and_operators(text, done, start)
        yield Token(text[start:end], start)
        done = end
    yield from _words_and_operators(text, done, len(text))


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


def masked(text: str) -> str:
    """The text at equal length, with blanks for a comment and a blank string for a literal."""
    pieces: list[str] = []
    done = 0
    for start, end in _comments_and_literals(text):
        inside = end - start - 2
        is_comment = text[start] == "/" or inside < 0
        pieces += (text[done:start], " " * (end - start) if is_comment else f'"{" " * inside}"')
        done = end
    return "".join(pieces) + text[done:]


def _words_and_operators(text: str, start: int, end: int) -> Iterator[Token]:
    return (Token(each[1], each.start(1)) for each in _WORD_OR_OPERATOR.finditer(text, start, end))


def _comments_and_literals(text: str) -> Iterator[tuple[int, int]]:
    position, pattern = 0, _ANY_LITERAL
    while match := pattern.search(text, position):
        closing_quote, hashes = match.groups()
        if closing_quote == "" and pattern is _ANY_LITERAL:
            # A quote that is never closed hides no more than the rest of its line.
            pattern = _ONE_LINE_LITERAL
            continue
        position = match.end()
        if match[0] == "/*":
            position = _comment_end(text, position)
        elif hashes is not None:
            closing = text.find('"' + hashes, position)
            position = len(text) if closing < 0 else closing + 1 + len(hashes)
        yield match.start(), position


def _comment_end(text: str, position: int) -> int:
    depth = 1
    for edge in _COMMENT_EDGE.finditer(text, position):
        depth += 1 if edge[0] == "/*" else -1
        if not depth:
            return edge.end()
    return len(text)
