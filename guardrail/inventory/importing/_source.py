"""What each kind of source is read into."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from guardrail.inventory._crate import CrateInfo

Progress = Callable[[str, int, int | None], None]
"""Is told a stage's name, how much of it is done, and how much there is, if that is known."""

_Item = TypeVar("_Item")
_STRIDE = 1_000


class Source(NamedTuple):
    kind: str
    date: str
    crates: Iterable[CrateInfo]
    """Of two with one name, the first counts."""
    notes: tuple[str, ...] = ()
    """What the user should know was left out."""


def counted(
    items: Iterable[_Item], stage: str, total: int | None, progress: Progress
) -> Iterator[_Item]:
    done = 0
    for done, item in enumerate(items, 1):
        if done % _STRIDE == 1:
            progress(stage, done, total)
        yield item
    progress(stage, done, done)
