"""What one file says about names: the path roots that it mentions, and what each scope binds."""

from bisect import bisect_left, bisect_right
from functools import cached_property
from typing import Literal, NamedTuple

from guardrail._lazy_regex import lazy_regex
from guardrail.languages.rust._lexer import masked

_MAIN = lazy_regex(r"fn\s++main\s*+\(")
_NEXT_SEGMENT = lazy_regex(r"\w++\s*+::\s*+(?:r#)?(\w++)")
_FALSE_CFG = lazy_regex(r"#\s*+\[\s*+cfg\s*+\(\s*+(?:any\s*+\(\s*+\)|false)\s*+\)\s*+\]")
_ITEM_MARK = lazy_regex(r"[(\[{}\]);,]")
_FIELD = lazy_regex(r"\s*+(?:pub\s++)?\w++\s*+[:,](?!:)")
_ITEM_WITH_BODY = lazy_regex(r"\b(?:fn|mod)\s++\w++\s*+[(<{]")
_VALUES = r"fn|const|static(?:\s++mut|\s++ref)?|macro_rules\s*+!|macro"
_NAME = r"\s++(?!fn\b)(?:r#)?(\w++)"
_ITEM = rf"(?:struct|enum|union|trait|type|mod|{_VALUES}){_NAME}"
_ANY_ITEM = lazy_regex(rf"\b{_ITEM}")
_VALUE = lazy_regex(rf"\b(?:{_VALUES}){_NAME}")
_EXPORT = lazy_regex(rf"\b(?:pub\s++(?:(?:async|unsafe|const)\s++)*|macro_export\s*+\]\s*+){_ITEM}")

Form = Literal["path", "use", "extern"]
RustPath = tuple[str, ...]
"""A path's segments. The first is empty after a leading `::`."""


class Mention(NamedTuple):
    """The first segment of a path."""

    at: int
    name: str
    form: Form = "path"
    is_global: bool = False
    """It follows a leading `::`."""
    members: tuple[str, ...] | None = None
    """The second segments. None if they are yet to be read from the text."""


class Binding(NamedTuple):
    """A name that can start a path: a module, a type, or an import."""

    kind: Literal["module", "type", "use", "extern"]
    is_public: bool
    at: int
    target: RustPath = ()


class Glob(NamedTuple):
    path: RustPath
    is_public: bool


class MacroCall(NamedTuple):
    """A macro invocation that may declare names."""

    name: str
    start: int
    end: int


class Scope:
    """A module, a block, an item with type parameters, or the body of a macro."""

    def __init__(self, outline: "Outline", start: int, end: int, module: str | None) -> None:
        self.outline = outline
        self.start = start
        self.end = end
        self.module = module
        """The module's name, which is empty for a whole file and None for other scopes."""
        self.is_template = False
        self.parent: Scope | None = None
        self.names: dict[str, list[Binding]] = {}
        """A name has several bindings where `cfg` chooses one."""
        self.globs: list[Glob] = []
        self.calls: list[MacroCall] = []

    def bind(self, name: str, binding: Binding) -> None:
        self.names.setdefault(name, []).append(binding)

    def outwards(self) -> list["Scope"]:
        """This scope and those around it, as far as its module."""
        scopes = [self]
        while scopes[-1].module is None and scopes[-1].parent:
            scopes.append(scopes[-1].parent)
        return scopes

    def enclosing_module(self) -> "Scope":
        return self.outwards()[-1]

    def defined(self) -> set[str]:
        """Its items of any kind, with its imports and what is defined deeper inside it."""
        return {*_ANY_ITEM.findall(self.outline.code, max(self.start, 0), self.end), *self.names}


class Outline:
    """Positions count characters. Only scopes that bind something are kept, besides modules."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.code = masked(text)
        """The text with its comments and literals blanked."""
        self.top = Scope(self, -1, len(text) + 1, "")
        self.past_limit = ""
        """Why part of it was not read."""
        self.mentions: list[Mention] = []
        self.bodies: dict[int, Scope] = {}
        """The inline modules, by the position of their names."""
        self.files: list[tuple[int, str]] = []
        """Each `mod name;`, with the position of the name."""
        self.macros: list[tuple[str, Scope]] = []
        """Each macro's definition, whose names resolve where the macro is used."""
        self.imports_in_macros: set[int] = set()
        self._scopes = {-1: self.top}
        self._starts: list[int] = []

    @cached_property
    def is_program(self) -> bool:
        """Whether it has a `main` and imports of its own, and so claims to be whole."""
        has_main = "main" in self.text and _MAIN.search(self.text) is not None
        return has_main and any(each.form != "path" for each in self.mentions)

    def values(self) -> list[str]:
        """The names of its functions, constants and macros."""
        return _VALUE.findall(self.code)

    def exports(self) -> list[str]:
        return _EXPORT.findall(self.code)

    def members_of(self, mention: Mention) -> tuple[str, ...]:
        """The segments that follow a root: `b` and `c` in `use a::{b, c}`."""
        if mention.members is not None:
            return mention.members
        # The text has those in serde's strings.
        match = _NEXT_SEGMENT.match(self.code, mention.at) or _NEXT_SEGMENT.match(
            self.text, mention.at
        )
        return (match[1],) if match else ()

    def holds_items(self, call: MacroCall) -> bool:
        """`cfg_rt! { pub fn spawn() { .. } }` takes ordinary code, and passes it on as it is."""
        return _ITEM_WITH_BODY.search(self.code, call.start, call.end) is not None

    @cached_property
    def imported_whole(self) -> set[str]:
        """The roots of imports such as `use helpers;`, which bind a name only in edition 2015."""
        uses = (each for each in self.mentions if each.form == "use")
        return {each.name for each in uses if not each.members or "self" in each.members}

    def compiled_mentions(self) -> list[Mention]:
        """In order, and without those under a `cfg` that is false everywhere."""
        code, mentions, end = self.code, sorted(self.mentions), 0
        kept: list[Mention] = []
        while attribute := _FALSE_CFG.search(code, end):
            kept += mentions[
                bisect_left(mentions, (end,)) : bisect_left(mentions, (attribute.end(),))
            ]
            end = end_of_item(code, attribute.end())
        return kept + mentions[bisect_left(mentions, (end,)) :] if end else mentions

    def scope(self, start: int, module: str | None = None) -> Scope:
        """It runs to the end of the text until it is closed."""
        if start not in self._scopes:
            self._scopes[start] = Scope(self, start, len(self.text), module)
        return self._scopes[start]

    def scopes(self) -> list[Scope]:
        return list(self._scopes.values())

    def scopes_between(self, start: int, end: int) -> list[Scope]:
        starts = self._starts or self._nest()
        inside = starts[bisect_right(starts, start) : bisect_left(starts, end)]
        return [self._scopes[each] for each in inside]

    def scope_at(self, at: int) -> Scope:
        if len(self._scopes) == 1:
            return self.top
        starts = self._starts or self._nest()
        scope = self._scopes[starts[bisect_right(starts, at) - 1]]
        while scope.end <= at and scope.parent:
            scope = scope.parent
        return scope

    def is_in_template(self, at: int) -> bool:
        scope: Scope | None = self.scope_at(at) if self.macros else None
        while scope and not scope.is_template:
            scope = scope.parent
        return scope is not None

    def _nest(self) -> list[int]:
        self._starts = sorted(self._scopes)
        outer = self.top
        for start in self._starts[1:]:
            while outer.end <= start and outer.parent:
                outer = outer.parent
            inner = self._scopes[start]
            inner.parent, outer = outer, inner
        return self._starts


def end_of_item(code: str, start: int) -> int:
    depth, ends = 0, ";}," if _FIELD.match(code, start) else ";}"
    for mark in _ITEM_MARK.finditer(code, start):
        depth += (mark[0] in "([{") - (mark[0] in ")]}")
        if depth < 0 or (depth == 0 and mark[0] in ends):
            return mark.start()
    return len(code)
