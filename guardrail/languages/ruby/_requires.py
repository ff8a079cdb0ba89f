"""Finds what Ruby code loads, by `require`, `require_relative` and `autoload`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from guardrail.languages._trees import Tree, text_of
from guardrail.languages.ruby._syntax import Program

REQUIRE_LINE = re.compile(
    r"""^[ \t]*+require(_relative)?[ \t(]++(["'])([\w./-]++)\2\)?;?[ \t]*+(?:#.*+)?$""", re.M
)
_METHODS = re.compile(r"require(?:_relative)?|autoload")
_ENDING = re.compile(r"\.(?:rb|so|bundle|dll|jar)$")
# A bare `rescue` takes only a StandardError, which a LoadError is not.
_CATCHES = re.compile(r"\b(?:LoadError|ScriptError|Exception)\b")
_GIVES_UP = re.compile(r"^[ \t]*+(?:raise|fail|abort|exit)\b", re.MULTILINE)


class Require(NamedTuple):
    path: str
    """Without its ending. If the rest is computed, it ends in a slash."""
    at: int
    is_relative: bool = False
    """To the file itself."""
    is_optional: bool = False

    @property
    def is_searched_for(self) -> bool:
        """Whether Ruby looks for it on the load path, where the gems are."""
        return not self.is_relative and not self.path.startswith((".", "/", "~"))


def requires_in(program: Program) -> list[Require]:
    found = list(_calls(program))
    if program.root.has_error:
        # An unclosed string or bracket may have swallowed the lines that follow it.
        seen = {each.at for each in found}
        lines = (each for each in REQUIRE_LINE.finditer(program.text) if each.start(3) not in seen)
        found += (
            Require(_ENDING.sub("", line[3]), line.start(3), bool(line[1]))
            for line in lines
            if not program.is_comment_or_data(line.start(3))
        )
    return found


def is_rescued(program: Program, call: Node) -> bool:
    """Whether the code goes on when this call fails to load something."""
    return bool(program.nearest(call, _goes_on))


def _goes_on(tree: Tree, block: Node, inner: Node) -> bool | None:
    clauses = tree.once(_load_rescues, block) if block.type in ("begin", "body_statement") else ()
    return next((goes_on for start, goes_on in clauses if start >= inner.end_byte), None)


def _load_rescues(block: Node) -> list[tuple[int, bool]]:
    """Where each starts, and whether the code goes on after it."""
    return [
        (each.start_byte, not _GIVES_UP.search(text_of(each.child_by_field_name("body"))))
        for each in block.named_children
        if each.type == "rescue"
        and _CATCHES.search(text_of(each.child_by_field_name("exceptions")))
    ]


def _calls(program: Program) -> Iterator[Require]:
    for call in program.calls(_METHODS):
        # params.require(:user)    Bundler.require(:default)
        is_kernels = call.receiver in ("", "Kernel", "::Kernel") or call.method == "autoload"
        if not is_kernels or len(call.arguments) != 1 + (call.method == "autoload"):
            continue
        argument, is_optional = call.arguments[-1], is_rescued(program, call.node)
        for path, node in [*program.literals(argument)] or _folder_in(argument):
            if "symbol" not in node.type:
                at, is_relative = program.start_of(node), call.method == "require_relative"
                yield Require(_ENDING.sub("", path), at, is_relative, is_optional)


def _folder_in(argument: Node) -> list[tuple[str, Node]]:
    """`require "sequel/adapters/#{name}"`"""
    parts = argument.named_children if argument.type == "string" else []
    start = text_of(parts[0]) if parts and parts[0].type == "string_content" else ""
    return [(start[: start.rindex("/") + 1], argument)] if "/" in start else []
