"""Finds the modules that a script asks for.

A pattern finds each string that follows `from`, `import` or `require`, and the syntax tree says
whether that word is code. This costs far less than a walk, and holds where the parser gave up.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from guardrail.languages._trees import Tree, text_of
from guardrail.languages.javascript.reading._syntax import code_of, parse

_GAP = r"(?:\s|/\*(?:[^*]|\*(?!/)){0,400}+\*/|//[^\n]*+\n)*+"
_REQUEST = re.compile(
    rf"(?:from|import(?:(?:\.meta\.resolve)?{_GAP}\()?|require(?:\.resolve)?{_GAP}\(){_GAP}"
    r"""(["'`])(?P<specifier>[^"'`\n]{1,500}+)\1"""
    r"""|reference\s++types=(["'])(?P<types>[^"'\n]{1,500}+)\3"""
)
_KEYWORDS = ("from", "import", "require", "identifier")
_TYPES_ONLY = re.compile(
    r"(?:im|ex)port\s++(?:type\s*+(?:[{*]|(?!from\b)\w)|\{(?:\s*+type\s++\w[^,}]*+,?)++\s*+\})"
)
_IN_A_TYPE = ("type_annotation", "type_alias_declaration", "type_query", "type_arguments")
_FUNCTIONS = ("function_declaration", "function_expression", "arrow_function", "method_definition")
_RETHROWS = re.compile(r"^[^{]*+\{[^{}]*\b(?:throw|process\.exit)\b")


class Request(NamedTuple):
    specifier: str
    at: int
    is_type_only: bool = False
    is_optional: bool = False
    """The code goes on without it."""


def requests_in(text: str, path: str | None) -> Iterator[Request]:
    code = code_of(text, path)
    if not (candidates := list(_REQUEST.finditer(code))):
        return
    # Imports stand at the top. If that much parses, no comment, string or `try` is left open.
    end = code.find("\n", candidates[-1].end())
    script = parse(code[:end], path) if end > 0 and "import(" not in code else None
    if script is None or script.root.has_error:
        script = parse(code, path)
    for found in candidates:
        node = script.node_at(found.start())
        if found["types"]:
            # `/// <reference types="vite/client" />`
            if node.type == "comment" and text_of(node).startswith("///"):
                yield Request(found["types"], found.start("types"), is_type_only=True)
        # Not `Array.from("ab")`, `my_require("x")`, or the words in a string or a comment.
        elif node.type in _KEYWORDS and text_of(node) in _KEYWORDS:
            specifier = _known_part(found["specifier"], code[found.end() : found.end() + 9])
            if specifier:
                yield Request(specifier, found.start("specifier"), *_manner(script, node, found[0]))


def _known_part(specifier: str, after: str) -> str:
    """`lodash/${name}` names a package, and `"eslint-plugin-" + name` does not."""
    known, is_computed, _ = specifier.partition("${")
    if not is_computed and not after.lstrip().startswith("+"):
        return specifier
    return known if known.count("/") > known.startswith("@") else ""


def _manner(tree: Tree, keyword: Node, request: str) -> tuple[bool, bool]:
    """Whether only types are taken, and whether a failure is caught."""
    if "(" not in request or keyword.type == "require":
        return bool(tree.nearest(keyword, _takes_only_types)), False
    return tree.nearest(keyword, _manner_of_call) or (False, False)


def _takes_only_types(tree: Tree, parent: Node, _: Node) -> bool | None:
    return tree.once(_is_of_types, parent) if parent.type.endswith("_statement") else None


def _is_of_types(statement: Node) -> bool:
    return _TYPES_ONLY.match(text_of(statement)) is not None


def _manner_of_call(_: Tree, parent: Node, child: Node) -> tuple[bool, bool] | None:
    if parent.type in _IN_A_TYPE or parent.type in _FUNCTIONS:
        return parent.type in _IN_A_TYPE, False
    return (False, True) if _catches(parent, child) else None


def _catches(node: Node, inner: Node) -> bool:
    if node.type == "member_expression":
        # `import("x").catch(…)`
        return text_of(node.child_by_field_name("property")) == "catch"
    if node.type != "try_statement" or inner != node.child_by_field_name("body"):
        return False
    handler = node.child_by_field_name("handler")
    return handler is not None and not _RETHROWS.match(text_of(handler))
