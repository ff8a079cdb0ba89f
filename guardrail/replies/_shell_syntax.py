"""Splits a POSIX shell script into simple commands. It accepts anything, in one pass.

tree-sitter-bash 0.25 will not do, since it misreads valid scripts and marks no error. After a line
such as `a | b | c` it may take the next lines for arguments, and it ends a here-document at any
line that starts with the delimiter.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from guardrail import _limits
from guardrail._errors import LimitExceeded
from guardrail._lazy_regex import lazy_regex


class Expansion(NamedTuple):
    """`$name`, or anything else that only running the script would give a value."""

    name: str
    quoted: bool


Word = list[str | Expansion]


@dataclass(slots=True)
class Redirect:
    operator: str
    line: int
    word: Word = field(default_factory=list)
    """The file, or the text of a here-document."""


@dataclass(slots=True)
class Command:
    line: int
    start: int
    words: list[Word] = field(default_factory=list)
    redirects: list[Redirect] = field(default_factory=list)
    pipes: bool = False
    """Its output is the next command's input."""
    bracket: Literal["open", "close", "discard", None] = None
    """The start of a subshell, its end, or the end of one whose output is a word."""


_ARITHMETIC = r"\(\([^()\n]*+(?:\([^()\n]*+\)[^()\n]*+)*+\)\)"
_DOLLAR = rf"""
    (?P<variable>\$(?:\w+|[@*?$!\#]|\{{[^{{}}\n]*+\}}|{_ARITHMETIC}))
  | (?P<substitute>\$\(|`)
"""
_UNQUOTED = lazy_regex(
    rf"""
    (?P<space>[^\S\n]+)
  | (?P<newline>\n)
  | (?P<redirect>\d?(?:<<<|<<-?|>>|>&|<&|>\||<>|[<>](?!\())|&>>?)
  | (?P<separator>&&|\|\||\|&|[;&|])
  | (?P<single>'[^']*+')
  | (?P<escaped>\$'(?:[^'\\]|\\.)*+'?)
  | (?P<double>\$?")
  | (?P<backslash>\\.)
  | (?P<hash>\#)
  | {_DOLLAR} | (?P<process>[<>]\()
  | (?P<text>[^\s'"\\$`;&|<>()]+|{_ARITHMETIC})
  | (?P<open>\()
  | (?P<close>\))
  | (?P<other>.)
    """,
    re.VERBOSE | re.DOTALL,
)
_QUOTED = lazy_regex(
    rf"""(?P<double>") | (?P<backslash>\\["\\$`\n]) | {_DOLLAR} | (?P<text>[^"\\$`]+|.)""",
    re.VERBOSE | re.DOTALL,
)
_IN_DOCUMENT = lazy_regex(r"\\([\\$`\n])|\$(\w+|\{\w+\})")
_ESCAPE = lazy_regex(r"\\(x[0-9a-fA-F]{1,2}|.)", re.DOTALL)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", '"': '"', "'": "'"}


def commands_in(script: str, line: int) -> Iterator[Command]:
    """The commands in the order they would start; those in `$(…)` precede the one around them."""
    parser = _Parser(script, line)
    try:
        parser.parse()
    except LimitExceeded:
        yield from parser.commands
        raise
    yield from parser.commands


def unescape(text: str) -> str:
    """Reads backslashes as `$'…'`, `printf` and `echo -e` do."""

    def meaning(escape: re.Match[str]) -> str:
        code = escape[1]
        return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPES.get(code, escape[0])

    return _ESCAPE.sub(meaning, text)


@dataclass(slots=True)
class _Level:
    """What is being read at one depth of brackets."""

    closer: str = ""
    is_word: bool = False
    command: Command | None = None
    word: Word | None = None
    word_is_quoted: bool = False
    redirect: Redirect | None = None
    in_quotes: bool = False


class _Parser:
    def __init__(self, script: str, line: int) -> None:
        self._script = script
        self._line = line
        self._start = self._position = 0
        self._levels = [_Level()]
        self.commands: list[Command] = []
        self._documents: list[tuple[Redirect, bool]] = []

    def parse(self) -> None:
        while token := self._next_token():
            self._start, self._position = token.span()
            kind = token.lastgroup or ""
            if not self._read_word_part(kind, token[0]):
                self._read_structure(kind, token[0])
            self._line += token[0].count("\n")
            if kind == "newline":
                self._read_documents()
        while self._levels:
            self._end_command()
            self._levels.pop()

    def _next_token(self) -> re.Match[str] | None:
        pattern = _QUOTED if self._levels[-1].in_quotes else _UNQUOTED
        return pattern.match(self._script, self._position)

    def _read_word_part(self, kind: str, text: str) -> bool:
        level = self._levels[-1]
        if kind in ("text", "other") or (kind == "hash" and level.word is not None):
            self._extend(text)
        elif kind == "single":
            self._extend(text[1:-1], quoted=True)
        elif kind == "escaped":
            self._extend(unescape(text[2:].removesuffix("'")), quoted=True)
        elif kind == "double":
            self._extend("", quoted=True)
            level.in_quotes = not level.in_quotes
        elif kind == "backslash":
            if text != "\\\n":
                self._extend(text[1], quoted=True)
        elif kind == "variable":
            self._extend(Expansion(text[1:].strip("{}"), level.in_quotes))
        else:
            return False
        return True

    def _read_structure(self, kind: str, text: str) -> None:
        level = self._levels[-1]
        if kind == "space":
            self._end_word()
        elif kind == "hash":
            end = self._script.find("\n", self._position)
            self._position = len(self._script) if end < 0 else end
        elif kind == "redirect":
            self._end_word()
            level.redirect = Redirect(text, self._line)
            self._command().redirects.append(level.redirect)
        elif text == level.closer:
            self._close()
        elif kind in ("open", "substitute", "process"):
            self._open("`" if text == "`" else ")", is_word=kind != "open")
        else:
            if level.command is not None:
                level.command.pipes = text in ("|", "|&")
            self._end_command()

    def _open(self, closer: str, *, is_word: bool) -> None:
        if is_word:
            self._extend(Expansion("(…)", quoted=True))
        else:
            self._end_command()
        _limits.enforce("levels of nesting", len(self._levels), _limits.NESTING)
        self.commands.append(Command(self._line, self._start, bracket="open"))
        self._levels.append(_Level(closer, is_word))

    def _close(self) -> None:
        self._end_command()
        if self._levels.pop().is_word:
            self.commands.append(Command(self._line, self._start, bracket="discard"))
        else:
            self._command().bracket = "close"

    def _command(self) -> Command:
        level = self._levels[-1]
        if level.command is None:
            level.command = Command(self._line, self._start)
        return level.command

    def _extend(self, part: str | Expansion, *, quoted: bool = False) -> None:
        level = self._levels[-1]
        self._command()
        if level.word is None:
            level.word, level.word_is_quoted = [], False
        level.word.append(part)
        level.word_is_quoted |= quoted

    def _end_word(self) -> None:
        level = self._levels[-1]
        if level.word is None:
            return
        if level.redirect is None:
            self._command().words.append(level.word)
        else:
            level.redirect.word = level.word
            if level.redirect.operator in ("<<", "<<-"):
                self._documents.append((level.redirect, level.word_is_quoted))
        level.word = level.redirect = None

    def _end_command(self) -> None:
        self._end_word()
        level = self._levels[-1]
        if level.command is not None:
            self.commands.append(level.command)
        level.command = level.redirect = None

    def _read_documents(self) -> None:
        for redirect, is_literal in self._documents:
            delimiter = "".join(part for part in redirect.word if isinstance(part, str))
            redirect.line = self._line
            body = self._read_until(delimiter, "\t" if redirect.operator == "<<-" else "")
            redirect.word = [body] if is_literal else _with_expansions(body)
        self._documents.clear()

    def _read_until(self, delimiter: str, margin: str) -> str:
        lines = []
        while self._position < len(self._script):
            end = self._script.find("\n", self._position) + 1 or len(self._script)
            line = self._script[self._position : end].lstrip(margin)
            if len(self._levels) > 1 and line.startswith(f"{delimiter})"):
                self._position = end - len(line) + len(delimiter)
                break
            self._position = end
            self._line += 1
            if line.rstrip() == delimiter:
                break
            lines.append(line)
        return "".join(lines)


def _with_expansions(body: str) -> Word:
    word: Word = []
    position = 0
    for found in _IN_DOCUMENT.finditer(body):
        word.append(body[position : found.start()])
        word.append(Expansion(found[2].strip("{}"), True) if found[2] else found[1].strip("\n"))
        position = found.end()
    return [*word, body[position:]]
