"""Lists of names: as a catalogue, and as a file with a name to a line, however it was saved."""

import csv
import hashlib
import io
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import Any, Literal

from guardrail._errors import GuardrailError
from guardrail.files import printable
from guardrail.inventory import _search
from guardrail.inventory._package import Package
from guardrail.inventory._registry import Registry

# NOUN is the registry's word for a package.
_HEADING = (
    "(NOUN|package|dependency|library)?[ _-]?names?|NOUNs?|packages?|(dependenc|librar)(y|ies)"
)
_NAME_HEADING = "(NOUN|package)([ _-]?name)?|name"
_DESCRIPTION_HEADINGS = ("description", "summary")
_SUMS = ("total", "totals", "grand total")
_SEPARATOR = re.compile("[\t,;|]")
_QUOTED_CELL = re.compile('[\t,;]"')
_REMARKS = ("#", "//", "sep=")
_PADDING = " \"'`\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}"
_MARGIN = _PADDING + "\t,;|"
# A version or a remark may follow a name: `serde 1.0`, `serde = "1"`, `serde@1`, `serde # why`.
_NAME = re.compile(r"(?:[-*] )?(@?[\w./-]+)(?:\s*[=@#(].*|\s+v?\d.*|\s\s.*)?", re.ASCII)
_MOST_TITLE_LINES = 5


class NameList:
    """Names held in memory: a closed list, or the starter list."""

    source = "list"

    def __init__(
        self, names: Iterable[str], registry: Registry, descriptions: Mapping[str, str] = {}
    ) -> None:
        self._registry, self._descriptions = registry, descriptions
        self._packages = {registry.key_of(name): name for name in names}
        self._image = cache(lambda: _search.index_image(self._best_known(), registry))
        self.evidence = cache(self._evidence)

    def get(self, key: str) -> Package | None:
        return self._package(key) if key in self._packages else None

    def names(self) -> Collection[str]:
        return self._packages.keys()

    def candidates(self, key: str) -> Collection[str]:
        return self.names()

    def downloads(self, keys: Iterable[str]) -> Mapping[str, int]:
        return {key: 0 for key in keys if key in self._packages}

    def provider_of(self, library: str) -> str | None:
        return None

    def search(self, task: str, limit: int) -> list[str]:
        return _search.query_image(self._image(), task, limit, self._registry)

    def packages(self) -> Iterator[tuple[str, Package]]:
        return ((key, self._package(key)) for key in sorted(self._packages))

    def verify(self) -> None:
        """A list is hashed as it is read, so it cannot differ from its hash."""

    def _evidence(self) -> dict[str, Any]:
        digest = hashlib.sha256("\n".join(sorted(self._packages)).encode())
        return {"hash": digest.hexdigest(), "kind": "list", "crates": len(self._packages)}

    def _best_known(self) -> Iterable[Package]:
        known = (key for key in self._registry.starters if key in self._packages)
        keys = dict.fromkeys([*known, *self._packages])
        return map(self._package, islice(keys, _search.SEARCHED))

    def _package(self, key: str) -> Package:
        return Package(self._packages[key], description=self._descriptions.get(key, ""))


def format_of(head: bytes) -> Literal["snapshot", "gzip", "zip", "tar", "list"]:
    """Tells by a file's first 512 bytes. Whatever is nothing else is taken for a list."""
    if head.startswith(b"SQLite format 3\x00"):
        return "snapshot"
    if head.startswith(b"\x1f\x8b"):
        return "gzip"
    if head.startswith(b"PK\x03\x04"):
        return "zip"
    return "tar" if head.startswith((b"ustar\0", b"ustar  \0"), 257) else "list"


def read_names(text: str, source: str, registry: Registry) -> list[str]:
    """The packages that a list names, spelt as the registry is likeliest to spell them."""
    noun = registry.signs.noun
    if text.lstrip().startswith("<"):
        raise GuardrailError(f"{source} is a web page or XML, not a list of {noun}s.")
    rows = _named_column(text, source, registry) or _first_cells(text, source)
    start = _start(rows, registry)
    if start and rows[-1][1].lower() in _SUMS:
        rows.pop()
    names = []
    for number, cell in rows[start:]:
        if not (name := _name_in(cell, registry)):
            raise GuardrailError(
                f"{source}, line {number}: `{printable(cell[:80])}` is not a {noun} name. Put one"
                " name in the first column of each line, or begin the line with #."
            )
        names.append(_respelt(name, registry))
    if not names:
        raise GuardrailError(f"{source} names no {noun}s. Put one name on each line.")
    return names


def read_descriptions(text: str, registry: Registry) -> dict[str, str]:
    """By key, where the list's header has a column of them."""
    lines = io.StringIO(text)
    for line in islice(lines, _MOST_TITLE_LINES):
        separator = found[0] if (found := _SEPARATOR.search(line)) else ","
        cells = [cell.strip(_PADDING + "\n").lower() for cell in line.split(separator)]
        names = [at for at, cell in enumerate(cells) if _is_heading(_HEADING, cell, registry)]
        abouts = [at for at, cell in enumerate(cells) if cell in _DESCRIPTION_HEADINGS]
        if names and abouts:
            break
    else:
        return {}
    name, about, described = names[0], abouts[0], {}
    # They only guide a search, so a broken cell costs the later descriptions and no name.
    with suppress(csv.Error):
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True):
            if len(row) > max(name, about) and row[about]:
                described[registry.key_of(row[name].strip(_PADDING))] = row[about].strip()
    return described


def _named_column(text: str, source: str, registry: Registry) -> list[tuple[int, str]]:
    """The column that a header calls `name` or the like, if it is not the first."""
    lines = text.split("\n")
    for above, line in enumerate(lines[:_MOST_TITLE_LINES]):
        if not (separator := _SEPARATOR.search(line)) or line.startswith(_REMARKS):
            continue
        cells = [cell.strip(_PADDING).lower() for cell in line.split(separator[0])]
        first = next(filter(None, cells), "")
        # In `serde,package` the second cell is a remark.
        if _is_heading(_HEADING, first, registry) or registry.is_starter(first):
            break
        named = (at for at, cell in enumerate(cells) if _is_heading(_NAME_HEADING, cell, registry))
        if (at := next(named, None)) is not None:
            reader = csv.reader(lines[above:], delimiter=separator[0], skipinitialspace=True)
            try:
                column = [(above + reader.line_num, row[at]) for row in reader if at < len(row)]
            except csv.Error as error:
                raise GuardrailError(f"{source}, line {above + reader.line_num}: {error}") from None
            cleaned = _filled((number, cell.strip(_PADDING)) for number, cell in column)
            return cleaned if all(cell.lower() != cells[at] for _, cell in cleaned[1:]) else []
    return []


def _filled(column: Iterable[tuple[int, str]]) -> list[tuple[int, str]]:
    """Without empty cells, the rules of a table, and DOS's end-of-file mark."""
    return [(number, cell) for number, cell in column if cell.strip("-:=\x1a")]


def _first_cells(text: str, source: str) -> list[tuple[int, str]]:
    """The first column that is in use, by line number, without blanks and remarks."""
    rows, is_table = [], False
    for number, line in _lines(text, source):
        if content := line.strip(_MARGIN):
            cell, *others = _SEPARATOR.split(content, 1)
            margin = line.partition(content)[0].lstrip(" |")
            column = len(_SEPARATOR.findall(margin)) if margin else 0
            rows.append((number, column, cell.strip(_PADDING)))
            is_table = is_table or bool(others)
    first = min((column for _, column, _ in rows), default=0)
    # Where no line has two cells, a tab only indents.
    return _filled((n, cell) for n, column, cell in rows if column == first or not is_table)


def _lines(text: str, source: str) -> Iterator[tuple[int, str]]:
    quote_from = None
    for number, line in enumerate(text.split("\n"), 1):
        is_odd = line.count('"') % 2
        if quote_from:
            quote_from = None if is_odd else quote_from
        elif not line.lstrip(_PADDING).startswith(_REMARKS):
            yield number, line
            # A spreadsheet quotes a cell that has a line break in it.
            quote_from = number if is_odd and _QUOTED_CELL.search(line) else None
    if quote_from:
        raise GuardrailError(f"{source}, line {quote_from}: a quotation mark is never closed.")


def _start(rows: list[tuple[int, str]], registry: Registry) -> int:
    """Where the names begin, below any title and header."""
    top = [cell for _, cell in rows[:_MOST_TITLE_LINES]]
    for at, cell in enumerate(top):
        # `names` is a real package too, so below another name it is no header.
        is_header = _is_heading(_HEADING, cell.lower(), registry)
        if is_header and (cell != "names" or not any(_name_in(c, registry) for c in top[:at])):
            return at + 1
    return next((at for at, cell in enumerate(top) if _name_in(cell, registry)), 0)


def _is_heading(pattern: str, cell: str, registry: Registry) -> bool:
    return re.fullmatch(pattern.replace("NOUN", registry.signs.noun), cell) is not None


def _name_in(cell: str, registry: Registry) -> str | None:
    if registry.is_valid(cell):
        return cell
    match = _NAME.fullmatch(cell)
    return match[1] if match and registry.is_valid(match[1]) else None


def _respelt(name: str, registry: Registry) -> str:
    """An installer may want the registry's own spelling, which is all but always in lower case."""
    if starter := registry.starters.get(key := registry.key_of(name)):
        return starter.name
    is_plain = name.islower() or name.isupper() or name in (name.title(), name.capitalize())
    return name.lower() if is_plain and registry.key_of(name.lower()) == key else name
