"""Outlines a file in one pass over its text.

Models write code that does not parse, and a macro's arguments are never parsed. So the walker reads
tokens: a pattern finds each place that says something of names, and a scope lies between two
brackets. A syntax tree settles what tokens leave open, such as whether braces are a block or a `::`
starts a path. Most replies leave nothing open, and are never parsed.
"""

import re
from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING, Literal

from guardrail import _limits
from guardrail._errors import LimitExceeded
from guardrail._lazy_regex import lazy_regex
from guardrail.files import blanked
from guardrail.languages.rust.names import _knowledge
from guardrail.languages.rust.names._outline import Binding, MacroCall, Mention, Outline, Scope
from guardrail.languages.rust.names._use_trees import read_extern, read_use

if TYPE_CHECKING:
    from tree_sitter import Node

    from guardrail.languages._trees import Tree

_NAME = r"(?:r\#)?(?P<%s>[^\W\d]\w*+)"
_SEGMENTS = r"(?:\s*+::\s*+(?:r\#)?[^\W\d]\w*+)*+"
# The next place that says something of names. Its last group is its kind.
_SITES = rf"""(?> (?:'\w*+ | (?:[$\#]|::\s*+)?\w++{_SEGMENTS} | ::? | .) [^\w:$\#']*+ )*?
    (?![A-Z]\w*+(?!\s*+!)) (?P<start>) (?:
        use\b\s*+ (?=[\w{{:$*]) (?P<use>)
      | extern\s++crate\s++ (?:r\#)?(?P<crate>[\w-]++) (?:\s++as\s++{_NAME % "alias"})? (?P<extern>)
      | mod\s++ (?:{_NAME % "module"}|\$\w++) \s*+ (?P<mod>[{{;])
      | (?:struct|enum|union|trait|type)\s++ (?=[^A-Z]|\w++\s*+<) {_NAME % "type"}
      | fn\s++[\w$\#]++ %s (?P<fn>)
      | impl (?=\s*+<) (?P<impl>)
      | macro_rules\s*+!\s*+ (?:r\#)?(?P<defined>[\w$]++) \s*+ (?P<macro_rules>[(\[{{])
      | \#!?\s*+\[ (?![\w\s,()]*+\]) (?P<attribute>)
      | (?P<list>serde(?:_as)?|rename\w*+|allow|warn|deny|forbid|expect) \s*+\(
      | ::\s*+ {_NAME % "global"} (?=\s*+::\s*+\w)
      | {_NAME % "path"} (?=\s*+ (?:::(?!\s*+<) | !\s*+[(\[{{] | =\s*+"))
      | \Z
    )"""
_SITE_IN_MACRO = lazy_regex(_SITES % "", re.VERBOSE | re.DOTALL)
# Elsewhere a function's body is known by its head, so only its type parameters matter.
_SITE = lazy_regex(_SITES % r"(?=\s*+<)", re.VERBOSE | re.DOTALL)
_REST_OF_PATH = lazy_regex(
    rf"""({_SEGMENTS})
    (?:\s*+ (?:(?P<macro>!\s*+[(\[{{]) | =\s*+(?P<string>"\s*+") | (?P<more>::)(?!\s*+<)))?""",
    re.VERBOSE,
)
_PUBLIC = lazy_regex(r"\bpub\s*+(?:\([^()]*+\)\s*+)?")
_LAST_TOKEN_REVERSED = lazy_regex(r"\s*+(\w++|[*+?]\s*+\)|\]\s*+>|\S)?")
# As in `$($segment)::*::f`, `[<pasted $name>]::f` and `$(a)::f`.
_PATH_ENDS = (")*", ")+", ")?", ">]", ")")
_EXPRESSIONS = lazy_regex(r"[(\[][^{};#]{0,400}+(?<=[\s)\],?])[;}]")
_ONE_LINE = lazy_regex(r"[^;\n]{0,400}+;")
_USE_TREE = lazy_regex(r"(?:r#)?[\w-]*+\s*+(?:::|;|as\b|[{*$])")
_PARAMETER = lazy_regex(r"[<,]\s*+(?:r#)?([a-z_]\w*+)(?=\s*+(?:[,>=]|:(?!:)))|->|[<>{;]")
_PATH_IN_STRING = lazy_regex(r'(?<![\w:>])(::)?(?:r#)?([a-z_]\w*+)\s*+(::(?!<)|"#*+$)')
_SERDE_MODULES = frozenset({"with", "crate"})
_SERDE_PATHS = _SERDE_MODULES | {
    *("serialize_with", "deserialize_with", "default", "skip_serializing_if", "getter", "bound"),
    *("from", "try_from", "into", "remote", "as", "serialize_as", "deserialize_as"),
}
# Text in which every bracket is closed again, to a depth that is seldom passed.
_BALANCED = lazy_regex(
    reduce(lambda inner, _: rf"(?:[^()\[\]{{}}]++|[(\[{{]{inner}[)\]}}])*+", range(6), "")
)
_UP_TO_A_MARK = lazy_regex(r"[^()\[\]{};]*+")
_HEAD_OF_A_BLOCK = lazy_regex(
    r"\bfn\s++\w|(?:\belse|\bloop|=>)\s*+\Z|(?<=[;{}])\s*+(?:if|for|while)\s(?!.*\bmatch\b)"
)
_LOOK_BACK = 200


def outline_of(text: str) -> Outline:
    outline = Outline(text)
    if past_limit := _limits.excess_nesting(outline.code):
        outline = Outline(_shallow(outline))
    try:
        _Walker(outline).walk()
    except LimitExceeded as error:
        outline, past_limit = Outline(""), str(error)
    outline.past_limit = past_limit
    return outline


@dataclass(slots=True)
class _Region:
    """A stretch that becomes a scope once something is bound in it."""

    start: int
    scope: Scope | None = None
    or_else: "_Region | None" = None
    """The one around it, for as long as nobody has asked whether its braces are a block."""


@dataclass(slots=True)
class _Bracket:
    """An open bracket. It inherits its first five fields from the one around it."""

    region: _Region
    context: Literal["code", "attribute", "serde", "inert"] = "code"
    has_blocks: bool = True
    """False among a macro's items, where braces more often group than enclose."""
    is_in_macro: bool = False
    is_in_template: bool = False
    holds_rules: bool = False
    is_body: bool = False
    call: MacroCall | None = None
    awaits_body: bool = False
    """A function's signature has begun."""
    generics: Scope | None = None

    @property
    def is_plain(self) -> bool:
        return self.context == "code" and not (self.is_in_macro or self.is_in_template)


class _Walker:
    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._code = outline.code
        self._outer: list[_Bracket] = []
        self._inner = _Bracket(_Region(-1, outline.top))
        self._tree: Tree | None = None

    def walk(self) -> None:
        done = 0
        site = self._next_site(0)
        while site.lastgroup != "start":
            done = self._advance(done, site.start("start"))
            if self._inner.context != "inert":
                done = self._read(site)
            site = self._next_site(max(done, site.end()))
        if self._outer or self._inner.generics:
            self._advance(done, len(self._code))
        while self._outer:
            self._close(len(self._code))

    def _advance(self, at: int, end: int) -> int:
        """Follows the brackets up to `end`. A pair with no site between them changes nothing."""
        code = self._code
        while True:
            awaits_end = self._inner.generics or self._inner.awaits_body
            passed = (_UP_TO_A_MARK if awaits_end else _BALANCED).match(code, at, end)
            if not passed or (at := passed.end()) >= end:
                return end
            if code[at] in "([{":
                self._open_bracket(at)
            elif code[at] == ";":
                self._end_item(at + 1)
            else:
                self._close(at + 1)
            at += 1

    def _next_site(self, position: int) -> re.Match[str]:
        """Paths in plain code are read on the way: no bracket can change what they mean."""
        code, is_plain = self._code, self._inner.is_plain
        while site := (_SITE if is_plain else _SITE_IN_MACRO).match(code, position):
            if not is_plain or site.lastgroup != "path" or site["path"] in _knowledge.KEYWORDS:
                return site
            rest = _rest_of_path(code, site.end())
            # `println!("{}", a::B);` holds only expressions.
            if rest["macro"] and not (
                site["path"] in _knowledge.PLAIN_MACROS and _EXPRESSIONS.match(code, rest.end() - 1)
            ):
                return site
            if rest[1] or rest["more"]:
                self._mention(site.start("path"), site["path"])
            position = rest.end()
        raise AssertionError("the end of the code is a site")

    def _read(self, site: re.Match[str]) -> int:
        """Records what a site says, and gives the position up to which the code has been read."""
        end = site.end()
        match site.lastgroup:
            case "path":
                return self._path(site)
            case "use":
                return self._use(site)
            case "global":
                return self._global_path(site)
            case "extern":
                read_extern(self._scope(), site["crate"], site["alias"], site.start("crate"))
            case "mod":
                self._module(site)
            case "macro_rules":
                self._macro_definition(site["defined"], end)
            case "attribute":
                self._open().context = "attribute"
            case "list":
                self._list(site["list"])
            case _:
                self._item(site)
        return end

    def _path(self, site: re.Match[str]) -> int:
        name, at, context = site["path"], site.start("path"), self._inner.context
        # `impl ::a::B` starts no path at `impl`, but `#[serde(as = "a::B")]` has a key.
        if name in _knowledge.KEYWORDS and context != "serde" and at == site.start("start"):
            return site.end()
        rest = _rest_of_path(self._code, site.end())
        # `#[rustfmt::skip]`
        is_tool = context != "code" and _knowledge.is_tool(name, self._outline.text)
        # Verus's macros take attributes as arguments: `m! { attr = verifier::rlimit(25) }`
        is_tool = is_tool or (name == "verifier" and "verus!" in self._outline.text)
        if (rest[1] or rest["more"]) and not is_tool:
            self._mention(at, name)
        return self._after_path(name, rest)

    def _global_path(self, site: re.Match[str]) -> int:
        """`::a::B` has a root, and `<T as Trait>::a::b` has none."""
        at = site.start("start")
        parent = self._parsed_around(at)
        if parent.start_byte == at if parent else self._before(at) not in _PATH_ENDS:
            self._mention(site.start("global"), site["global"], is_global=True)
        return self._after_path("", _rest_of_path(self._code, site.end()))

    def _after_path(self, first: str, rest: re.Match[str]) -> int:
        if rest["macro"]:
            self._macro_call(rest[1].rpartition(":")[2].strip() or first, rest.end())
        elif rest["string"] and self._inner.context == "serde" and first in _SERDE_PATHS:
            # `#[serde(with = "a", default = "b::f")]`
            start = self._outline.text.find('"', rest.start("string")) + 1
            for path in _PATH_IN_STRING.finditer(self._outline.text, start, rest.end()):
                if path[3] == "::" or (path.start() == start and first in _SERDE_MODULES):
                    self._mention(path.start(2), path[2], is_global=bool(path[1]))
        return rest.end()

    def _mention(self, at: int, name: str, *, is_global: bool = False) -> None:
        if not name.lstrip("_")[:1].isupper() and name not in ("crate", "self", "super"):
            self._outline.mentions.append(Mention(at, name, "path", is_global))

    def _use(self, site: re.Match[str]) -> int:
        item, start = self._item_start(site), site.end()
        if self._is_no_import(item, start) and not self._parsed_around(site.start("start")):
            return start
        if self._inner.is_in_macro:
            self._outline.imports_in_macros.add(start)
        is_public = item < site.start("start") or self._inner.is_in_template
        return read_use(self._scope(), start, is_public=is_public)

    def _is_no_import(self, item: int, start: int) -> bool:
        """Verus's `broadcast use` names lemmas, and "Now use this; or that" is a sentence."""
        code = self._code
        before = "" if item == 0 or code.startswith(";\n", item - 2) else self._before(item)
        is_prose = before.isalpha() and not _ONE_LINE.match(code, start)
        return before == "broadcast" or is_prose or not _USE_TREE.match(code, start)

    def _module(self, site: re.Match[str]) -> None:
        name, at = site["module"], site.start("module")
        if name:
            self._bind(site, name, "module", at)
        if site["mod"] == "{":
            self._outline.bodies[at] = self._open_scope(site.start("mod"), name or "$")
        elif name:
            self._outline.files.append((at, name))

    def _item(self, site: re.Match[str]) -> None:
        """Only lower-case types could be taken for crates: `struct rgb;` and `fn f<t>()`."""
        inner, end = self._inner, site.end()
        if site.lastgroup == "type" and not site["type"][0].isupper():
            self._bind(site, site["type"], "type", site.start("type"))
        inner.awaits_body |= site.lastgroup == "fn"
        if (parameters := _type_parameters(self._code, end)) and not inner.generics:
            inner.generics = self._outline.scope(end)
            inner.generics.names = {name: [Binding("type", False, end)] for name in parameters}

    def _list(self, name: str) -> None:
        """`allow(clippy::all)` and `serde(rename(serialize = "a::b"))` hold no paths."""
        outer = self._inner.context
        bracket = self._open()
        if outer != "code" and name.startswith("serde"):
            bracket.context = "serde"
        elif outer == "serde" or (outer == "attribute" and not name.startswith("rename")):
            bracket.context = "inert"

    def _macro_call(self, name: str, start: int) -> None:
        scope, is_quoting = self._region().scope, _knowledge.is_quoting(name)
        is_among_items = scope and (scope.module is not None or scope.is_template)
        bracket = self._open()
        bracket.is_in_macro = True
        # What `cfg_if! { if #[cfg(unix)] { use a::b; } }` imports is seen outside the braces.
        bracket.has_blocks = name == "verus" or not (is_among_items or name in _knowledge.CHOOSERS)
        bracket.context = "inert" if is_quoting else "code"
        if not (is_quoting or name in _knowledge.PLAIN_MACROS):
            bracket.call = MacroCall(name, start, start)

    def _macro_definition(self, name: str, start: int) -> None:
        body = self._open_scope(start - 1, None)
        body.is_template = self._inner.holds_rules = self._inner.is_in_template = True
        self._inner.has_blocks = False
        self._outline.macros.append((name, body))

    def _bind(
        self, site: re.Match[str], name: str, kind: Literal["module", "type"], at: int
    ) -> None:
        is_public = self._item_start(site) < site.start("start") or self._inner.is_in_template
        self._scope().bind(name, Binding(kind, is_public, at))

    def _scope(self) -> Scope:
        """Where a name that is bound here belongs."""
        region = self._region()
        region.scope = region.scope or self._outline.scope(region.start)
        return region.scope

    def _region(self) -> _Region:
        """What stands in the braces of an `impl` or a `match` belongs to the region around them."""
        region = self._inner.region
        while region.or_else and not self._is_block(region.start):
            region = region.or_else
        region.or_else, self._inner.region = None, region
        return region

    def _open(self) -> _Bracket:
        outer = self._inner
        self._outer.append(outer)
        self._inner = _Bracket(
            outer.region, outer.context, outer.has_blocks, outer.is_in_macro, outer.is_in_template
        )
        return self._inner

    def _open_scope(self, at: int, module: str | None) -> Scope:
        scope = self._outline.scope(at, module)
        self._open().region = _Region(at, scope)
        return scope

    def _open_bracket(self, at: int) -> None:
        outer, bracket = self._inner, self._open()
        bracket.is_body = self._code[at] == "{"
        if outer.holds_rules:
            # In `(pattern) => { template }`, only the template is code.
            bracket.context = outer.context if self._before(at) == ">" else "inert"
        elif bracket.is_body and outer.is_plain:
            bracket.region = _Region(at, or_else=outer.region)
        elif bracket.is_body and (
            outer.has_blocks or outer.awaits_body or self._before(at) in ("=", "{")
        ):
            bracket.region, bracket.has_blocks = _Region(at), True

    def _is_block(self, at: int) -> bool:
        code, reach = self._code, max(at - _LOOK_BACK, 0)
        head = max(reach, *(code.rfind(mark, reach, at) + 1 for mark in ";{}"))
        if _HEAD_OF_A_BLOCK.search(code, head, at):
            return True
        parent = self._parsed_around(at)
        return parent is None or parent.type == "block"

    def _parsed_around(self, at: int) -> "Node | None":
        """The node that holds this token, unless that is an error or a macro's arguments."""
        if self._tree is None:
            from guardrail.languages.rust._parser import parse

            # One byte for each character makes the tree's positions those of the text.
            self._tree = parse(self._code.encode("ascii", "replace").decode())
        node = self._tree.parent(self._tree.node_at(at))
        return node if node and not (node.has_error or node.type.startswith("token_")) else None

    def _close(self, end: int) -> None:
        if not self._outer:
            return
        bracket, self._inner = self._inner, self._outer.pop()
        if bracket.generics:
            bracket.generics.end = end
        if bracket.region.scope and bracket.region.start > self._inner.region.start:
            bracket.region.scope.end = end
        if bracket.is_body:
            self._end_item(end)
        if bracket.call:
            self._scope().calls.append(bracket.call._replace(end=end))

    def _end_item(self, end: int) -> None:
        inner = self._inner
        if inner.generics:
            inner.generics.end = end
        inner.generics, inner.awaits_body = None, False

    def _item_start(self, site: re.Match[str]) -> int:
        """Where an item begins: at its `pub(crate)`, if it has one."""
        at = site.start("start")
        start = self._code.rfind("pub", max(at - _LOOK_BACK, 0), at)
        return start if start >= 0 and _PUBLIC.fullmatch(self._code, start, at) else at

    def _before(self, at: int) -> str:
        """The token that ends before this position."""
        match = _LAST_TOKEN_REVERSED.match(self._code[max(at - _LOOK_BACK, 0) : at][::-1])
        return "".join(match[1][::-1].split()) if match and match[1] else ""


def _rest_of_path(code: str, position: int) -> re.Match[str]:
    rest = _REST_OF_PATH.match(code, position)
    assert rest, "it may be empty"
    return rest


def _type_parameters(code: str, position: int) -> list[str]:
    """The lower-case ones of the list that starts here, if one does."""
    names: list[str] = []
    if not code[position : position + 40].lstrip().startswith("<"):
        return names
    depth = 0
    for match in _PARAMETER.finditer(code, position, position + 1000):
        depth += {"<": 1, ">": -1}.get(match[0][0], 0)
        if depth <= 0 or match[0] in "{;":
            break
        if match[1] and depth == 1:
            names.append(match[1])
    return names


def _shallow(outline: Outline) -> str:
    """Its text, with blanks for what stands too deep in brackets."""
    pieces: list[str] = []
    depth = kept = 0
    for bracket in re.finditer(r"[(\[{]|([)\]}])", outline.code):
        depth += -1 if bracket[1] else 1
        if depth == _limits.NESTING + (not bracket[1]):
            at = bracket.end() if bracket[1] else bracket.start()
            text, kept = outline.text[kept:at], at
            pieces.append(blanked(text) if bracket[1] else text)
    return "".join(pieces) + (outline.text[kept:] if depth <= _limits.NESTING else "")
