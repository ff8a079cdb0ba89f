"""Syntax trees of any grammar, addressed by the characters of their text.

Tree-sitter counts bytes, and finds a node's parent by coming down from the root again. Either takes
quadratic time over a long or a deep file, so a `Tree` keeps what it learns on its way down.
"""

import threading
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cache
from itertools import accumulate
from operator import attrgetter
from typing import Any, TypeVar

from tree_sitter import Language, Node, Parser

from guardrail import _limits

Grammar = Callable[[], object]
"""Such as `tree_sitter_ruby.language`."""

_Said = TypeVar("_Said")
_STRIDE = 256
_END = attrgetter("end_byte")
_BRACKETS = {*"([{}])", "${", "#{"}
_threads = threading.local()


class Tree:
    def __init__(self, grammar: Grammar, text: str) -> None:
        self.text, self.grammar = text, grammar
        self.root = _parser(grammar).parse(text.encode(errors="replace")).root_node
        pieces = () if text.isascii() else range(0, len(text), _STRIDE)
        self._strides = [*accumulate((_size(text[at : at + _STRIDE]) for at in pieces), initial=0)]
        self._last = self.root
        self._parents: dict[Node, Node] = {}
        self._said: dict[tuple[object, ...], Any] = {}

    def offset(self, byte: int) -> int:
        if len(self._strides) == 1:
            return byte
        stride = bisect_right(self._strides, byte) - 1
        piece = self.text[stride * _STRIDE : (stride + 1) * _STRIDE].encode(errors="replace")
        return stride * _STRIDE + len(piece[: byte - self._strides[stride]].decode(errors="ignore"))

    def node_at(self, offset: int) -> Node:
        """The smallest that holds this character."""
        if len(self._strides) > 1:
            stride = min(offset, len(self.text)) // _STRIDE
            offset = self._strides[stride] + _size(self.text[stride * _STRIDE : offset])
        return self._descend(offset)

    def parent(self, node: Node) -> Node | None:
        if node not in self._parents:
            self._descend(node.start_byte)
        return self._parents.get(node)

    def ancestors(self, node: Node) -> Iterator[Node]:
        while parent := self.parent(node):
            yield (node := parent)

    def nearest(self, node: Node, rule: Callable[..., _Said | None], *given: Any) -> _Said | None:
        """What `rule(tree, parent, child, *given)` first says, on the way up from a node."""
        passed, said = [], None
        while said is None and (parent := self.parent(node)):
            if (key := (rule, node, *given)) in self._said:
                said = self._said[key]
                break
            passed.append(key)
            said, node = rule(self, parent, node, *given), parent
        self._said.update(dict.fromkeys(passed, said))
        return said

    def once(self, question: Callable[[Node], _Said], node: Node) -> _Said:
        """For a question that each of a node's many children would ask of it."""
        if (question, node) not in self._said:
            self._said[question, node] = question(node)
        said: _Said = self._said[question, node]
        return said

    def _descend(self, byte: int) -> Node:
        node = self._last
        while node in self._parents and not node.start_byte <= byte < node.end_byte:
            node = self._parents[node]
        # A node makes its list of children once.
        while (at := bisect_right(children := node.children, byte, key=_END)) < len(children):
            if children[at].start_byte > byte:
                break
            self._parents[children[at]], node = node, children[at]
        self._last = node
        return node


def text_of(node: Node | None) -> str:
    return node.text.decode(errors="replace") if node and node.text else ""


def walk(root: Node) -> Iterator[Node]:
    """Every node, in the order of the text."""
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.children)


def too_deep(grammar: Grammar, code: str) -> list[str]:
    """The reason, if its brackets pass the limit. Those in strings and comments do not count."""
    if not _limits.excess_nesting(code):
        return []
    tokens = (node.type for node in walk(Tree(grammar, code).root) if not node.is_missing)
    reason = _limits.excess_nesting("".join(each for each in tokens if each in _BRACKETS))
    return [reason] if reason else []


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _parser(grammar: Grammar) -> Parser:
    parsers: dict[Grammar, Parser] = vars(_threads).setdefault("parsers", {})
    if grammar not in parsers:
        parsers[grammar] = Parser(language_of(grammar))
    return parsers[grammar]


@cache
def language_of(grammar: Grammar) -> Language:
    return Language(grammar())
