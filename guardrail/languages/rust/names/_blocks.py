"""Lets the blocks of one reply rely on each other, as its reader does."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from guardrail.languages.rust.names._outline import Outline, Scope

_RELATIVE = (("crate",), ("self",), ("super",))


class Block(NamedTuple):
    outline: Outline
    path: str | None


def hosts(blocks: Sequence[Block]) -> Iterator[tuple[Outline, Scope]]:
    """For each block that may borrow names, a scope with those names.

    Two blocks that are named as different files share nothing. The first whole program takes no
    imports from the blocks after it, so a stream can be judged as soon as that program ends.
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
    first = next((block.outline for block in blocks if block.outline.is_program), None)
    for index, (outline, path) in enumerate(blocks):
        if outline is not first:
            yield outline, pools[path] if path else everything
        else:
            earlier = (b.outline for b in blocks[:index] if not path or b.path in (None, path))
            yield outline, _pool(earlier, declared)


def _pool(outlines: Iterable[Outline], outer: Scope | None = None) -> Scope:
    pool = Scope(Outline(""), 0, 0, None)
    pool.parent = outer
    for outline in outlines:
        pool.names |= outline.top.names
        pool.globs += (glob for glob in outline.top.globs if glob.path[:1] not in _RELATIVE)
    pool.globs = list(dict.fromkeys(pool.globs))
    return pool
