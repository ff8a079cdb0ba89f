"""Lets the blocks of one reply rely on each other, as its reader does."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from guardrail.rust._outline import Outline, Scope

_MAIN = re.compile(r"fn\s++main\s*+\(")
_RELATIVE = (("crate",), ("self",), ("super",))


class Block(NamedTuple):
    outline: Outline
    path: str | None


def is_program(outline: Outline) -> bool:
    """Whether a block has a `main` and imports of its own, and so claims to be whole."""
    has_imports = any(mention.form != "path" for mention in outline.mentions)
    return has_imports and _MAIN.search(outline.text) is not None


def hosts(blocks: Sequence[Block]) -> Iterator[tuple[Outline, Scope]]:
    """For each block that may borrow names, a scope with those names.

    Two blocks that are named as different files share nothing. A whole program borrows only from
    the blocks before it, and not even from those if one of them was a program too.
    """
    if len(blocks) < 2:
        return
    everything = _pool(block.outline for block in blocks)
    by_path: dict[str | None, list[Outline]] = {None: []}
    for block in blocks:
        by_path.setdefault(block.path, []).append(block.outline)
    unnamed = _pool(by_path.pop(None))
    pools = {path: _pool(outlines, unnamed) for path, outlines in by_path.items()}
    declared = _pool([])
    declared.names = {k: b for k, b in unnamed.names.items() if b[0].kind in ("module", "type")}
    has_had_main = False
    for index, (outline, path) in enumerate(blocks):
        if not is_program(outline):
            yield outline, pools[path] if path else everything
        elif has_had_main:
            yield outline, declared
        else:
            earlier = (b.outline for b in blocks[:index] if not path or b.path in (None, path))
            yield outline, _pool(earlier, declared)
        has_had_main = has_had_main or _MAIN.search(outline.text) is not None


def _pool(outlines: Iterable[Outline], outer: Scope | None = None) -> Scope:
    pool = Scope(Outline(""), 0, 0, None)
    pool.parent = outer
    for outline in outlines:
        pool.names |= outline.top.names
        pool.globs += (glob for glob in outline.top.globs if glob.path[:1] not in _RELATIVE)
    pool.globs = list(dict.fromkeys(pool.globs))
    return pool
