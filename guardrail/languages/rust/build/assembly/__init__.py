"""Turns the Rust in a reply into programs that remember where each line came from."""

from guardrail.languages.rust._lexer import closers_of, code_in, tokens_in
from guardrail.languages.rust.build.assembly._blocks import Block, types_in
from guardrail.languages.rust.build.assembly._conditions import (
    hidden_lines,
    holds,
    is_configured_out,
    may_hide,
)
from guardrail.languages.rust.build.assembly._programs import (
    BUILD,
    LIBRARY,
    MAIN,
    MARKED,
    Program,
    blocks_of,
    compilable,
    is_excerpt,
    joined,
    programs_of,
    with_context,
)
from guardrail.languages.rust.build.assembly._source import MappedSource, Origin

__all__ = [
    "BUILD",
    "LIBRARY",
    "MAIN",
    "MARKED",
    "Block",
    "MappedSource",
    "Origin",
    "Program",
    "blocks_of",
    "closers_of",
    "code_in",
    "compilable",
    "hidden_lines",
    "holds",
    "is_configured_out",
    "is_excerpt",
    "joined",
    "may_hide",
    "programs_of",
    "tokens_in",
    "types_in",
    "with_context",
]
