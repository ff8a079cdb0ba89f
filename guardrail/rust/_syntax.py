"""Outlines a file from its tree-sitter parse."""

import re
from functools import cache

from tree_sitter import Node, Query, QueryCursor

from guardrail._grammar import language, parse
from guardrail.rust._imports import read_extern, read_use
from guardrail.rust._knowledge import PLAIN_MACROS
from guardrail.rust._lexing import enforce_nesting, masked
from guardrail.rust._outline import Binding, Mention, Outline, Scope
from guardrail.rust._tokens import read_tokens

_PATTERNS = """
(scoped_identifier) @path
(scoped_type_identifier) @path
(use_declaration) @use
(extern_crate_declaration) @extern
(mod_item) @module
[(struct_item) (enum_item) (union_item) (trait_item) (type_item)] @type
(type_parameter) @parameter
[(macro_invocation) (macro_definition)] @macro
[(attribute_item) (inner_attribute_item)] @attribute
"""
_ROOT = re.compile(r"(::\s*+)?(?:r#)?(_*+[a-z]\w*+)(?:\s*+(?:::(?!\s*+<)|/))")
_CAPITALISED_TYPE = re.compile(r"(?:pub )?\w++ [A-Z]")
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_NOTHING_NAMED = re.compile(
    rf"(?:[^\w:\"'#/]++|{_STRING}|[A-Z]\w*+(?:::\w++)*+|:(?!:)|#(?=!?\[)"
    r"|(?!(?:use|mod|extern|serde|serde_as|struct|type|enum|union|trait|b?c?r)\b)\w++)*+"
)
# A query loses what lies deeper than 65,535 nodes, and a longer text may well have that many.
_MOST_NODES = 60_000
_LONGEST_PARSED = 400_000


def outline_of(text: str) -> Outline:
    enforce_nesting(text)
    outline = Outline(text)
    if root := _sound_tree(text):
        _read_tree(outline, QueryCursor(_query()).captures(root))
    else:
        read_tokens(outline.top, 0, len(text))
    return outline


def _sound_tree(text: str) -> Node | None:
    """None for broken code, since error recovery drops names and takes strings for code."""
    if len(text) > _LONGEST_PARSED:
        return None
    # One byte for each character makes the tree's positions those of the text.
    root = parse(text if text.isascii() else text.encode("ascii", "replace").decode()).root_node
    return None if root.has_error or root.descendant_count > _MOST_NODES else root


def _read_tree(outline: Outline, nodes: dict[str, list[Node]]) -> None:
    text = outline.text
    for node in nodes.get("module", ()):
        _read_module(outline, node)
    for node in nodes.get("type", ()):
        _read_type(outline, node)
    for node in nodes.get("parameter", ()):
        _read_parameter(outline, node)
    for node in nodes.get("extern", ()):
        name, at = _field(text, node, "name")
        read_extern(_scope_around(outline, node), name, _field(text, node, "alias")[0], at)
    read = [_read_use(outline, node) for node in nodes.get("use", ())]
    for node in (*nodes.get("macro", ()), *nodes.get("attribute", ())):
        read += _read_macro(outline, node)
    _read_paths(outline, nodes.get("path", []), sorted(read, reverse=True))


def _read_paths(outline: Outline, nodes: list[Node], read: list[tuple[int, int]]) -> None:
    """`read` holds the stretches that have been dealt with, the last first."""
    text = outline.text
    for start in sorted({node.start_byte for node in nodes}):
        while read and read[-1][1] <= start:
            read.pop()
        if read and read[-1][0] <= start:
            continue
        match = _ROOT.match(text, start)
        if match and match[2] not in ("crate", "self", "super"):
            outline.mentions.append(Mention(match.start(2), match[2], "path", bool(match[1])))
        elif text[start] == ":" and (match := _ROOT.match(masked(text[start : start + 400]))):
            outline.mentions.append(Mention(start + match.start(2), match[2], "path", True))


def _read_use(outline: Outline, node: Node) -> tuple[int, int]:
    text, end = outline.text, node.end_byte
    start = at = node.start_byte
    if text.startswith("use ", start) and text[start + 4].isalpha():
        at += 4
    elif argument := node.child_by_field_name("argument"):
        at = argument.start_byte
    code = text[at:end]
    scope = _scope_around(outline, node)
    read_use(scope, masked(code) if "/" in code else code, at, is_public=text[start] == "p")
    return start, end


def _read_macro(outline: Outline, node: Node) -> list[tuple[int, int]]:
    start, end = node.start_byte, node.end_byte
    text = outline.text
    may_declare = text[start] != "#" and text[start : text.find("!", start)] not in PLAIN_MACROS
    if may_declare or not _NOTHING_NAMED.fullmatch(text, start, end):
        read_tokens(_scope_around(outline, node), start, end)
        return [(start, end)]
    return []


def _read_module(outline: Outline, node: Node) -> None:
    name, at = _field(outline.text, node, "name")
    is_public = outline.text.startswith("pub", node.start_byte)
    _scope_around(outline, node).bind(name, Binding("module", is_public, at))
    if body := node.child_by_field_name("body"):
        outline.bodies[at] = outline.scope(body.start_byte, body.end_byte, name)
    else:
        outline.files.append((at, name))


def _read_type(outline: Outline, node: Node) -> None:
    if not _CAPITALISED_TYPE.match(outline.text, node.start_byte):
        name, at = _field(outline.text, node, "name")
        is_public = outline.text.startswith("pub", node.start_byte)
        _scope_around(outline, node).bind(name, Binding("type", is_public, at))


def _read_parameter(outline: Outline, node: Node) -> None:
    if outline.text[node.start_byte].isupper() or not node.parent:
        return
    if item := node.parent.parent:
        name, at = _field(outline.text, node, "name")
        outline.scope(item.start_byte, item.end_byte).bind(name, Binding("type", False, at))


def _scope_around(outline: Outline, node: Node) -> Scope:
    inner, outer = node, node.parent
    while outer is not None:
        kind = outer.type
        if kind == "source_file":
            break
        if kind == "block":
            return outline.scope(outer.start_byte, outer.end_byte)
        if kind == "mod_item":
            name = _field(outline.text, outer, "name")[0]
            return outline.scope(inner.start_byte, inner.end_byte, name)
        inner, outer = outer, outer.parent
    return outline.top


def _field(text: str, node: Node, field: str) -> tuple[str, int]:
    """A child's text and position, without the mark of a raw identifier."""
    child = node.child_by_field_name(field)
    if child is None:
        return "", 0
    name = text[child.start_byte : child.end_byte].removeprefix("r#")
    return name, child.end_byte - len(name)


@cache
def _query() -> Query:
    return Query(language(), _PATTERNS)
