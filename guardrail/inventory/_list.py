"""A list of names, with a name in the first column of each line, however it was saved."""

import hashlib
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from itertools import islice
from typing import Any

from guardrail._errors import GuardrailError
from guardrail._text import printable
from guardrail.inventory import _search
from guardrail.inventory._crate import CrateInfo
from guardrail.inventory._names import is_valid, key_of
from guardrail.inventory._starter import starters

_HEADING = re.compile(
    r"(crate|package|dependency|library)?[ _-]?names?|crates?|packages?|(dependenc|librar)(y|ies)"
)
_SEPARATOR = re.compile("[\t,;|]")
_QUOTED_CELL = re.compile('[\t,;]"')
_PADDING = " \"'`\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}"
# A version or a remark may follow a name: `serde 1.0`, `serde = "1"`, `serde@1`, `serde # why`.
_NAME = re.compile(r"(?:[-*] )?([\w-]+)(?:\s*[=@#(].*|\s+v?\d.*|\s\s.*)?", re.ASCII)
_MOST_TITLE_LINES = 5


class NameList:
    """Names held in memory: a closed list, or the starter list."""

    source = "list"

    def __init__(self, packages: Iterable[str]) -> None:
        self._packages = {key_of(package): package for package in packages}
        self._image = cache(lambda: _search.index_image(self._best_known()))
        self.evidence = cache(self._evidence)

    def get(self, key: str) -> CrateInfo | None:
        return CrateInfo(package) if (package := self._packages.get(key)) else None

    def names(self) -> Collection[str]:
        return self._packages.keys()

    def candidates(self, key: str) -> Collection[str]:
        return self.names()

    def downloads(self, keys: Iterable[str]) -> Mapping[str, int]:
        return {key: 0 for key in keys if key in self._packages}

    def provider_of(self, library: str) -> str | None:
        return None

    def search(self, task: str, limit: int) -> list[str]:
        return _search.query_image(self._image(), task, limit)

    def crates(self) -> Iterator[CrateInfo]:
        return (CrateInfo(package) for _, package in sorted(self._packages.items()))

    def _evidence(self) -> dict[str, Any]:
        digest = hashlib.sha256("\n".join(sorted(self._packages)).encode())
        return {"hash": digest.hexdigest(), "kind": "list", "crates": len(self._packages)}

    def _best_known(self) -> Iterable[CrateInfo]:
        keys = dict.fromkeys([*(k for k in starters() if k in self._packages), *self._packages])
        return (CrateInfo(self._packages[key]) for key in islice(keys, _search.SEARCHED))


def read_names(text: str, source: str) -> list[str]:
    """The packages that a list names, spelt as the registry is likeliest to spell them."""
    if text.lstrip().startswith("<"):
        raise GuardrailError(f"{source} is a web page or XML, not a list of crates.")
    rows = _first_cells(text, source)
    names = []
    for number, cell in rows[_start(rows) :]:
        if not (name := _name_in(cell)):
            raise GuardrailError(
                f"{source}, line {number}: `{printable(cell[:80])}` is not a crate name. Put one"
                " name in the first column of each line, or begin the line with #."
            )
        names.append(_respelt(name))
    if not names:
        raise GuardrailError(f"{source} names no crates. Put one name on each line.")
    return names


def _first_cells(text: str, source: str) -> list[tuple[int, str]]:
    """The first column that is in use, by line number, without blanks and remarks."""
    rows = [(number, cells) for number, cells in _rows(text, source) if any(cells)]
    if all(len(cells) - cells.count("") == 1 for _, cells in rows):
        column = [(number, "".join(cells)) for number, cells in rows]
    else:
        at = min(cells.index(next(filter(None, cells))) for _, cells in rows)
        column = [(number, cells[at]) for number, cells in rows]
    return [(number, cell) for number, cell in column if cell.strip("-:=\x1a")]


def _rows(text: str, source: str) -> Iterator[tuple[int, list[str]]]:
    quote_from = None
    for number, line in enumerate(text.split("\n"), 1):
        is_odd = line.count('"') % 2
        if quote_from:
            quote_from = None if is_odd else quote_from
        elif not line.lstrip(_PADDING).startswith(("#", "//", "sep=")):
            cells = _SEPARATOR.split(line.lstrip(" |"))
            yield number, [cell.strip(_PADDING) for cell in cells]
            # A spreadsheet quotes a cell that has a line break in it.
            quote_from = number if is_odd and _QUOTED_CELL.search(line) else None
    if quote_from:
        raise GuardrailError(f"{source}, line {quote_from}: a quotation mark is never closed.")


def _start(rows: list[tuple[int, str]]) -> int:
    """Where the names begin, below any title and header."""
    top = [cell for _, cell in rows[:_MOST_TITLE_LINES]]
    for at, cell in enumerate(top):
        # `names` is a real crate too, so below another name it is no header.
        is_header = _HEADING.fullmatch(cell.lower())
        if is_header and (cell != "names" or not any(map(_name_in, top[:at]))):
            return at + 1
    return next((at for at, cell in enumerate(top) if _name_in(cell)), 0)


def _name_in(cell: str) -> str | None:
    if is_valid(cell):
        return cell
    match = _NAME.fullmatch(cell)
    return match[1] if match and is_valid(match[1]) else None


def _respelt(name: str) -> str:
    """Cargo wants the registry's own spelling, which is all but always in lower case."""
    if starter := starters().get(key_of(name)):
        return starter.package
    is_typists_case = name.isupper() or name in (name.title(), name.capitalize())
    return name.lower() if is_typists_case else name
