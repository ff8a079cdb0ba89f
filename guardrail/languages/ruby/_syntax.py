"""Finds calls in Ruby, and what their arguments plainly are. Nothing is ever evaluated."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import tree_sitter_ruby
from tree_sitter import Node

from guardrail.languages._trees import Tree, text_of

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


class Program(Tree):
    def __init__(self, text: str) -> None:
        super().__init__(tree_sitter_ruby.language, text)

    def calls(self, methods: re.Pattern[str]) -> Iterator[Call]:
        """A search for the method's name is far quicker than a walk over the tree."""
        for word in methods.finditer(self.text):
            name = self.node_at(word.start())
            if name.type == "identifier" and text_of(name) == word[0]:
                call = self.parent(name)
                if call and call.type == "call" and call.child_by_field_name("method") == name:
                    yield Call.of(call)

    def start_of(self, node: Node) -> int:
        """Of a string's first character within its quotes."""
        return self.offset((node.named_children[0] if node.named_child_count else node).start_byte)

    def is_comment_or_data(self, offset: int) -> bool:
        return self.node_at(offset).type in ("comment", "uninterpreted", "heredoc_content")

    def literals(self, value: Node | None) -> Iterator[tuple[str, Node]]:
        """Each string that a value holds, with its place. There are none if it is computed."""
        waiting = [value]
        while waiting:
            if (node := waiting.pop()) is None:
                continue
            parts = node.named_children
            if node.type in _STRINGS and [each.type for each in parts] == ["string_content"]:
                yield text_of(parts[0]), node
            elif node.type == "simple_symbol":
                yield text_of(node)[1:], node
            elif node.type in _LISTS:
                waiting += reversed(parts)
            # "rack".freeze
            elif node.type == "call" and text_of(node.child_by_field_name("method")) == "freeze":
                waiting.append(node.child_by_field_name("receiver"))
            elif node.type == "identifier":
                waiting += self.nearest(node, _looped_over, text_of(node)) or ()

    def strings(self, value: Node | None) -> list[str]:
        return [text for text, _ in self.literals(value)]


def _looped_over(tree: Tree, block: Node, _: Node, variable: str) -> list[Node | None] | None:
    """`%w[json yaml].each { |name| require name }`"""
    is_block = block.type in ("block", "do_block", "method", "singleton_method", "lambda")
    parameters = text_of(block.child_by_field_name("parameters")) if is_block else ""
    if parameters.strip("| ") != variable or not (loop := tree.parent(block)):
        return None
    is_each = text_of(loop.child_by_field_name("method")) == "each"
    return [loop.child_by_field_name("receiver")] if is_each else []
