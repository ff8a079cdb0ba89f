"""The items of a Verus program, each with its place, and the contracts of its functions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from guardrail.languages.rust.verus._terms import Names, Term, parts_of, term_of
from guardrail.languages.rust.verus._tokens import (
    CLAUSES,
    Node,
    Nodes,
    angle_end,
    attribute_end,
    body_of,
    index_of,
    nodes_in,
    quoted,
    spelling,
    split,
    word_at,
    words_in,
)

_CONTAINERS = ("mod", "impl", "trait")
_TYPES = ("struct", "enum", "union")
_KINDS = frozenset({"fn", "const", "static", "type", "use", "global", *_CONTAINERS, *_TYPES})
_MODIFIERS = frozenset(
    {"pub", "open", "closed", "broadcast", "uninterp", "spec", "proof", "exec", "axiom", "tracked"}
    | {"ghost", "unsafe", "async", "default", "extern"}
)
_PLACEHOLDER = re.compile(r"\b(?:todo|fixme|your code|fill in|implement)\b|\.\.\.|…|\?\?\?", re.I)


class Clause(NamedTuple):
    term: Term
    text: str


@dataclass(frozen=True, eq=False)
class Item:
    text: str
    """The whole of the code that it stands in."""
    nodes: Nodes
    """All of it, but for the members of a module, a trait or an `impl`."""
    kind: str
    """Its keyword. That of a macro's call is `!`, and that of an inner attribute `#`."""
    name: str
    attributes: tuple[Nodes, ...]
    modifiers: frozenset[str]
    rest: Nodes
    """From its keyword on."""
    end: int
    parent: "Item | None" = None
    in_macro: bool = False
    """Whether it is inside `verus!`."""

    @cached_property
    def key(self) -> tuple[str, ...]:
        return (*(self.parent.key if self.parent else ()), f"{self.kind} {self.name}")

    @property
    def start(self) -> int:
        return (self.rest or self.nodes)[0].start

    @property
    def source(self) -> str:
        return self.text[self.nodes[0].start : self.end]

    @property
    def owner(self) -> "Item | None":
        """The trait or `impl` of which it is a member."""
        return self.parent if self.parent and self.parent.kind != "mod" else None

    @cached_property
    def imports(self) -> dict[str, tuple[str, ...]]:
        """The path behind each name that a `use` brings in."""
        is_import = self.kind == "use" and "broadcast" not in self.modifiers
        return dict(_imports(self.rest[1:], ())) if is_import else {}

    @cached_property
    def words(self) -> set[str]:
        return words_in(self.nodes)

    @cached_property
    def marks(self) -> set[str]:
        """The words of its attributes, and of those of all that encloses it."""
        return set(self.parent.marks if self.parent else ()).union(*map(words_in, self.attributes))

    @property
    def is_verified(self) -> bool:
        return self.in_macro or not self.marks.isdisjoint(("verus_spec", "verus_verify"))

    @property
    def mode(self) -> str:
        return min(self.modifiers & {"spec", "proof", "axiom"}, default="exec")

    @cached_property
    def body(self) -> Node | None:
        last = self.rest[-1] if self.kind == "fn" else None
        return last if last and last.text == "{" else None

    @cached_property
    def has_hole(self) -> bool:
        """Whether some or all of its body is left for the reply to write."""
        if self.body is None or not self.body.inside:
            return True
        if "!" in self.words and not self.words.isdisjoint(("todo", "unimplemented")):
            return True
        source = self.text[self.body.start : self.body.end]
        notes = [each for each in re.findall(r"//.*|/\*.*", source) if _PLACEHOLDER.search(each)]
        is_for_code = any(not re.search("proof|invariant|assert|lemma", n, re.I) for n in notes)
        return is_for_code or not self.words.isdisjoint(("...", "…")) or "???" in source

    @cached_property
    def _header(self) -> Nodes:
        return self.rest[2 : -1 if self.rest[-1].text in ("{", ";") else None]

    @cached_property
    def _specification(self) -> Nodes:
        """The inside of `#[verus_spec(r => ensures r > 0)]`."""
        found = (each for each in self.attributes if word_at(each, 0) == "verus_spec")
        return next((each[-1].inside for each in found), ())

    @cached_property
    def _signature(self) -> tuple[list[str], dict[str, str]]:
        header = self._header[: index_of(self._header, {*CLAUSES, "by"})]
        at = index_of(header, ("(",), angle_end(header, 0) if word_at(header, 0) == "<" else 0)
        parts, names = [spelling(header[:at])], {}
        parameters = split(header[at].inside, (",",), types=True) if header[at:] else []
        for number, parameter in enumerate(parameters):
            colon = index_of(parameter, (":",))
            if colon < len(parameter) and parameter[colon - 1].text.isidentifier():
                names[parameter[colon - 1].text] = f"${number}"
                parameter = [
                    *(n for n in parameter[: colon - 1] if n.text != "mut"),
                    *parameter[colon:],
                ]
            parts.append(spelling(parameter))
        result = list(header[at + 2 :] if word_at(header, at + 1) == "->" else header[at + 1 :])
        if result and (colon := index_of(result[0].inside, (":",))) < len(result[0].inside):
            names[result[0].inside[colon - 1].text] = "$result"
            result[:1] = result[0].inside[colon + 1 :]
        if word_at(self._specification, 1) == "=>":
            names[self._specification[0].text] = "$result"
        return [*parts, spelling(result)], names

    @property
    def signature(self) -> list[str]:
        """Its generics, its parameters' types and its result."""
        return self._signature[0]

    @property
    def names(self) -> Names:
        """What stands for its parameters and its result in its contract."""
        return self._signature[1]

    @property
    def parameters(self) -> Names:
        return {name: stand_in for name, stand_in in self.names.items() if stand_in != "$result"}

    @cached_property
    def contract(self) -> dict[str, list[Clause]]:
        """Under each keyword, the conditions that its commas and `&&` divide."""
        clauses: dict[str, list[Clause]] = {}
        for nodes in (self._header, self._specification) if self.kind == "fn" else ():
            starts = [at for at, node in enumerate(nodes) if _starts_clause(nodes, at)]
            for start, end in pairwise([*starts, len(nodes)]):
                word, parts = nodes[start].text, split(nodes[start + 1 : end], (",",))
                clauses.setdefault(word, []).extend(
                    Clause(term, quoted(self.text, part))
                    for part in parts or [()] * (word == "no_unwind")
                    for term in parts_of(term_of(part, self.names), "&&")
                )
        return clauses

    def terms(self, keyword: str) -> set[Term]:
        return {clause.term for clause in self.contract.get(keyword, ())}


def _imports(nodes: Nodes, prefix: tuple[str, ...]) -> Iterator[tuple[str, tuple[str, ...]]]:
    for tree in split(nodes, (",", ";")):
        words = (node.text for node in tree[: index_of(tree, ("as", "{"))])
        path = (*prefix, *(word for word in words if word not in ("::", "self")))
        if tree[-1].text == "{":
            yield from _imports(tree[-1].inside, path)
        elif path:
            yield tree[-1].text if word_at(tree, len(tree) - 2) == "as" else path[-1], path


def _starts_clause(nodes: Nodes, at: int) -> bool:
    """Not so in `requires self.invariant()`."""
    return nodes[at].text in CLAUSES - {"invariant"} and word_at(nodes, at - 1) not in (".", "::")


def items_in(text: str, *, in_macro: bool = False) -> list[Item]:
    """Every token belongs to one of them."""
    return list(_items(text, nodes_in(text), None, in_macro))


def _items(text: str, nodes: Nodes, parent: Item | None, in_macro: bool) -> Iterator[Item]:
    at = 0
    while at < len(nodes):
        item = replace(_item_at(text, nodes, at), parent=parent, in_macro=in_macro)
        at += len(item.nodes)
        last = item.nodes[-1]
        if item.kind == "!" and item.name.split()[0] == "verus":
            if item.attributes:
                yield replace(item, kind="#", name="verus!", nodes=item.nodes[:-1], rest=())
            yield from _items(text, last.inside, parent, True)
        elif item.kind in _CONTAINERS and last.text == "{":
            yield (item := replace(item, nodes=item.nodes[:-1], rest=item.rest[:-1]))
            yield from _items(text, last.inside, item, in_macro)
        elif item.kind or item.attributes or last.text != ";" or len(item.nodes) > 1:
            yield item


def _item_at(text: str, nodes: Nodes, start: int) -> Item:
    at, attributes, modifiers = start, [], set()
    while end := attribute_end(nodes, at):
        attributes.append(nodes[end - 1].inside)
        if word_at(nodes, at + 1) == "!":
            return Item(
                text,
                nodes[start:end],
                "#",
                "#![…]",
                (*attributes,),
                frozenset(),
                (),
                nodes[end - 1].end,
            )
        at = end
    while _is_modifier(nodes, at):
        modifiers.add(nodes[at].text)
        at += 1
    kind, name, end = _extent(nodes, at)
    whole, rest = nodes[start : end + 1], nodes[at : end + 1]
    return Item(
        text, whole, kind, name, tuple(attributes), frozenset(modifiers), rest, whole[-1].end
    )


def _is_modifier(nodes: Nodes, at: int) -> bool:
    """As are the brackets of `pub(crate)` and `spec(checked)`, and the string of `extern "C"`."""
    word, before = word_at(nodes, at), word_at(nodes, at - 1)
    is_const_fn = word == "const" and word_at(nodes, at + 1) in {"fn", *_MODIFIERS}
    return word in _MODIFIERS or is_const_fn or (word[:1] in ("(", '"') and before in _MODIFIERS)


def _extent(nodes: Nodes, at: int) -> tuple[str, str, int]:
    """The kind, the name and the last node of the item whose keyword is here."""
    kind, name = word_at(nodes, at), word_at(nodes, at + 1)
    end = index_of(nodes, ("{", ";"), at)
    if kind == "fn":
        end = body_of(nodes, at)
        # A specification may be given as headers alone.
        following = index_of(nodes[: end + 1], ("fn",), at + 1)
        if following < end and word_at(nodes, following + 1).isidentifier():
            end = following - 1
            while _is_modifier(nodes, end):
                end -= 1
    elif kind == "impl":
        generics = angle_end(nodes, at + 1) if name == "<" else at + 1
        name = spelling(nodes[generics : min(end, index_of(nodes, ("where",), at))])
    elif kind == "use" or (kind in _KINDS and index_of(nodes[:end], ("=",), at) < end):
        end = end if kind in (*_CONTAINERS, *_TYPES) else index_of(nodes, (";",), at)
        name = spelling(nodes[at + 1 : end]) if kind in ("use", "global") else name
    elif kind == "assume_specification":
        path = index_of(nodes, ("[",), at)
        name, end = spelling(nodes[path : path + 1]), index_of(nodes, (";",), at)
    elif kind == "macro_rules":
        name, end = word_at(nodes, at + 2), at + 3
    elif kind not in _KINDS:
        bang = index_of(nodes[:end], ("!",), at)
        is_path = all(each.text == "::" or each.text.isidentifier() for each in nodes[at:bang])
        if is_path and at < bang < min(end, len(nodes) - 1):
            subject = word_at(nodes[bang + 1].inside, 0)
            return "!", f"{nodes[bang - 1].text} {subject}", bang + 1
        return "", spelling(nodes[at : at + 3]), end
    return kind, word_at(nodes, at + 2) if name == "mut" else name, end
