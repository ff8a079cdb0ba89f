"""Reads SEARCH/REPLACE blocks, as aider, Cline and Roo write them."""

import re

from guardrail.replies._edits import Draft

_SEARCH = re.compile(r"(?:<{3,9}|-{3,9}) SEARCH>?")
_DIVIDER = re.compile(r"={3,9}")
_REPLACE = re.compile(r"(?:>{3,9}|\+{3,9}) REPLACE>?")
_ROO_PREAMBLE = re.compile(r"\A(?::(?:start|end)_line: *\d+ *\n)+(?:-{7}\n)?")
_FILE_NAME = re.compile(r"[\w.\\/@~:+ -]*\w\.\w{1,8}|\w+file")
_FENCE = ("```", "~~~")
_RUST_FENCE = re.compile(r"[`~]+ *(?:rust|rs)\b", re.IGNORECASE)
_UNNAMED = "edit.rs"


def read_search_replace(text: str, draft: Draft, line: int = 1, name: str | None = None) -> bool:
    """Applies every block, to `name` or else to the file named above it. True if there was one."""
    if " SEARCH" not in text:
        return False
    lines = text.split("\n")
    found = False
    named = name
    row = 0
    while row < len(lines):
        if not _SEARCH.fullmatch(lines[row].strip()):
            row += 1
            continue
        found = True
        named = name or _name_above(lines, row, named)
        divider = _next(_DIVIDER, lines, row)
        end = _next(_REPLACE, lines, divider)
        old = _ROO_PREAMBLE.sub("", _joined(lines[row + 1 : divider]))
        if named is not None:
            draft.replace(named, old, _joined(lines[divider + 1 : end]), line + divider + 1)
        row = end + 1
    return found


def _next(marker: re.Pattern[str], lines: list[str], row: int) -> int:
    rows = range(row + 1, len(lines))
    return next((each for each in rows if marker.fullmatch(lines[each].strip())), len(lines))


def _joined(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _name_above(lines: list[str], row: int, previous: str | None) -> str | None:
    """The name stands just inside the fence or just above it, or is that of the block before."""
    above = [line.strip() for line in reversed(lines[max(row - 3, 0) : row])]
    for line in above:
        name = line.strip("#*`: ")
        if len(name) < 256 and _FILE_NAME.fullmatch(name) and not line.startswith(_FENCE):
            return name if "/" in name.partition(" ")[0] else name.rpartition(" ")[2]
        if line and not line.startswith(_FENCE):
            break
    if previous is None and any(_RUST_FENCE.match(line) for line in above):
        return _UNNAMED
    return previous
