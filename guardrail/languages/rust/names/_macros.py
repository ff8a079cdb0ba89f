"""What a macro invocation may declare, judged without expanding it."""

import re
from typing import NamedTuple

from guardrail.languages.rust.names._modules import Modules
from guardrail.languages.rust.names._outline import MacroCall, Scope

_READS_A_FILE = re.compile(r"include(?:_\w++)?|generate|bindgen|setup_scaffolding")
_WORD = re.compile(r"[(\[{]|[)\]}]|[.$:]?\w++(?:\s*+(?:::|!))?|\"\s*+\"")
_NAMES_AN_ITEM = re.compile(r"\b(?:mod|struct|enum|type|trait|as|use)\s[^;{=(]{0,80}?\$(?!crate)")


class Expansion(NamedTuple):
    """What the macros that are invoked in one scope bring into it."""

    scopes: list[Scope]
    """The bodies of the crate's own macros, and included files."""
    declared: set[str]
    """Words given to a macro whose body makes an item of its argument."""
    given: dict[str, str]
    """Words given to any other macro, each with that macro's name."""
    unseen: list[str]
    """Macros that bring in generated code."""


class Macros:
    def __init__(self, modules: Modules) -> None:
        self._modules = modules
        self._expansions: dict[Scope, Expansion] = {}
        self._definitions: dict[str, list[Scope]] = {}
        self._indexed = 0

    def expansion(self, scope: Scope) -> Expansion:
        if scope not in self._expansions:
            self._modules.load_macros(scope)
            self._expansions[scope] = self._expand(scope)
        return self._expansions[scope]

    def _expand(self, scope: Scope) -> Expansion:
        expansion = Expansion([], set(), {}, [])
        makes_items = {}
        for macro in dict.fromkeys(call.name for call in scope.calls):
            bodies = self._bodies(macro)
            expansion.scopes.extend(bodies)
            texts = (body.outline.text[body.start : body.end] for body in bodies)
            makes_items[macro] = any(map(_NAMES_AN_ITEM.search, texts))
        for call in scope.calls:
            if _READS_A_FILE.fullmatch(call.name):
                if included := self._modules.included(scope, call.start):
                    expansion.scopes.append(included.top)
                else:
                    expansion.unseen.append(call.name)
            elif makes_items[call.name]:
                expansion.declared.update(_bare_words(scope, call))
            else:
                # Among statements, nearly every macro takes expressions.
                words = _bare_words(scope, call)[: 1 if scope.module is None else None]
                expansion.given.update(dict.fromkeys(words, call.name))
        return expansion

    def _bodies(self, macro: str) -> list[Scope]:
        """The macro's definitions in the files read so far."""
        outlines = self._modules.files.outlines[self._indexed :]
        self._indexed += len(outlines)
        for outline in outlines:
            for name, body in outline.macros:
                self._definitions.setdefault(name, []).append(body)
        return self._definitions.get(macro, [])


def _bare_words(scope: Scope, call: MacroCall) -> list[str]:
    """The words near the top of the arguments that are no part of a path, and the literals."""
    words, depth = [], 0
    for word in _WORD.findall(scope.outline.code, call.start, call.end):
        depth += (word in "([{") - (word in ")]}")
        if depth <= 1 and (word.isidentifier() or word[0] == '"'):
            words.append(word)
    return words
