"""What globs and macros bring into a scope, judged without expanding a macro."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from guardrail.languages.rust.names import _knowledge
from guardrail.languages.rust.names._modules import Modules
from guardrail.languages.rust.names._outline import Binding, MacroCall, RustPath, Scope

_READS_A_FILE = re.compile(r"include(?:_\w++)?|generate|bindgen|setup_scaffolding")
_WORD = re.compile(r"[(\[{]|[)\]}]|[.$:]?\w++(?:\s*+(?:::|!))?|\"\s*+\"")
_NAMES_AN_ITEM = re.compile(r"\b(?:mod|struct|enum|type|trait|as|use)\s[^;{=(]{0,80}?\$(?!crate)")
MOST_RIVALS = 16
"""How many bindings of one name are followed."""
_LIKE_STD = ("std", "core", "alloc", "core_simd")
_CLOSED_GLOBS = {("vstd", "prelude")} | {
    (name,) for name in (*_knowledge.VERUS, *_knowledge.OLD_VERUS) if name != "vstd"
}
"""Verus's own globs, which bring in types, macros and lemmas, but no module."""


class Expansion(NamedTuple):
    """What the macros that are invoked in one scope bring into it."""

    scopes: list[Scope]
    """The bodies of the crate's own macros, and included files."""
    declared: set[str]
    """Words given to a macro whose body makes an item of its argument."""
    given: dict[str, "Supplier"]
    """Words given to any other macro, each with that macro."""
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
                expansion.given.update(_given(scope, call))
        return expansion

    def _bodies(self, macro: str) -> list[Scope]:
        """The macro's definitions in the files read so far."""
        outlines = self._modules.files.outlines[self._indexed :]
        self._indexed += len(outlines)
        for outline in outlines:
            for name, body in outline.macros:
                self._definitions.setdefault(name, []).append(body)
        return self._definitions.get(macro, [])


def _given(scope: Scope, call: MacroCall) -> dict[str, "Supplier"]:
    """Among statements, nearly every macro that has no braces takes expressions."""
    code = scope.outline.code
    may_declare = scope.module is not None or code[call.start - 1] == "{"
    if may_declare and not scope.outline.holds_items(call):
        # table! { billing.invoices (id) { .. } }
        words = (each.lstrip(".") for each in _WORD.findall(code, call.start, call.end))
        return dict.fromkeys(words, Supplier(f"`{call.name}!`", is_named=True))
    bare = _bare_words(scope, call)[: None if may_declare else 1]
    if may_declare:
        # The walker has seen what `fn f() { use std::mem as m; }` binds, and where.
        inner = (each for each in scope.outline.scopes() if call.start < each.start < call.end)
        bare = list(set(bare).difference(*(each.names for each in inner)))
    return dict.fromkeys(bare, Supplier(f"`{call.name}!`"))


def _bare_words(scope: Scope, call: MacroCall) -> list[str]:
    """The words near the top of the arguments that are no part of a path, and the literals."""
    words, depth = [], 0
    for word in _WORD.findall(scope.outline.code, call.start, call.end):
        depth += (word in "([{") - (word in ")]}")
        if depth <= 1 and (word.isidentifier() or word[0] == '"'):
            words.append(word)
    return words


class Found(NamedTuple):
    bindings: tuple[tuple[Scope, Binding], ...] = ()
    """Several under `cfg`; none for a name that a table or a macro supplies."""


class Supplier(NamedTuple):
    """Something that we cannot see into may supply the name."""

    what: str
    is_known: bool = False
    """It is a well-known prelude, and as far as we know it does not."""
    is_named: bool = False
    """It is a macro that was given this very word."""


Lookup = Found | Supplier | None


class GlobImports:
    def __init__(self) -> None:
        self._bindings: dict[str, list[tuple[Scope, Binding]]] = {}
        self._listed: set[str] = set()
        self._given: dict[str, Supplier] = {}
        self._suppliers: dict[tuple[bool, str], Supplier] = {}
        """By whether each is known, and by the root of its glob."""

    def add_scope(self, scope: Scope, *, sees_all: bool) -> None:
        for name, bindings in scope.names.items():
            for binding in bindings:
                if sees_all or binding.is_public:
                    self._bindings.setdefault(name, []).append((scope, binding))

    def add_macros(self, expansion: Expansion) -> None:
        self._listed |= expansion.declared
        self._given |= expansion.given
        for macro in expansion.unseen:
            self._add_supplier("", Supplier(f"`{macro}!`"))

    def add_glob(self, glob: RustPath, module: RustPath | None) -> None:
        """`module` is where the glob leads, or None if that cannot be told."""
        if module and module[0] in _LIKE_STD:
            if known := _knowledge.std_module("::".join(("std", *module[1:]))):
                self._listed |= known.types
        elif not (module and (module[0] in _knowledge.STANDARD or module in _CLOSED_GLOBS)):
            listed = _knowledge.modules_in("::".join(module)) if module else None
            self._listed.update(listed or ())
            is_known = listed is not None and glob[-1] == "prelude"
            self._add_supplier(
                "".join(glob[:1]), Supplier(f"`use {'::'.join((*glob, '*'))}`", is_known)
            )

    def lookups(self, name: str) -> Iterator[Lookup]:
        if name in self._bindings or name in self._listed:
            yield Found(tuple(self._bindings.get(name, ())[:MOST_RIVALS]))
        if name in self._given:
            yield self._given[name]
        for (_, root), supplier in self._suppliers.items():
            # A glob's own path does not go through that glob.
            if root != name:
                yield supplier if name.islower() else supplier._replace(is_known=False)

    def _add_supplier(self, root: str, supplier: Supplier) -> None:
        # Of each kind, two are enough for one to apply to any name.
        if sum(is_known == supplier.is_known for is_known, _ in self._suppliers) < 2:
            self._suppliers.setdefault((supplier.is_known, root), supplier)


def best(results: Iterable[Lookup]) -> Lookup:
    """All that was found, or else the likeliest supplier."""
    found, supplier = [], None
    for result in results:
        if isinstance(result, Found):
            found.append(result)
        elif result and (supplier is None or supplier.is_known or result.is_named):
            supplier = result
    if found:
        return Found(tuple(each for result in found for each in result.bindings)[:MOST_RIVALS])
    return supplier
