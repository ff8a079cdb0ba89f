"""Outlines a file from its tree-sitter parse."""

import re
from bisect import bisect_right
from functools import cache

from tree_sitter import Node, Query, QueryCursor

from guardrail.languages.rust._parser import language, parse
from guardrail.languages.rust.names._imports import read_extern, read_use
from guardrail.languages.rust.names._knowledge import PLAIN_MACROS
from guardrail.languages.rust.names._lexing import enforce_nesting, masked
from guardrail.languages.rust.names._outline import Binding, Mention, Outline, Scope
from guardrail.languages.rust.names._tokens import read_tokens

_PATTERNS = """
[(scoped_identifier) (scoped_type_identifier)] @path
(use_declaration) @use
(extern_crate_declaration) @extern
(mod_item) @module
(block) @block
[(struct_item) (enum_item) (union_item) (trait_item) (type_item)] @type
(type_parameter) @parameter
[(macro_invocation) (macro_definition) (attribute_item) (inner_attribute_item)] @tokens
"""
_ROOT = re.compile(r"(::\s*+)?(?:r#)?(_*+[a-z]\w*+)\s*+(?:::(?!\s*+<)|/)")
_DECLARES = re.compile(
    r"(?:use|mod|extern|serde(?:_as)?|macro_rules|include|struct|enum|union|trait|type)\b"
)
_CAPITALISED_TYPE = re.compile(r"(?:pub )?\w++ [A-Z]")
# A query loses what lies deeper than 65,535 nodes, and a longer text may well have that many.
_MOST_NODES = 60_000
_LONGEST_PARSED = 400_000
# For each raw string that never ends, the parser reads on to the end of the text.
_MOST_OPEN_STRINGS = 50


def outline_of(text: str) -> Outline:
    enforce_nesting(text)
    outline = Outline(text)
    if not _may_hold_names(text):
        return outline
    if root := _sound_tree(text):
        _Reader(outline, QueryCursor(_query()).captures(root)).read()
    else:
        read_tokens(outline.top, 0, len(text))
    return outline


def _may_hold_names(code: str) -> bool:
    return "::" in code or _DECLARES.search(code) is not None


def _sound_tree(text: str) -> Node | None:
    """None for broken code, since error recovery drops names and takes strings for code."""
    if len(text) > _LONGEST_PARSED or text.count('#"') > text.count('"#') + _MOST_OPEN_STRINGS:
        return None
    # One byte for each character makes the tree's positions those of the text.
    root = parse(text if text.isascii() else text.encode("ascii", "replace").decode()).root_node
    return None if root.has_error or root.descendant_count > _MOST_NODES else root


@cache
def _query() -> Query:
    return Query(language(), _PATTERNS)


class _Reader:
    def __init__(self, outline: Outline, nodes: dict[str, list[Node]]) -> None:
        self._outline = outline
        self._text = outline.text
        self._nodes = nodes
        self._bodies = [node.byte_range for node in nodes.get("block", ())]
        self._outer: list[int] = []
        self._done: list[tuple[int, int]] = []
        """The stretches whose paths have been read already."""

    def read(self) -> None:
        nodes = self._nodes
        for node in nodes.get("module", ()):
            self._module_body(node)
        self._bodies.sort()
        for kind, read in _READERS:
            for node in nodes.get(kind, ()):
                read(self, node)
        self._paths(sorted({node.start_byte for node in nodes.get("path", ())}))

    def _paths(self, starts: list[int]) -> None:
        text, done = self._text, sorted(self._done, reverse=True)
        for start in starts:
            while done and done[-1][1] <= start:
                done.pop()
            if done and done[-1][0] <= start:
                continue
            if match := _ROOT.match(text, start):
                at = match.start(2)
            elif text[start] == ":" and (match := _ROOT.match(masked(text[start : start + 400]))):
                at = start + match.start(2)
            if match and match[2] not in ("crate", "self", "super"):
                self._outline.mentions.append(Mention(at, match[2], "path", bool(match[1])))

    def _use(self, node: Node) -> None:
        text = self._text
        start, end = span = node.byte_range
        at = start + len("use ")
        if not (text.startswith("use ", start) and text[at].isalpha()):
            at = (node.child_by_field_name("argument") or node).start_byte
        code = masked(text[at:end]) if text.find("/", at, end) > 0 else text[at:end]
        read_use(self._scope_at(start), code, 0, at, is_public=text[start] == "p")
        self._done.append(span)

    def _extern(self, node: Node) -> None:
        name, at = self._field(node, "name")
        read_extern(self._scope_at(at), name, self._field(node, "alias")[0], at)

    def _tokens(self, node: Node) -> None:
        """Tree-sitter leaves the arguments of macros and attributes as bare tokens."""
        start, end = span = node.byte_range
        code = self._text[start:end]
        may_declare = code[0] != "#" and code.partition("!")[0] not in PLAIN_MACROS
        if may_declare or _may_hold_names(code):
            read_tokens(self._scope_at(start), start, end)
            self._done.append(span)

    def _module_body(self, node: Node) -> None:
        name, at = self._field(node, "name")
        if body := node.child_by_field_name("body"):
            self._outline.bodies[at] = self._outline.scope(*body.byte_range, name)
            self._bodies.append(body.byte_range)
        else:
            self._outline.files.append((at, name))

    def _module(self, node: Node) -> None:
        name, at = self._field(node, "name")
        is_public = self._text.startswith("pub", node.start_byte)
        self._scope_at(at).bind(name, Binding("module", is_public, at))

    def _type(self, node: Node) -> None:
        if not _CAPITALISED_TYPE.match(self._text, node.start_byte):
            name, at = self._field(node, "name")
            is_public = self._text.startswith("pub", node.start_byte)
            self._scope_at(at).bind(name, Binding("type", is_public, at))

    def _parameter(self, node: Node) -> None:
        if not self._text[node.start_byte].isupper() and node.parent and node.parent.parent:
            name, at = self._field(node, "name")
            scope = self._outline.scope(*node.parent.parent.byte_range)
            scope.bind(name, Binding("type", False, at))

    def _scope_at(self, at: int) -> Scope:
        """Asking a node for its parent would cost a walk from the root."""
        bodies = self._bodies
        index = bisect_right(bodies, (at, at)) - 1
        while index >= 0 and bodies[index][1] <= at:
            index = (self._outer or self._nest())[index]
        return self._outline.scope(*bodies[index]) if index >= 0 else self._outline.top

    def _nest(self) -> list[int]:
        """For each body, the index of the one around it."""
        for index, (start, _) in enumerate(self._bodies):
            outer = index - 1
            while outer >= 0 and self._bodies[outer][1] <= start:
                outer = self._outer[outer]
            self._outer.append(outer)
        return self._outer

    def _field(self, node: Node, field: str) -> tuple[str, int]:
        """A child's text and position, without the mark of a raw identifier."""
        child = node.child_by_field_name(field)
        if child is None:
            return "", 0
        name = self._text[child.start_byte : child.end_byte].removeprefix("r#")
        return name, child.end_byte - len(name)


_READERS = (
    ("module", _Reader._module),
    ("type", _Reader._type),
    ("parameter", _Reader._parameter),
    ("extern", _Reader._extern),
    ("use", _Reader._use),
    ("tokens", _Reader._tokens),
)
