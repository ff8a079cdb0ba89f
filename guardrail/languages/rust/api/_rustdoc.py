"""Makes an index of rustdoc's JSON, following re-exports into the crates that they come from.

An item's key is the path of its definition, `regex::regex::string::Regex`, on which all crates
agree. For the standard library it is the page of the documentation.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from guardrail.gates import Undecided
from guardrail.languages.rust.api._index import Item, first_sentence, narrowing
from guardrail.languages.rust.api._signatures import (
    Tree,
    declaration,
    impl_header,
    macro_use,
    tagged,
    type_text,
)
from guardrail.languages.rust.api._std import STD_ROOTS, page_of

FORMATS = (57,)
_KINDS = {
    **dict.fromkeys(("type_alias", "assoc_type"), "type"),
    **dict.fromkeys(("proc_macro", "proc_derive", "proc_attribute"), "macro"),
    "assoc_const": "constant",
    "struct_field": "field",
}
_WITH_ENTRIES = ("module", "struct", "enum", "union", "trait", "type_alias")
_ALIAS = re.compile(r'#\[doc\(alias = "(\w+)"')
# CfgTrace([Any([NameValue { name: "feature", value: Some("net"), span: src/lib.rs:3:7: 3:11 (#0) }
_CONDITION = re.compile(r'(\w*)\(|\)|name: "(\w+)", value: (?:Some\("([^"]*)"\)|None)')


@dataclass(frozen=True)
class Document:
    """What rustdoc wrote of one crate."""

    json: Tree
    features: frozenset[str]
    """Those that were on."""

    def __post_init__(self) -> None:
        if (found := self.json.get("format_version")) not in FORMATS:
            raise Undecided(f"this rustdoc writes format {found}, which Guardrail cannot read")

    def item(self, number: int | None) -> Tree | None:
        item: Tree | None = self.json["index"].get(str(number))
        return item

    def items(self, numbers: Iterable[int | None]) -> Iterator[Tree]:
        return filter(None, map(self.item, numbers))

    def key_of(self, number: int | None) -> str:
        if not (known := self.json["paths"].get(str(number))):
            return ""
        path = known["path"]
        return page_of(path, known["kind"]) if path[0] in STD_ROOTS else "::".join(path)

    @cached_property
    def by_path(self) -> dict[tuple[str, ...], Tree]:
        """The crate's own items, by their kind and the path of their definition."""
        return {
            (known["kind"], *known["path"]): item
            for number, known in self.json["paths"].items()
            if not known["crate_id"] and (item := self.item(number))
        }


class _Placed(NamedTuple):
    document: Document
    item: Tree


def read_index(
    root: Document, document_of: Callable[[str], Document | None], features: Iterable[str]
) -> tuple[Item, dict[str, list[Item]]]:
    """The root and the entries of each key. `features` are all that the crate offers."""
    reader = _Reader(document_of, frozenset(features))
    top = reader.described(_Placed(root, root.json["index"][str(root.json["root"])]))
    scopes: dict[str, list[Item]] = {}
    while reader.pending:
        key, placed = reader.pending.popitem()
        if key not in scopes:
            scopes[key] = list(dict.fromkeys(reader.entries(placed)))
    return top, scopes


class _Reader:
    def __init__(
        self, document_of: Callable[[str], Document | None], features: frozenset[str]
    ) -> None:
        self._document_of = document_of
        self._features = features
        self.pending: dict[str, _Placed] = {}

    def described(self, placed: _Placed) -> Item:
        document, item = placed
        name, (kind, body) = item["name"], tagged(item["inner"])
        key = ""
        if kind in _WITH_ENTRIES:
            key = document.key_of(item["id"]) or f"{document.json['root']} {item['id']} {name}"
            self.pending[key] = placed
        signature = declaration(name, kind, body)
        if kind == "variant":
            signature += _payload(document, body["kind"])
        elif kind == "function" and [name for name, _ in body["sig"]["inputs"][:1]] == ["self"]:
            kind = "method"
        described = Item(name, _KINDS.get(kind, kind), signature, key, _doc(item))
        return self._marked(described, placed)

    def entries(self, placed: _Placed, globbed: tuple[Tree, ...] = ()) -> Iterator[Item]:
        document, item = placed
        kind, body = tagged(item["inner"])
        if kind == "module":
            yield from self._in_module(placed, (*globbed, item))
            return
        shape, fields = tagged(body.get("kind", "none"))
        own = body.get("items") or body.get("variants") or body.get("fields") or ()
        for member in document.items(fields["fields"] if shape == "plain" else own):
            yield self.described(_Placed(document, member))
        for bound in filter(None, (each.get("trait_bound") for each in body.get("bounds", ()))):
            yield Item("", "impl", scope=self._link(document, bound["trait"]["id"]))
        if kind == "type_alias":
            yield Item("", "inherits", scope=self._type_link(document, body["type"]))
        for block in document.items(body.get("impls", ())):
            for entry in self._in_impl(document, block["inner"]["impl"], item["id"]):
                yield self._marked(entry, _Placed(document, block))

    def _in_module(self, placed: _Placed, globbed: tuple[Tree, ...]) -> Iterator[Item]:
        document, module = placed
        named: list[Item] = []
        from_globs: list[Item] = []
        for item in document.items(module["inner"]["module"]["items"]):
            kind, body = tagged(item["inner"])
            child = _Placed(document, item)
            # `pub mod __private` is for the crate's own macros, and can lead to many other crates.
            if (item["name"] or (kind == "use" and body["name"]) or "_").startswith("_"):
                continue
            if kind == "use":
                entries = (self._marked(e, child) for e in self._imported(child, globbed))
                (from_globs if body["is_glob"] else named).extend(entries)
            elif kind != "extern_crate":
                named.append(self.described(child))
            elif other := self._document_of(body["rename"] or body["name"]):
                root = self.described(_Placed(other, other.json["index"][str(other.json["root"])]))
                named.append(self._marked(root._replace(name=item["name"]), child))
        taken = {(each.name, each.kind) for each in named}
        yield from named
        yield from (each for each in from_globs if (each.name, each.kind) not in taken)

    def _imported(self, placed: _Placed, globbed: tuple[Tree, ...]) -> Iterator[Item]:
        document, use = placed[0], placed[1]["inner"]["use"]
        target = self._definition(document, use["id"])
        if target and not use["is_glob"]:
            yield self.described(target)._replace(name=use["name"])
        elif target and not any(target.item is each for each in globbed):
            entries = self.entries(target, globbed)
            is_module = "module" in target.item["inner"]
            for each in (each for each in entries if is_module or each.kind == "variant"):
                # The items of a hidden module are public where they are re-exported.
                yield each._replace(features=self._marked(each, target).features)
        elif not use["is_glob"]:
            kind = document.json["paths"].get(str(use["id"]), {}).get("kind", "item")
            name, is_macro = use["name"], _KINDS.get(kind, kind) == "macro"
            signature = macro_use(name, kind) if is_macro else f"pub use {use['source']}"
            key = document.key_of(use["id"]) if kind in _WITH_ENTRIES else ""
            yield Item(name, _KINDS.get(kind, kind), signature, key)

    def _in_impl(self, document: Document, block: Tree, owner: int) -> Iterator[Item]:
        if block["is_synthetic"] or block["is_negative"]:
            return
        parameters = [each["name"] for each in block["generics"]["params"]]
        only_for = "" if block["blanket_impl"] else narrowing(type_text(block["for"]), parameters)
        members = list(document.items(block["items"]))
        if not (trait := block["trait"]):
            for member in members:
                yield self.described(_Placed(document, member))._replace(only_for=only_for)
            return
        name = trait["path"].rpartition("::")[2]
        # `impl From<Match> for &str` is listed under `Match`, and gives it nothing.
        is_for_owner = block["for"].get("resolved_path", {}).get("id") == owner
        key = self._link(document, trait["id"]) if is_for_owner else ""
        header = "" if block["blanket_impl"] else impl_header(block)
        yield Item(name, "impl", header, key, only_for=only_for)
        for member in members if name == "Deref" and is_for_owner else ():
            if target := member["inner"].get("assoc_type"):
                yield Item(name, "inherits", scope=self._type_link(document, target["type"]))

    def _definition(self, document: Document, number: int | None) -> _Placed | None:
        item = document.item(number)
        if item and not item["crate_id"]:
            return _Placed(document, item)
        known = document.json["paths"].get(str(number))
        if not known or known["kind"].startswith("proc_") or known["path"][0] in STD_ROOTS:
            return None
        other = self._document_of(known["path"][0])
        item = other.by_path.get((known["kind"], *known["path"])) if other else None
        return _Placed(other, item) if other and item else None

    def _link(self, document: Document, number: int) -> str:
        """No crate is documented for a link alone: `impl Serialize` would bring in serde."""
        key, item = document.key_of(number), document.item(number)
        if key and item and not item["crate_id"]:
            self.pending[key] = _Placed(document, item)
        return key

    def _type_link(self, document: Document, tree: Tree) -> str:
        kind, body = tagged(tree)
        if kind == "resolved_path":
            target = self._definition(document, body["id"])
            return self.described(target).scope if target else document.key_of(body["id"])
        is_primitive = kind in ("primitive", "slice", "array")
        name = body if kind == "primitive" else kind
        return page_of(["std", name], "primitive") if is_primitive else ""

    def _marked(self, entry: Item, placed: _Placed) -> Item:
        """With what the attributes of the item say, or those of its `impl` or its `use`."""
        document, item = placed
        if not item["attrs"] and not item["deprecation"]:
            return entry
        texts = [each.get("other", "") for each in item["attrs"] if isinstance(each, dict)]
        needed = (
            feature
            for text in texts
            if "CfgTrace" in text
            for feature in _needed(_CONDITION.finditer(text), document.features) or ()
            if feature in self._features
        )
        return entry._replace(
            deprecated=_deprecation(item) if entry.deprecated is None else entry.deprecated,
            features=tuple(dict.fromkeys([*needed, *entry.features])),
            hidden=entry.hidden or "#[doc(hidden)]" in texts,
            aliases=(*entry.aliases, *_ALIAS.findall("".join(texts))),
        )


def _needed(
    tokens: Iterator[re.Match[str]], enabled: frozenset[str], operator: str = "All"
) -> list[str] | None:
    """The features by which a `cfg` holds, up to its closing bracket. None if it does not."""
    parts: list[list[str] | None] = []
    for token in tokens:
        opened, name, value = token.groups()
        if token[0] == ")":
            break
        if opened is not None:
            inner = _needed(tokens, enabled, opened)
            # The other brackets are those of a span, `(#0)`.
            parts += [inner] if opened else []
        elif name == "feature":
            parts.append([value] if value in enabled else None)
        else:
            parts.append(None if name in ("test", "docsrs", "doc") else [])
    holding = [part for part in parts if part is not None]
    if operator == "Any":
        return min(holding, key=len, default=None)
    if operator == "Not":
        return []
    return [name for part in holding for name in part] if holding == parts else None


def _doc(item: Tree) -> str:
    return first_sentence(item["docs"] or "")


def _deprecation(item: Tree) -> str | None:
    if not (mark := item["deprecation"]):
        return None
    parts = (mark["since"] and f"since {mark['since']}", " ".join((mark["note"] or "").split()))
    return ": ".join(filter(None, parts))[:400] or "deprecated"


def _payload(document: Document, shape: Any) -> str:
    kind, body = tagged(shape)
    if kind == "tuple":
        types = (type_text(each["inner"]["struct_field"]) for each in document.items(body))
        return f"({', '.join(types)})"
    fields = document.items(body["fields"]) if kind == "struct" else ()
    text = ", ".join(declaration(each["name"], *tagged(each["inner"])) for each in fields)
    return f" {{ {text} }}" if text else ""
