"""Finds calls in Ruby, and what their arguments plainly are. Nothing is ever evaluated."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import tree_sitter_ruby
from tree_sitter import Language, Node, Parser

_GRAMMAR = Language(tree_sitter_ruby.language())
_STRINGS = ("string", "bare_string", "delimited_symbol", "bare_symbol")
_LISTS = ("array", "string_array", "symbol_array")


class Call(NamedTuple):
    """`receiver.method arguments, option: value`"""

    node: Node
    receiver: str
    method: str
    arguments: list[Node]
    options: dict[str, Node]

    @staticmethod
    def of(node: Node) -> "Call":
        listed = node.child_by_field_name("arguments")
        arguments, options = [], {}
        for each in listed.named_children if listed else ():
            if each.type == "pair" and (value := each.child_by_field_name("value")):
                options[text_of(each.child_by_field_name("key")).strip(":\"'")] = value
            elif each.type != "comment":
                arguments.append(each)
        receiver, method = map(node.child_by_field_name, ("receiver", "method"))
        return Call(node, text_of(receiver), text_of(method), arguments, options)


class Program:
    def __init__(self, text: str) -> None:
        self.text = text
        self._data = text.encode(errors="replace")
        self.root = Parser(_GRAMMAR).parse(self._data).root_node

    def calls(self, methods: re.Pattern[bytes]) -> Iterator[Call]:
        """A search for the method's name is far quicker than a walk over the tree."""
        for word in methods.finditer(self._data):
            name = self.root.descendant_for_byte_range(*word.span())
            if name and name.type == "identifier" and name.byte_range == word.span():
                call = name.parent
                if call and call.type == "call" and call.child_by_field_name("method") == name:
                    yield Call.of(call)

    def offset(self, node: Node) -> int:
        """Of a string's first character within its quotes."""
        byte = (node.named_children[0] if node.named_child_count else node).start_byte
        return byte if len(self.text) == len(self._data) else len(self._data[:byte].decode())

    def is_comment_or_data(self, offset: int) -> bool:
        byte = len(self.text[:offset].encode(errors="replace"))
        node = self.root.descendant_for_byte_range(byte, byte + 1)
        return node is not None and node.type in ("comment", "uninterpreted", "heredoc_content")


def text_of(node: Node | None) -> str:
    return node.text.decode() if node and node.text else ""


def enclosing(node: Node) -> Iterator[Node]:
    while parent := node.parent:
        yield (node := parent)


def literals(node: Node | None) -> list[tuple[str, Node]]:
    """Each string that a value holds, with its place. There are none if it is computed."""
    if node is None:
        return []
    if node.type in _STRINGS:
        parts = node.named_children
        return [(text_of(parts[0]), node)] if [e.type for e in parts] == ["string_content"] else []
    if node.type == "simple_symbol":
        return [(text_of(node)[1:], node)]
    if node.type in _LISTS:
        return [each for item in node.named_children for each in literals(item)]
    # "rack".freeze
    if node.type == "call" and text_of(node.child_by_field_name("method")) == "freeze":
        return literals(node.child_by_field_name("receiver"))
    return _looped_over(node) if node.type == "identifier" else []


def strings(node: Node | None) -> list[str]:
    return [text for text, _ in literals(node)]


def _looped_over(variable: Node) -> list[tuple[str, Node]]:
    """`%w[json yaml].each { |name| require name }`"""
    for block in enclosing(variable):
        parameters = text_of(block.child_by_field_name("parameters"))
        if parameters.strip("| ") == text_of(variable) and (loop := block.parent):
            is_each = text_of(loop.child_by_field_name("method")) == "each"
            return literals(loop.child_by_field_name("receiver")) if is_each else []
    return []
