"""Finds where a reply says that its own code does not compile."""

import re
from collections.abc import Iterator
from typing import Literal

from guardrail.languages.rust.build.assembly import MappedSource, tokens_in
from guardrail.languages.rust.build.diagnostics._rustc import Diagnostic

# `s.push('!'); // does not compile`
_OF_COMPILING = re.compile(
    r"\berror\[E\d|❌|compil\w+(?:[- ]time)? error|(?:not|n't|fails? to) compile", re.IGNORECASE
)
# `drop(s); // Error: moved`
_OF_ANY_ERROR = re.compile(
    r"^(?://|/\*)[ ~^<-]*+(?:(?:error|ошибка|오류|에러|错误|エラー)[:!]|error\W*+$)", re.IGNORECASE
)
# `x = 2; // not allowed`
_OF_A_RULE = re.compile(r"not allowed|illegal|(?:would|will) \w++ an error", re.IGNORECASE)
# `s.clone() // avoids the compile error`
_MENDED = re.compile(
    r"\b(?:now|fix|avoid|prevent|resolv|solv|otherwise)(?:\b|e|ing|s)"
    r"|\bno (?:longer|more|compil|error)",
    re.IGNORECASE,
)
# `/// Returns an error if the pattern does not compile.`
_DOCUMENTATION = ("///", "//!", "/**", "/*!")
_LONGEST = 300


def expectation_of(error: Diagnostic, source: MappedSource) -> Literal["sure", "possible"] | None:
    """A comment such as `// Error: …` may as well be about what happens at run time."""
    origin = source.origin(error.line)
    if origin and origin.artifact.said_to_fail:
        return "sure"
    quoted = re.findall(r"^ *\d+ \|(.*)", error.rendered, re.MULTILINE)
    own = _remarks(source.line(error.line))
    above = source.line(error.line - 1).lstrip()
    near = [*own, *_remarks(*quoted, above if above.startswith("//") and ";" not in above else "")]
    if any(map(_OF_COMPILING.search, [*near, *_remarks(*_heading(source, error.line))])):
        return "sure"
    said = _long_words(error.message + error.notes)
    marks = [remark for remark in near if _OF_ANY_ERROR.match(remark)]
    if any(mark in own or said & _long_words(mark) for mark in marks):
        return "sure"
    is_described = any(_OF_A_RULE.search(each) or len(said & _long_words(each)) > 2 for each in own)
    return "possible" if marks or is_described or any("ERROR" in each for each in near) else None


def _remarks(*lines: str) -> list[str]:
    """The comments on these lines, but for documentation and those that speak of a repair."""
    comments = (each.text for line in lines for each in tokens_in(line) if each.is_comment)
    remarks = (text[:_LONGEST] for text in comments if not text.startswith(_DOCUMENTATION))
    return [text for text in remarks if not _MENDED.search(text)]


def _heading(source: MappedSource, line: int) -> Iterator[str]:
    """The comments above the outermost item that holds this line."""
    lines = source.lines[:line]
    outermost = (row for row in reversed(range(len(lines))) if lines[row][:1].isalpha())
    for text in reversed(lines[: next(outermost, 0)]):
        if text.startswith("//") and ";" not in text:
            yield text
        elif text.strip() and not text.startswith("#["):
            return


def _long_words(text: str) -> set[str]:
    return set(re.findall(r"\w{4,}", text.lower())) - {"error", "this", "that", "with", "file"}
