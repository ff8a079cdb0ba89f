"""Reads a list of names, with one in the first column of each line, however it was saved."""

import csv
import re
from collections.abc import Iterable, Iterator

from guardrail._errors import GuardrailError
from guardrail.files import printable
from guardrail.inventory._names import is_valid, key_of
from guardrail.inventory._starter import is_starter, starters

_HEADING = re.compile(
    r"(crate|package|dependency|library)?[ _-]?names?|crates?|packages?|(dependenc|librar)(y|ies)"
)
_NAME_HEADING = re.compile("(crate|package)([ _-]?name)?|name")
_SUMS = ("total", "totals", "grand total")
_SEPARATOR = re.compile("[\t,;|]")
_QUOTED_CELL = re.compile('[\t,;]"')
_REMARKS = ("#", "//", "sep=")
_PADDING = " \"'`\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}"
_MARGIN = _PADDING + "\t,;|"
# A version or a remark may follow a name: `serde 1.0`, `serde = "1"`, `serde@1`, `serde # why`.
_NAME = re.compile(r"(?:[-*] )?([\w-]+)(?:\s*[=@#(].*|\s+v?\d.*|\s\s.*)?", re.ASCII)
_MOST_TITLE_LINES = 5


def read_names(text: str, source: str) -> list[str]:
    """The packages that a list names, spelt as the registry is likeliest to spell them."""
    if text.lstrip().startswith("<"):
        raise GuardrailError(f"{source} is a web page or XML, not a list of crates.")
    rows = _named_column(text, source) or _first_cells(text, source)
    start = _start(rows)
    if start and rows[-1][1].lower() in _SUMS:
        rows.pop()
    names = []
    for number, cell in rows[start:]:
        if not (name := _name_in(cell)):
            raise GuardrailError(
                f"{source}, line {number}: `{printable(cell[:80])}` is not a crate name. Put one"
                " name in the first column of each line, or begin the line with #."
            )
        names.append(_respelt(name))
    if not names:
        raise GuardrailError(f"{source} names no crates. Put one name on each line.")
    return names


def _named_column(text: str, source: str) -> list[tuple[int, str]]:
    """The column that a header calls `name` or the like, if it is not the first."""
    lines = text.split("\n")
    for above, line in enumerate(lines[:_MOST_TITLE_LINES]):
        if not (separator := _SEPARATOR.search(line)) or line.startswith(_REMARKS):
            continue
        cells = [cell.strip(_PADDING).lower() for cell in line.split(separator[0])]
        first = next(filter(None, cells), "")
        # In `serde,crate` the second cell is a remark.
        if _HEADING.fullmatch(first) or is_starter(first):
            break
        at = next((at for at, cell in enumerate(cells) if _NAME_HEADING.fullmatch(cell)), None)
        if at is not None:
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
    is_plain = name.islower() or name.isupper() or name in (name.title(), name.capitalize())
    return name.lower() if is_plain else name
