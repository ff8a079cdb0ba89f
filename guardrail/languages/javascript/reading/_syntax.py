"""Parses JavaScript and TypeScript, with or without JSX, and the scripts of a component."""

import re
import threading
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

_COMPONENTS = (".vue", ".svelte")
_SCRIPT = re.compile(
    r"""<!--.*?(?:-->|\Z)|<script\b((?:"[^"]*+"|'[^']*+'|[^>"'])*+)>(.*?)(?:</script\s*>|\Z)""",
    re.DOTALL | re.IGNORECASE,
)
# `<script type="application/ld+json">`
_NO_CODE = re.compile(r"""\btype=["']?(?!module|text/(?:javascript|babel|typescript))\w""")
_MARKUP = re.compile(
    r"(?:\s|//[^\n]*+|<!--.*?-->)*+<(?:template|script|style|svelte:|!doctype|html)", re.I | re.S
)
_threads = threading.local()


class Script(NamedTuple):
    code: str
    """Every character stands where it does in the file."""
    data: bytes
    root: Node
    has_jsx_grammar: bool

    def offset(self, byte: int) -> int:
        return byte if len(self.code) == len(self.data) else len(self.data[:byte].decode())

    def node_at(self, offset: int) -> Node:
        is_ascii = len(self.code) == len(self.data)
        byte = offset if is_ascii else len(self.code[:offset].encode(errors="replace"))
        return self.root.descendant_for_byte_range(byte, byte + 1) or self.root


def parse(code: str, path: str | None = None) -> Script:
    """TSX takes nearly all. Only a cast such as `<T>value` needs the grammar without JSX."""
    data = code.encode(errors="replace")
    has_jsx = not (path or "").endswith((".ts", ".mts", ".cts"))
    root = _parser(has_jsx).parse(data).root_node
    if root.has_error and "<" in code:
        other = _parser(not has_jsx).parse(data).root_node
        if not other.has_error:
            return Script(code, data, other, not has_jsx)
    return Script(code, data, root, has_jsx)


def code_of(text: str, path: str | None) -> str:
    """A component's scripts with all else blanked, or the whole of any other file."""
    return _scripts_of(text) if is_component(text, path) else text


def is_component(text: str, path: str | None = None) -> bool:
    """Whether the code is in `<script>` elements, among markup."""
    if (path or "").endswith(_COMPONENTS) or _MARKUP.match(text):
        return True
    return text.lstrip().startswith("<") and "\n<script" in text


def _scripts_of(markup: str) -> str:
    parts, done = [], 0
    for script in _SCRIPT.finditer(markup):
        if script[2] and not _NO_CODE.search(script[1]):
            parts += [blanked(markup[done : script.start(2)]), script[2]]
            done = script.end(2)
    return "".join([*parts, blanked(markup[done:])])


def blanked(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))


def text_of(node: Node | None) -> str:
    return node.text.decode() if node and node.text else ""


def ancestors(node: Node) -> Iterator[Node]:
    while parent := node.parent:
        yield (node := parent)


def _parser(has_jsx: bool) -> Parser:
    parsers: dict[bool, Parser] = vars(_threads).setdefault("parsers", {})
    if has_jsx not in parsers:
        parsers[has_jsx] = Parser(_grammar(has_jsx))
    return parsers[has_jsx]


@cache
def _grammar(has_jsx: bool) -> Language:
    grammars = tree_sitter_typescript
    return Language(grammars.language_tsx() if has_jsx else grammars.language_typescript())


def walk(root: Node) -> Iterator[Node]:
    """Every node, in the order of the text."""
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.children)
