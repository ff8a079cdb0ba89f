"""Finds manifests that stand among Rust or prose, with or without a comment mark in front."""

import re
from collections.abc import Iterator

from guardrail.replies import Block

_TABLES = (
    r"package|workspace|lib|features|\[bin\]|(?:target\.[^\n]*\.)?(?:dev-|build-)?dependencies"
)
_HEADER = re.compile(rf"\[(?:{_TABLES})(?:\.[\w.-]++)?\][ \t]*+(?:$|#|//|[\w-]++ *+=)")
_MARGIN = re.compile(r"[ \t]*+(?://[/!]?|/\*++|\*|#(?= *+\[))?[ \t]*+")
_HASH_MARGIN = re.compile(r"[ \t]*+#?[ \t]*+")
_ENTRY = re.compile(r"""[\w."-]++[ \t]*+=[ \t]*+(?:["'\[{\d]|true|false)""")
_REQUIREMENT = re.compile(
    r"""[\w-]++[ \t]*+=[ \t]*+(?:"(?:[\^~=]|>=? ?)?[\d*][\w.*+-]*+(?:, ?<[^"\n]{1,20})?"|"""
    r"""\{[ \t]*+(?:version|git|path|package|(?:default-)?features)[ \t]*+=)"""
)
_ANY_HEADER = re.compile(r"\[\[?[a-z][\w.-]*+\]\]?[ \t]*+$")
_MENTION_REACH = 3


def is_manifest(text: str) -> bool:
    """Whether TOML is cargo's, going by its tables."""
    if "[project]" in text or "[tool." in text or "[addresses]" in text:
        return False
    return "dependencies]" in text or "dependencies." in text or "[package]" in text


def lists_requirements(text: str) -> bool:
    """Whether TOML with no table is a list such as `serde = "1"`."""
    lines = (line.strip() for line in text.split("\n"))
    entries = [line for line in lines if line and not line.startswith(("#", "//", "..."))]
    return bool(entries) and all(map(_REQUIREMENT.match, entries))


def manifests_among(block: Block) -> Iterator[Block]:
    lines = block.text.split("\n") if "=" in block.text else []
    row, mentioned = 0, -_MENTION_REACH - 1
    while row < len(lines):
        line = lines[row]
        if "[" in line or "=" in line:
            cut = _width(_MARGIN, line)
            introduced = row - mentioned <= _MENTION_REACH and not _is_statement(line)
            if _HEADER.match(line, cut) or (introduced and _REQUIREMENT.match(line, cut)):
                margin = _HASH_MARGIN if "#" in line[:cut] else _MARGIN
                taken, indents = _manifest_at(lines, row, margin)
                yield block.part(row, "\n".join(taken), indents)
                row += len(taken)
                continue
        if "ependenc" in line or ".toml" in line:
            mentioned = row
        row += 1


def _manifest_at(
    lines: list[str], start: int, margin: re.Pattern[str]
) -> tuple[list[str], list[int]]:
    """Its lines, and how much was cut from the front of each."""
    taken, indents = [], []
    depth = length = 0
    is_live = not lines[start][: _width(margin, lines[start])].strip()
    for row in range(start, len(lines)):
        cut = _width(margin, lines[row])
        line = lines[row][cut:].removesuffix("*/")
        if _is_statement(line):
            break
        if row == start or _continues(line, depth):
            # A dependency that is commented out under a live header is not listed.
            line = "" if is_live and lines[row][:cut].strip() else line
            depth += line.count("{") + line.count("[") - line.count("}") - line.count("]")
            length = row - start + 1
        elif not line.strip() or line.startswith(("# ", "...")) or lines[row][:cut].strip():
            line = ""
        else:
            break
        taken.append(line)
        indents.append(cut)
    length = max(length, 1)
    return taken[:length] or [""], indents[:length]


def _continues(line: str, depth: int) -> bool:
    if depth > 0 and line.startswith(('"', "]", "}")):
        return True
    return bool(_ENTRY.match(line) or _HEADER.match(line) or _ANY_HEADER.match(line))


def _is_statement(line: str) -> bool:
    return line.rstrip().endswith(";")


def _width(margin: re.Pattern[str], line: str) -> int:
    match = margin.match(line)
    return match.end() if match else 0
