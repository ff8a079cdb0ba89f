"""Finds the mistakes that a reply goes on to correct, by the code alone.

The words around the code may be in any language, so they are not read. A correction is later code
that is much like the faulty code, differs from it, and is not itself rejected:

    let t = s;            let t = s.clone();
    println!("{s}{t}");   println!("{s}{t}");
"""

import re
from collections.abc import Iterator, Sequence, Set
from difflib import SequenceMatcher

from tree_sitter import Node

from guardrail.languages._trees import text_of
from guardrail.languages.rust.build.assembly import Block, Program, code_in
from guardrail.languages.rust.build.diagnostics._rustc import Diagnostic

_ALIKE = 0.6
# Neighbours in one block are often alike by nature, as `add` and `subtract` are.
_ALIKE_IN_ONE_BLOCK = 0.8
# The comparison is quadratic.
_MOST_WORDS = 3_000
_IN_ANY_CODE = re.compile(
    r"\W.*|fn|main|let|mut|pub|use|std|impl|struct|self|if|else|for|in|println", re.DOTALL
)

Words = Sequence[str]


def is_corrected(
    program: Program, errors: Sequence[Diagnostic], blocks: Sequence[Block], sound: Set[Block]
) -> bool:
    """Whether each error has its correction. `sound` are the blocks with no error of their own."""

    def has_correction(error: Diagnostic) -> bool:
        block, source = program.blocks.get(error.file), program.files.get(error.file)
        origin = source.origin(error.line) if source else None
        if block is None or origin is None or block.is_file:
            return False
        row = block.source.origins.index(origin)
        later = (each for each in blocks[blocks.index(block) + 1 :] if each in sound)
        return any(_revises(each, block, row, error) for each in later) or (
            len(errors) == 1 and _has_a_twin(block, row)
        )

    return bool(errors) and all(map(has_correction, errors))


def _revises(later: Block, faulty: Block, row: int, error: Diagnostic) -> bool:
    """It may show the whole code again, the faulty item, or only a line that rustc points to."""
    if later.path and faulty.path and later.path != faulty.path:
        return False
    item = _item_at(faulty, row)
    if _is_changed(faulty.words, later.words):
        return True
    if item and any(_is_changed(_words(item), _words(each)) for each in _items(later)):
        return True
    if _holds(faulty.words, later.words):
        return False
    shown = map(_words, re.findall(r"^ *\d+ [|+~](.*)", error.rendered, re.MULTILINE))
    return any(
        _is_changed(line, later.words) or (line == later.words and len(line) > 2) for line in shown
    )


def _has_a_twin(block: Block, row: int) -> bool:
    """A wrong and a right version in one block, each under a comment."""
    faulty = _item_at(block, row)
    following = faulty.next_named_sibling if faulty and _is_captioned(faulty) else None
    while following and following.type.endswith(("comment", "attribute_item")):
        following = following.next_named_sibling
    if faulty is None or following is None or not _is_captioned(following):
        return False
    return _is_changed(_words(faulty), _words(following), _ALIKE_IN_ONE_BLOCK)


def _is_changed(old: Words, new: Words, least: float = _ALIKE) -> bool:
    shared = set(old).intersection(new)
    if old == new or len(old) + len(new) > _MOST_WORDS or all(map(_IN_ANY_CODE.fullmatch, shared)):
        return False
    matcher = SequenceMatcher(None, old, new, autojunk=False)
    return matcher.quick_ratio() >= least and matcher.ratio() >= least


def _holds(whole: Words, part: Words) -> bool:
    return f" {' '.join(part)} " in f" {' '.join(whole)} "


def _is_captioned(node: Node) -> bool:
    above = node.prev_named_sibling
    return above is not None and bool(re.match("//[^/!]", text_of(above)))


def _item_at(block: Block, row: int) -> Node | None:
    return next((n for n in _items(block) if n.start_point.row <= row <= n.end_point.row), None)


def _items(block: Block) -> Iterator[Node]:
    return (node for node, _ in block.marked_nodes())


def _words(code: Node | str) -> Words:
    return [token.text for token in code_in(code if isinstance(code, str) else text_of(code))]
