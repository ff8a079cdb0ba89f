"""What a macro that stands among items may declare, judged without expanding it."""

import re
from typing import Literal, NamedTuple

from guardrail.rust._lexing import masked
from guardrail.rust._modules import Modules
from guardrail.rust._outline import Call, Outline, Scope

# These declare only what their arguments spell out as items, which has been read already.
_PLAIN = frozenset(
    {"verus", "cfg_if", "cfg_select", "lazy_static", "thread_local", "compile_error", "bitflags"}
    | {"println", "eprintln", "print", "dbg", "assert", "assert_eq", "assert_ne", "vec", "format"}
    | {"include_str", "include_bytes", "criterion_group", "criterion_main", "proptest"}
)
_READS_A_FILE = re.compile(r"include(?:_\w++)?|generate|bindgen|setup_scaffolding")
_WORD = re.compile(r"[(\[{]|[)\]}]|[.$:]?\w++(?:\s*+(?:::|!))?")
_DEFINITION = re.compile(r"macro_rules\s*+!\s*+(?:r#)?(\w++)\s*+[(\[{]")
_NAMES_AN_ITEM = re.compile(r"\b(?:mod|struct|enum|type|trait|as|use)\s[^;{=(]{0,80}?\$(?!crate)")

Supplier = Scope | str | Literal[True]
"""A scope to look in, the description of a macro that may declare the name, or certainty."""


class _Calls(NamedTuple):
    by_word: dict[str, str]
    """For each bare word among the arguments, the macro that is given it."""
    always: list[Supplier]


class Macros:
    def __init__(self, modules: Modules) -> None:
        self._modules = modules
        self._calls: dict[Scope, _Calls] = {}
        self._definitions: dict[str, list[tuple[Outline, int, int]]] = {}
        self._indexed = 0

    def suppliers(self, scope: Scope, name: str) -> list[Supplier]:
        if not scope.calls:
            return []
        if scope not in self._calls:
            self._calls[scope] = self._read(scope)
        by_word, always = self._calls[scope]
        if macro := by_word.get(name):
            bodies = (outline.text[start:end] for outline, start, end in self._defined(macro))
            return [any(map(_NAMES_AN_ITEM.search, bodies)) or f"`{macro}!`", *always]
        return always

    def _read(self, scope: Scope) -> _Calls:
        by_word: dict[str, str] = {}
        always: dict[Supplier, None] = {}
        for call in scope.calls:
            if call.name in _PLAIN:
                continue
            if _READS_A_FILE.fullmatch(call.name):
                included = self._modules.included(scope, call.start)
                always[included.top if included else f"`{call.name}!`"] = None
            by_word |= dict.fromkeys(_bare_words(scope.outline, call), call.name)
        for macro in {call.name for call in scope.calls}.difference(_PLAIN):
            always |= dict.fromkeys(_declared_by(*each) for each in self._defined(macro))
        return _Calls(by_word, list(always))

    def _defined(self, macro: str) -> list[tuple[Outline, int, int]]:
        """The bodies of the macro's definitions, in the files that have been read."""
        outlines = self._modules.outlines(self._indexed)
        self._indexed += len(outlines)
        for outline in outlines:
            ends = dict(outline.templates)
            for match in _DEFINITION.finditer(outline.text) if ends else ():
                if end := ends.get(match.end()):
                    self._definitions.setdefault(match[1], []).append((outline, match.end(), end))
        return self._definitions.get(macro, [])


def _declared_by(outline: Outline, start: int, end: int) -> Scope:
    """A scope with the items that a macro's body spells out."""
    scope = Scope(outline, start, end, None)
    names = outline.scope_at(start).names
    words = set(re.findall(r"\w++", outline.text[start:end]))
    scope.names = {w: names[w] for w in words if w in names and start <= names[w].at < end}
    return scope


def _bare_words(outline: Outline, call: Call) -> list[str]:
    words, depth = [], 0
    for word in _WORD.findall(masked(outline.text[call.start : call.end])):
        depth += (word in "([{") - (word in ")]}")
        if depth <= 1 and word.isidentifier():
            words.append(word)
    return words
