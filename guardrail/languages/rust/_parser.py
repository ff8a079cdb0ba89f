"""Tree-sitter's parser for Rust."""

import threading
from functools import cache

import tree_sitter_rust
from tree_sitter import Language, Parser, Tree

_threads = threading.local()


def parse(text: str) -> Tree:
    """The syntax tree of the text's UTF-8."""
    if not hasattr(_threads, "parser"):
        _threads.parser = Parser(language())
    parser: Parser = _threads.parser
    return parser.parse(text.encode(errors="replace"))


@cache
def language() -> Language:
    return Language(tree_sitter_rust.language())
