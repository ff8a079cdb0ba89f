"""Reads unified diffs, Codex's `*** Begin Patch`, and the SEARCH/REPLACE blocks of aider."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from guardrail._lazy_regex import lazy_regex
from guardrail.replies._edits import Draft, Hunk
from guardrail.replies._languages import Languages

_OPERATION = lazy_regex(r"\*\*\* (Add File|Update File|Delete File|Move to): *(.+)")
_RANGE = lazy_regex(r"@@ -(\d{1,9})(?:,(\d{1,9}))? ")
_NO_FILE = "/dev/null"

_SEARCH = lazy_regex(r"(?:<{3,9}|-{3,9}) SEARCH>?")
_DIVIDER = lazy_regex(r"={3,9}")
_REPLACE = lazy_regex(r"(?:>{3,9}|\+{3,9}) REPLACE>?")
_ROO_PREAMBLE = lazy_regex(r"\A(?::(?:start|end)_line: *\d+ *\n)+(?:-{7}\n)?")
_FILE_NAME = lazy_regex(r"[\w.\\/@~:+ -]*\w\.\w{1,8}|\w+file")
_FENCE = ("```", "~~~")
_FENCE_LABEL = lazy_regex(r"[`~]+ *(\w+)")


@dataclass(slots=True)
class _Change:
    name: str
    creates: bool = False
    moves_to: str | None = None
    hunks: list[Hunk] = field(default_factory=list)


def has_diff(text: str) -> bool:
    return "+++ " in text or "*** Add File:" in text or "*** Update File:" in text


def read_diffs(text: str, draft: Draft, line: int = 1) -> bool:
    """Applies every diff in the text, and says whether there was one."""
    if not has_diff(text):
        return False
    lines = text.split("\n")
    changes: list[_Change] = []
    row = 0
    while row < len(lines):
        indent = len(lines[row]) - len(lines[row].lstrip(" "))
        change, row = _header(lines, row, indent)
        if change is not None:
            change.hunks, row = _hunks(lines, row, indent, line)
            changes.append(change)
    for change in changes:
        _apply(change, draft)
    return bool(changes)


def read_hunks(name: str, text: str, draft: Draft, *, creates: bool = False) -> None:
    """Applies a diff that has no header, since its file is named elsewhere."""
    _apply(_Change(name, creates, hunks=_hunks(text.split("\n"), 0, 0, 1)[0]), draft)


def _apply(change: _Change, draft: Draft) -> None:
    if change.creates and change.hunks:
        text = "".join(hunk.without("-") for hunk in change.hunks)
        draft.write(change.name, text, change.hunks[0].line, indent=1)
    else:
        draft.patch(change.name, change.hunks)
    if change.moves_to:
        draft.move(change.name, change.moves_to)


def _header(lines: list[str], row: int, indent: int) -> tuple[_Change | None, int]:
    """The change that starts at this row, if any, and the row to go on from."""
    first = lines[row][indent:]
    second = lines[row + 1][indent:] if row + 1 < len(lines) else ""
    if first.startswith("--- ") and second.startswith("+++ "):
        old, new = _file_name(first), _file_name(second)
        if new == _NO_FILE:
            return None, row + 2
        if new.startswith("b/") and (old.startswith("a/") or old == _NO_FILE):
            new = new[2:]
        return _Change(new, creates=old == _NO_FILE), row + 2
    operation = _OPERATION.match(first)
    if operation is None or operation[1] not in ("Add File", "Update File"):
        return None, row + 1
    change = _Change(operation[2].strip(), creates=operation[1] == "Add File")
    if (move := _OPERATION.match(second)) and move[1] == "Move to":
        change.moves_to = move[2].strip()
        return change, row + 2
    return change, row + 1


def _file_name(header: str) -> str:
    return header[4:].partition("\t")[0].strip().strip('"')


def _hunks(lines: list[str], row: int, indent: int, first_line: int) -> tuple[list[Hunk], int]:
    """Models miscount, so a hunk ends where its lines do, whatever its header says."""
    hunks = []
    header = ""
    while True:
        start = row
        while row < len(lines) and _is_in_hunk(lines, row, indent):
            row += 1
        body = [each[indent:] or " " for each in lines[start:row] if each[indent:][:1] != "\\"]
        while body and body[-1] == " ":
            body.pop()
        if body:
            hunks.append(_hunk(header, body, first_line + start))
        header = lines[row][indent:] if row < len(lines) else ""
        if not header.startswith("@@"):
            return hunks, row
        row += 1


def _is_in_hunk(lines: list[str], row: int, indent: int) -> bool:
    line = lines[row]
    if line[:indent].strip():
        return False
    if line.startswith("--- ", indent) and row + 1 < len(lines):
        return not lines[row + 1].startswith("+++ ", indent)
    return line[indent : indent + 1] in ("", " ", "+", "-", "\\")


def _hunk(header: str, body: list[str], line: int) -> Hunk:
    if numbers := _RANGE.match(header):
        # An empty range names the line before it, and any other its own first line.
        row = int(numbers[1]) if numbers[2] == "0" else max(int(numbers[1]) - 1, 0)
        return Hunk(tuple(body), line, row=row)
    heading = header[2:].strip()
    return Hunk(tuple(body), line, heading="" if heading.endswith("@@") else heading)


def read_search_replace(text: str, draft: Draft, line: int = 1, name: str | None = None) -> bool:
    """Applies every block, to `name` or else to the file named above it. True if there was one."""
    if " SEARCH" not in text:
        return False
    lines = text.split("\n")
    named, blocks = name, list(_search_replace_blocks(lines))
    for row, divider, old, new in blocks:
        named = name or _name_above(lines, row, named, draft.languages)
        if named is not None:
            draft.replace(named, old, new, line + divider + 1)
    return bool(blocks)


def replacements_in(text: str) -> list[tuple[str, str]]:
    """What each SEARCH/REPLACE block searches for, and what it puts there."""
    return [(old, new) for _, _, old, new in _search_replace_blocks(text.splitlines())]


def _search_replace_blocks(lines: list[str]) -> Iterator[tuple[int, int, str, str]]:
    """The rows of each block's opening and its divider, and its two texts."""
    row = 0
    while (row := _next(_SEARCH, lines, row - 1)) < len(lines):
        divider = _next(_DIVIDER, lines, row)
        end = _next(_REPLACE, lines, divider)
        old = _ROO_PREAMBLE.sub("", _joined(lines[row + 1 : divider]))
        yield row, divider, old, _joined(lines[divider + 1 : end])
        row = end + 1


def _next(marker: re.Pattern[str], lines: list[str], row: int) -> int:
    rows = range(row + 1, len(lines))
    return next((each for each in rows if marker.fullmatch(lines[each].strip())), len(lines))


def _joined(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _name_above(
    lines: list[str], row: int, previous: str | None, languages: Languages
) -> str | None:
    """The name stands just inside the fence or just above it, or is that of the block before."""
    above = [line.strip() for line in reversed(lines[max(row - 3, 0) : row])]
    for line in above:
        name = line.strip("#*`: ")
        if len(name) < 256 and _FILE_NAME.fullmatch(name) and not line.startswith(_FENCE):
            return name if "/" in name.partition(" ")[0] else name.rpartition(" ")[2]
        if line and not line.startswith(_FENCE):
            break
    labels = (fence[1].lower() for fence in map(_FENCE_LABEL.match, above) if fence)
    language = next(filter(None, map(languages.of_label, labels)), None)
    return previous or (f"edit{language.signs.suffixes[0]}" if language else None)
