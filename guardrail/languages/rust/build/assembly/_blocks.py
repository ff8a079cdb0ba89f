"""What one block of Rust is: a program, items or statements, and what it defines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

from tree_sitter import Node

from guardrail._artifacts import Artifact
from guardrail.languages._trees import text_of
from guardrail.languages.rust._lexer import Token, tokens_in
from guardrail.languages.rust._parser import parse
from guardrail.languages.rust.build.assembly._source import MappedSource

Shape = Literal["program", "items", "statements"]

_ITEM_STARTS = frozenset(
    {"#", "pub", "fn", "async", "unsafe", "struct", "enum", "trait", "impl", "mod", "use"}
    | {"extern", "const", "static", "type", "macro_rules", "verus", "spec", "proof", "open"}
)
_STATEMENT_MACROS = re.compile(
    r"(?:\w+::)*(?:e?print(?:ln)?|write(?:ln)?|format|vec|dbg|panic|todo|(?:debug_)?assert\w*"
    r"|json|info|warn|error|debug|trace|select|join|matches|bail|ensure)\s*!"
)
_ELISION = re.compile(
    r"^\W*?(?:\.\.\.|…)|\(\.\.\.\)|\b(?:rest of|remaining|existing|previous|other) (?:\w+ ){0,3}"
    r"(?:code|impl\w*|methods?|fields?|functions?|imports?|file|logic|variants?|program)\b"
    r"|\b(?:as (?:before|above)|unchanged|omitted|snip|for brevity|not shown|elsewhere|goes here"
    r"|(?:code|logic|implementation) here|assum\w+ .{0,60}(?:defined|exists?|have|imported))\b",
    re.IGNORECASE,
)
_CONTRACT = re.compile(r"\bfn \w+ [^{;]{0,2000}?\bensures\b")
_MACRO_CALL = re.compile(r"(?:\w++::)*+(\w++)\s*+!")
_DEFINED_IN_CALL = re.compile(r"(?<!')\b(?:static(?: ref)?|struct|enum|fn) (\w+)")
_VERUS_MARKS = (("verus", "!"), ("vstd", "::"), ("[", "verus_spec"), ("[", "verus_verify"))


class Item(NamedTuple):
    name: str
    """What it defines or imports. For an `impl`, `Type::method` or `Type as Trait`."""
    text: str
    members: tuple[str, ...] = ()
    """Other names that lead to it: a trait's methods, or what a macro's call defines."""
    extends: tuple[str, ...] = ()
    """The names in an `impl`'s header: its type's, then its trait's."""
    is_import: bool = False


@dataclass(frozen=True, eq=False)
class Block:
    artifacts: tuple[Artifact, ...]
    """Several when a reply builds up one named file step by step."""

    @property
    def path(self) -> str:
        return (self.artifacts[0].path or "").replace("\\", "/")

    @property
    def is_file(self) -> bool:
        """Whether it is known to be a whole file, rather than something shown in a reply."""
        first = self.artifacts[0]
        return not first.fragment and (first.on_disk or first.before is not None)

    @cached_property
    def source(self) -> MappedSource:
        return sum(map(MappedSource.of, self.artifacts), MappedSource())

    @cached_property
    def tokens(self) -> list[Token]:
        return list(tokens_in(self.source.text))

    @cached_property
    def words(self) -> list[str]:
        return [token.text for token in self.tokens if not token.is_comment]

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return frozenset(self.words)

    @cached_property
    def is_elided(self) -> bool:
        """Whether it says that some of its code is left out."""
        if self.is_file:
            return False
        return not self.vocabulary.isdisjoint(("...", "…")) or any(
            token.is_comment and _ELISION.search(token.text[:300]) for token in self.tokens
        )

    @cached_property
    def is_verus(self) -> bool:
        return any(self.has(*mark) for mark in _VERUS_MARKS) or self.is_bare_verus

    @cached_property
    def is_bare_verus(self) -> bool:
        """Whether it has Verus's syntax without the macro that gives it meaning."""
        if self.has("verus", "!") or "verus_spec" in self.vocabulary:
            return False
        has_ghosts = self.has("spec", "fn") or self.has("proof", "fn")
        has_contract = "ensures" in self.vocabulary and _CONTRACT.search(" ".join(self.words))
        return bool(has_ghosts or has_contract) and self.root.has_error

    @cached_property
    def shape(self) -> Shape:
        is_opaque = self.root.has_error or self.is_verus
        if "main" in self.defined or (is_opaque and self.has("fn", "main")):
            return "program"
        if is_opaque:
            return "items" if self.words and self.words[0] in _ITEM_STARTS else "statements"
        return "statements" if any(map(_is_statement, self.root.children)) else "items"

    @cached_property
    def root(self) -> Node:
        return parse(self.source.text).root

    @cached_property
    def items(self) -> list[Item]:
        return [item for node, marks in self.marked_nodes() for item in _items(node, marks)]

    @cached_property
    def defined(self) -> frozenset[str]:
        return frozenset(item.name for item in self.items if not item.is_import)

    @cached_property
    def names(self) -> frozenset[str]:
        """Those that it defines or imports."""
        return frozenset(item.name for item in self.items)

    def has(self, first: str, second: str) -> bool:
        return first in self.vocabulary and (first, second) in pairwise(self.words)

    def marked_nodes(self) -> Iterator[tuple[Node, str]]:
        """Each top-level node with its attributes."""
        return _marked_children(self.root)

    def modules(self) -> Iterator[tuple[str, ...]]:
        """The path of each `mod name;`, through the inline modules around it."""
        pending: list[tuple[Node, tuple[str, ...]]] = [(self.root, ())]
        while pending:
            parent, outer = pending.pop()
            for node in (child for child in parent.children if child.type == "mod_item"):
                path = (*outer, _field(node, "name").removeprefix("r#"))
                if body := node.child_by_field_name("body"):
                    pending.append((body, path))
                else:
                    yield path


def types_in(text: str) -> list[str]:
    """The types, traits and modules that the code defines, at any depth."""
    return re.findall(
        r"(?:^|[;{}\]])[ \t]*+(?:pub(?:\([\w :]*+\))? )?(?:struct|enum|union|trait|mod) (\w+)",
        text,
        re.M,
    )


def _field(node: Node, name: str) -> str:
    child = node.child_by_field_name(name)
    return text_of(child) if child else ""


def _is_statement(node: Node) -> bool:
    if node.type == "expression_statement" and node.children[0].type == "macro_invocation":
        node = node.children[0]
    if node.type == "macro_invocation":
        return bool(_STATEMENT_MACROS.match(text_of(node)))
    return node.type in ("let_declaration", "expression_statement")


def _items(node: Node, marks: str) -> Iterator[Item]:
    text = marks + text_of(node)
    if node.type == "use_declaration":
        visibility = text_of(node).partition("use")[0]
        for path, name in _imports(node):
            yield Item(name, f"{marks}{visibility}use {path};", is_import=True)
    elif node.type == "extern_crate_declaration":
        yield Item(_field(node, "name"), text, is_import=True)
    elif node.type == "impl_item":
        yield from _implementations(node, marks)
    elif node.type.endswith(("_item", "_definition")) and (name := _field(node, "name")):
        methods = re.findall(r"\bfn (\w+)", text) if node.type == "trait_item" else ()
        yield Item(name, text, tuple(methods))
    elif call := _MACRO_CALL.match(text_of(node)):
        defined = _DEFINED_IN_CALL.findall(text) or re.findall(r"\w+", text_of(node))[1:2]
        if defined and call[1] != "verus" and not _is_statement(node):
            text += "" if text.endswith(("}", ";")) else ";"
            yield Item(f"{call[1]}!({defined[0]})", text, tuple(defined))


def _implementations(node: Node, marks: str) -> Iterator[Item]:
    """An inherent `impl` comes apart, since another block may replace just one of its methods."""
    extended = _field(node, "type").partition("<")[0].rpartition(":")[2]
    body = node.child_by_field_name("body")
    named = tuple(re.findall(r"\w+", f"{_field(node, 'type')} {_field(node, 'trait')}"))
    if trait := re.sub(r"^(?:\w*+::)++|\s", "", _field(node, "trait")):
        yield Item(f"{extended} as {trait}", marks + text_of(node), extends=named)
    elif body:
        header = marks + text_of(node).removesuffix(text_of(body))
        for member, own_marks in _marked_children(body):
            text = f"{header}{{\n{own_marks}{text_of(member)}\n}}"
            yield Item(f"{extended}::{_field(member, 'name')}", text, extends=named)


def _marked_children(parent: Node) -> Iterator[tuple[Node, str]]:
    marks: list[str] = []
    for node in parent.named_children:
        if node.type == "attribute_item":
            marks.append(text_of(node) + "\n")
        elif not node.type.endswith("comment"):
            yield node, "".join(marks)
            marks = []


def _imports(declaration: Node) -> Iterator[tuple[str, str]]:
    """Each single path of a `use`, with the name that it brings in."""
    pending = [(declaration.child_by_field_name("argument"), "")]
    while pending:
        node, prefix = pending.pop()
        if node is None or node.type.endswith("comment"):
            continue
        if node.type == "scoped_use_list":
            pending.append((node.child_by_field_name("list"), f"{prefix}{_field(node, 'path')}::"))
        elif node.type == "use_list":
            pending += [(child, prefix) for child in node.named_children]
        else:
            path = re.sub(r"::self\b", "", prefix + text_of(node))
            name = _field(node, "alias") or path.rpartition("::")[2]
            yield path, path if name in ("*", "_") else name
