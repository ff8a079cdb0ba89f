"""Reads the edits that agents make with `sed -i`. No pattern of theirs is ever run as one."""

import re
from collections.abc import Sequence
from itertools import pairwise

from guardrail._lazy_regex import lazy_regex
from guardrail.replies._edits import Draft
from guardrail.replies._shell_syntax import unescape

_ADDRESS = r"\d{1,9}|\$|/(?:[^/\\\n]|\\.)*+/"
_COMMAND = lazy_regex(
    rf"""
    [\s;]*+ (?P<address>{_ADDRESS})? (?P<range>,(?:{_ADDRESS}))? \s*+
    (?: (?P<verb>[aic]) \s*+ (?:\\\n?)? (?P<text>(?:[^\\\n]|\\.)*+)
      | s(?P<mark>[^\w\s\\]) (?P<old>(?:\\.|(?!(?P=mark))[^\\])*+) (?P=mark)
        (?P<new>(?:\\.|(?!(?P=mark))[^\\])*+) (?P=mark) (?P<flags>\w*+)
      | d )
    """,
    re.VERBOSE | re.DOTALL,
)
_ESCAPED = lazy_regex(r"\\([^\w\\])", re.DOTALL)
_NOT_LITERAL = lazy_regex(r"(?<!\\)[\[*]|\\[\w({+?|]")
_MATCHED_TEXT = lazy_regex(r"\\.|&", re.DOTALL)


def read_sed(arguments: Sequence[str], draft: Draft, line: int) -> None:
    if not any(re.match(r"-[a-zA-Z]*?i|--in-place", word) for word in arguments):
        return
    marked = ("-e", "--expression")
    scripts = [word for flag, word in pairwise(arguments) if flag in marked]
    operands = [word for word in arguments if word and not word.startswith("-")]
    script = "\n".join(scripts or operands[:1])
    files = set(operands) - set(scripts or operands[:1])
    for name in sorted(filter(draft.kind_of, files)):
        draft.spend(len(script))
        position = 0
        while command := _COMMAND.match(script, position):
            position = command.end()
            if command["verb"]:
                _add_lines(command, name, draft, line)
            elif command["mark"]:
                _substitute(command, name, draft, line)
        if script[position:].strip("; \n"):
            reason = f"what `sed` would do to {name} is not known until it runs"
            draft.unreadable(reason, draft.languages.of_file(name), line)


def _add_lines(command: re.Match[str], name: str, draft: Draft, line: int) -> None:
    text = _plain(command["text"])
    current = draft.text_of(name)
    row = _row(command["address"] or "", current) if current else None
    if row is None or command["verb"] == "c":
        draft.fragment(name, text, line=line)
    else:
        draft.insert(name, row + (command["verb"] == "a"), text, line)


def _row(address: str, text: str) -> int | None:
    if address.isdecimal():
        return int(address) - 1
    if address == "$":
        return text.removesuffix("\n").count("\n")
    wanted = _literal(address[1:-1])
    found = text.find(wanted) if wanted else -1
    return text.count("\n", 0, found) if found >= 0 else None


def _substitute(command: re.Match[str], name: str, draft: Draft, line: int) -> None:
    pattern, address, current = command["old"], command["address"], draft.text_of(name)
    takes_rest = pattern.removesuffix("$").endswith(".*")
    old = _literal(pattern.removesuffix("$").removesuffix(".*") if takes_rest else pattern)
    lines = (current or "").split("\n")
    rows = [row for row, text in enumerate(lines) if old and old in text]
    if pattern.startswith("^"):
        rows = [row for row in rows if lines[row].startswith(old)]
    if address and not command["range"]:
        draft.spend(len(address) * len(rows))
        rows = [row for row in rows if _selects(address, row, lines)]
    if not rows or command["range"]:
        draft.fragment(name, _replacement(command["new"], old, draft), old, line)
        return
    for row in rows:
        found = lines[row][lines[row].index(old) :] if takes_rest else old
        new = _replacement(command["new"], found, draft)
        count = lines[row].count(found) if "g" in command["flags"] else 1
        draft.spend(len(new) * count)
        lines[row] = lines[row].replace(found, new, count)
    draft.write(name, "\n".join(lines))


def _selects(address: str, row: int, lines: Sequence[str]) -> bool:
    if address.startswith("/"):
        return _literal(address[1:-1]) in lines[row]
    return row + 1 == (len(lines) - (not lines[-1]) if address == "$" else int(address))


def _replacement(template: str, found: str, draft: Draft) -> str:
    draft.spend(len(template) + len(found) * template.count("&"))
    escaped = found.replace("\\", "\\\\")
    return _plain(_MATCHED_TEXT.sub(lambda part: escaped if part[0] == "&" else part[0], template))


def _literal(pattern: str) -> str:
    """The text that a pattern stands for, or "" if it stands for more than one."""
    pattern = pattern.removeprefix("^").removesuffix("$")
    return "" if _NOT_LITERAL.search(pattern) else _plain(pattern)


def _plain(text: str) -> str:
    return unescape(_ESCAPED.sub(r"\1", text))
