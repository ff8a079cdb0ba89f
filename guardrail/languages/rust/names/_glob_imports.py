"""What globs and macros bring into a scope, judged without expanding a macro."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from guardrail._lazy_regex import lazy_regex
from guardrail.languages.rust.names import _knowledge
from guardrail.languages.rust.names._modules import Modules
from guardrail.languages.rust.names._outline import Binding, Glob, MacroCall, RustPath, Scope
from guardrail.languages.rust.names._reach import Reach

_READS_A_FILE = lazy_regex(r"include(?:_\w++)?|generate|bindgen|setup_scaffolding")
_WORD = lazy_regex(r"[(\[{]|[)\]}]|[.$:]?\w++(?:\s*+(?:::|!))?|\"\s*+\"")
_NAMES_AN_ITEM = lazy_regex(r"\b(?:mod|struct|enum|type|trait|as|use)\s[^;{=(]{0,80}?\$(?!crate)")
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
        self._invoked = Reach(self._invoked_by)
        self._with_globs = 0

    def globs_at(self, scope: Scope) -> list[Glob]:
        """With those of macros, since a body is read as if it stood where it is invoked."""
        if not (scope.calls and (bodies := self.expansion(scope).scopes)):
            return scope.globs
        invoked = self._invoked.among(self._invoked.of(bodies) & self._with_globs)
        return [*scope.globs, *(glob for body in invoked for glob in body.globs)]

    def expansion(self, scope: Scope) -> Expansion:
        if scope not in self._expansions:
            self._modules.load_macros(scope)
            self._expansions[scope] = self._expand(scope)
        return self._expansions[scope]

    def _invoked_by(self, body: Scope, bit: int) -> list[Scope]:
        self._with_globs |= bit if body.globs else 0
        return self.expansion(body).scopes if body.calls else []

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
        inner = scope.outline.scopes_between(call.start, call.end)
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


class View(NamedTuple):
    """A scope, as a glob or a macro takes it in."""

    scope: Scope
    sees_all: bool
    """Its private names are visible."""
    is_expanded: bool = False
    """It is a macro's body, whose globs count at the place that invokes it."""


class GlobImports:
    """What one view supplies, without the views that it takes in."""

    def __init__(self) -> None:
        self.bindings: dict[str, list[tuple[Scope, Binding]]] = {}
        self.listed: set[str] = set()
        self.given: dict[str, Supplier] = {}
        self.suppliers: dict[tuple[bool, str], Supplier] = {}
        """By whether each is known, and by the root of its glob."""

    def add_scope(self, scope: Scope, *, sees_all: bool) -> None:
        for name, bindings in scope.names.items():
            for binding in bindings:
                if sees_all or binding.is_public:
                    self.bindings.setdefault(name, []).append((scope, binding))

    def add_macros(self, expansion: Expansion) -> None:
        self.listed |= expansion.declared
        self.given |= expansion.given
        for macro in expansion.unseen:
            self._add_supplier("", Supplier(f"`{macro}!`"))

    def add_glob(self, glob: RustPath, module: RustPath | None) -> None:
        """`module` is where the glob leads, or None if that cannot be told."""
        if module and module[0] in _LIKE_STD:
            if known := _knowledge.std_module("::".join(("std", *module[1:]))):
                self.listed |= known.types
        elif not (module and (module[0] in _knowledge.STANDARD or module in _CLOSED_GLOBS)):
            listed = _knowledge.modules_in("::".join(module)) if module else None
            self.listed.update(listed or ())
            is_known = listed is not None and glob[-1] == "prelude"
            self._add_supplier(
                "".join(glob[:1]), Supplier(f"`use {'::'.join((*glob, '*'))}`", is_known)
            )

    def lookups(self, name: str) -> Iterator[Lookup]:
        if name in self.bindings or name in self.listed:
            yield Found(tuple(self.bindings.get(name, ())[:MOST_RIVALS]))
        if name in self.given:
            yield self.given[name]
        for (_, root), supplier in self.suppliers.items():
            # A glob's own path does not go through that glob.
            if root != name:
                yield supplier if name.islower() else supplier._replace(is_known=False)

    def _add_supplier(self, root: str, supplier: Supplier) -> None:
        # Of each kind, two are enough for one to apply to any name.
        if sum(is_known == supplier.is_known for is_known, _ in self.suppliers) < 2:
            self.suppliers.setdefault((supplier.is_known, root), supplier)


class ImportGraph:
    """Many modules take in the same few, so each view is read once, and indexed by its names."""

    def __init__(self, beyond: Callable[[View, GlobImports], Iterable[View]]) -> None:
        self._beyond = beyond
        self._views = Reach(self._read)
        self.reach = self._views.of
        self._imports: dict[View, GlobImports] = {}
        self._finding: dict[str, int] = defaultdict(int)
        self._giving: dict[str, int] = defaultdict(int)
        self._supplying = {False: 0, True: 0}
        self._supplying_only: dict[tuple[bool, str], int] = defaultdict(int)

    def lookups(self, name: str, reached: int) -> Iterator[Lookup]:
        """Asks only the views that have the name, or else the first with each kind of supplier."""
        if found := reached & self._finding.get(name, 0):
            views = list(islice(self._views.among(found), MOST_RIVALS))
        else:
            kinds = [
                bits & ~self._supplying_only.get((is_known, name), 0)
                for is_known, bits in self._supplying.items()
            ]
            kinds.append(self._giving.get(name, 0))
            views = [next(self._views.among(reached & bits)) for bits in kinds if reached & bits]
        return (result for view in views for result in self._imports[view].lookups(name))

    def _read(self, view: View, bit: int) -> list[View]:
        imports = self._imports[view] = GlobImports()
        imports.add_scope(view.scope, sees_all=view.sees_all)
        following = list(self._beyond(view, imports))
        for name in (*imports.bindings, *imports.listed):
            self._finding[name] |= bit
        for name in imports.given:
            self._giving[name] |= bit
        for is_known in self._supplying:
            if keys := [key for key in imports.suppliers if key[0] == is_known]:
                self._supplying[is_known] |= bit
                self._supplying_only[keys[0]] |= 0 if keys[1:] else bit
        return following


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
