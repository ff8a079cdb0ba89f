"""Tree-sitter's parser for Rust."""

import tree_sitter_rust

from guardrail.languages._trees import Tree


def parse(text: str) -> Tree:
    return Tree(tree_sitter_rust.language, text)
