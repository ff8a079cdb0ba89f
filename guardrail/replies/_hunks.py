"""A run of kept, removed and added lines, and how to apply it to a text."""

from bisect import bisect_left
from collections import deque
from dataclasses import dataclass
from itertools import accumulate


@dataclass(frozen=True, slots=True)
class Hunk:
    lines: tuple[str, ...]
    """Each starts with a space, `-` or `+`."""
    line: int = 1
    """Where the first of them stands in the patch."""
    row: int | None = None
    """How many lines of the file come before it, if the patch says."""
    heading: str = ""
    """A line of the file that comes before it, if the patch names one."""

    @property
    def old(self) -> list[str]:
        return [line[1:] for line in self.lines if line[0] != "+"]

    @property
    def new(self) -> list[str]:
        return [line[1:] for line in self.lines if line[0] != "-"]

    def without(self, marker: str) -> str:
        """One side of the hunk, with blanks for the other so that line numbers still hold."""
        return "".join("\n" if line[0] == marker else f"{line[1:]}\n" for line in self.lines)

    @classmethod
    def replacing(cls, old: str, new: str) -> "Hunk":
        removed = (f"-{line}" for line in old.removesuffix("\n").split("\n"))
        added = (f"+{line}" for line in new.removesuffix("\n").split("\n"))
        return cls((*removed, *added))


def apply_in_order(text: str, hunks: deque[Hunk]) -> str:
    """Takes hunks from the front for as long as each fits below the last, in one pass."""
    lines = _Lines(text)
    result: list[str] = []
    done = 0
    while hunks and (row := lines.locate(hunks[0], done)) is not None:
        hunk = hunks.popleft()
        result += lines.all[done:row] + hunk.new
        done = row + len(hunk.old)
    return "".join(f"{line}\n" for line in result + lines.all[done:])


class _Lines:
    """Finds lines whatever their indentation, as the agents' own tools do."""

    def __init__(self, text: str) -> None:
        self.all = text.removesuffix("\n").split("\n") if text else []
        self._bare = _bare(self.all)
        self._offsets = [0, *accumulate(len(line.strip()) + 1 for line in self.all)]

    def locate(self, hunk: Hunk, first: int) -> int | None:
        wanted = _bare(hunk.old)
        if hunk.row is not None and first <= hunk.row <= len(self.all):  # noqa: SIM102
            if self._bare.startswith(wanted, self._offsets[hunk.row]):
                return hunk.row
        if not hunk.old:
            return len(self.all)
        start = self._offsets[first]
        if hunk.heading:
            start = self._bare.find(f"\n{hunk.heading}", start)
        found = self._bare.find(wanted, start) if start >= 0 else -1
        return bisect_left(self._offsets, found) if found >= 0 else None


def _bare(lines: list[str]) -> str:
    return "".join(f"\n{line.strip()}" for line in lines) + "\n"
