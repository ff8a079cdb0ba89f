"""Finds manifests that stand among Rust or prose, with or without a comment mark in front."""

import re
from collections.abc import Iterator

from guardrail.replies import Block

_TABLES = (
    r"package|workspace|lib|features|\[bin\]|(?:target\.[^\n]*\.)?(?:dev-|build-)?dependencies"
)
_HEADER = re.compile(rf"\[(?:{_TABLES})(?:\.[\w.-]++)?\][ \t]*+(?:$|#|//|[\w-]++ *+=)")
_MARGIN = re.compile(r"[ \t>]*+(?://[/!]?|/\*++|\*|#(?= *+\[))?[ \t]*+")
_HASH_MARGIN = re.compile(r"[ \t]*+#?[ \t]*+")
_ENTRY = re.compile(r"""[\w."-]++[ \t]*+=[ \t]*+(?:["'\[{\d]|true|false)""")
_REQUIREMENT = re.compile(
    r"""[\w-]++[ \t]*+=[ \t]*+(?:"(?:[\^~=]|>=? ?)?[\d*][\w.*+-]*+(?:, ?<[^"\n]{1,20})?"|"""
    r"""\{[ \t]*+(?:version|git|path|package|(?:default-)?features)[ \t]*+=)"""
)
_ANY_HEADER = re.compile(r"\[\[?[a-z][\w.-]*+\]\]?[ \t]*+$")
_MENTION_REACH = 3
# `:dep serde = "1"` in a notebook's cell, and `// cargo-deps: serde="1", rand` in a script.
_DIRECTIVE = re.compile(r"[ \t]*+(?::dep |//[/!]? *+cargo-deps:)")
_DIRECTS = re.compile(r"dep(?: |s:)")
_DIRECTED = re.compile(r"""([\w-]++)[ \t]*+(=[ \t]*+(?:"[^"]*+"|\{[^{}]*+\}))?""")

# pixi, Poetry, Sway, Move, Cairo, Noir, Gleam and fpm have a `[dependencies]` too.
_FOREIGN_KEY = re.compile(
    r"^[ \t]*+(?:\[(?:project|tool\.|addresses|pypi-|tasks|build-system|\[target\.starknet)"
    r"|(?:channels|platforms|python|gleam_stdlib|starknet|cairo-version|compiler_version|realm"
    r"|Sui|AptosFramework|MoveStdlib)[ \t]*+=|edition = \"20\d\d[_.])",
    re.MULTILINE,
)
_TOML_FILE = re.compile(r"(?<![\w-])([\w-]++)\.toml\b")
_CARGOS_OWN = re.compile(r"[{,][ \t]*+(?:default-)?features[ \t]*+=")
_UNMISTAKABLE = re.compile(
    r"\[dependencies\]\W{1,40}+[\w-]++ ?= ?\W{1,12}+(?:\d|version)"
    r"|\w ?= ?\{ ?version ?=[^{}`\n]{1,40}features ?=[^{}`\n]{1,200}+\}(?!`)"
)
_LISTS_CRATES = re.compile(r"(?i)cargo\.toml|dependenc|\bcrates?\b")
_OTHER_ECOSYSTEM = re.compile(
    r"(?i)\b(?:python|poetry|pip|pipfile|pixi|conda|julia|gradle|gleam)\b"
)
_SETTINGS = re.compile(r"(?i)config|setting")
_SETTING = re.compile(r"(?m)^[ \t]*+(?:\w++_(?:version|id)|\w*(?:port|timeout|host|size))[ \t]*+=")


def is_manifest(block: Block) -> bool:
    """Whether TOML is cargo's, going by its tables."""
    text = block.text
    has_table = "dependencies]" in text or "dependencies." in text or "[package]" in text
    return has_table and not _is_foreign(text, _caption(block))


def lists_requirements(text: str) -> bool:
    """Whether TOML with no table is a list such as `serde = "1"`."""
    lines = (line.strip() for line in text.split("\n"))
    entries = (line for line in lines if line and not line.startswith(("#", "//", "...")))
    return {bool(_REQUIREMENT.match(entry)) for entry in entries} == {True}


def lists_crates(block: Block, is_topic: bool) -> bool:
    """Whether such a list is of crates. `port = "8080"` is a program's own setting."""
    if not lists_requirements(block.text) or _is_foreign(block.text, caption := _caption(block)):
        return False
    around = f"{caption} {block.text}"
    if _CARGOS_OWN.search(block.text):
        return True
    if _LISTS_CRATES.search(around):
        return is_topic or not _OTHER_ECOSYSTEM.search(block.above[-1_000:])
    return is_topic and not (_SETTINGS.search(around) or _SETTING.search(block.text))


def resembles_manifest(text: str) -> bool:
    """Whether it has a dependency, whatever stands around it."""
    if "dependencies]" not in text and "features" not in text:
        return False
    return _UNMISTAKABLE.search(text) is not None and not _is_foreign(text, text)


def manifests_among(block: Block) -> Iterator[Block]:
    lines = block.text.split("\n") if "=" in block.text or _DIRECTS.search(block.text) else []
    is_foreign = block.label in ("toml", "ini") and _is_foreign(block.text, _caption(block))
    row, mentioned = 0, -_MENTION_REACH - 1
    while row < len(lines) and not is_foreign:
        line = lines[row]
        if "dep" in line and (directive := _DIRECTIVE.match(line)):
            yield from _directed(block, row, line, directive.end())
        elif "[" in line or "=" in line:
            cut = _width(_MARGIN, line)
            introduced = row - mentioned <= _MENTION_REACH or _CARGOS_OWN.search(line)
            if _HEADER.match(line, cut) or (
                introduced and _REQUIREMENT.match(line, cut) and not _is_statement(line)
            ):
                margin = _HASH_MARGIN if "#" in line[:cut] else _MARGIN
                taken, indents = _manifest_at(lines, row, margin)
                above = " ".join(lines[max(row - 2, 0) : row]).strip() or block.lead_in
                if not _is_foreign(text := "\n".join(taken), above):
                    yield block.part(row, text, indents)
                row += len(taken)
                continue
        if "ependenc" in line or "argo.toml" in line:
            mentioned = row
        row += 1


def _caption(block: Block) -> str:
    first = block.text.partition("\n")[0]
    return f"{block.lead_in[-300:]} {block.info} {first if first.startswith('#') else ''}"


def _is_foreign(text: str, caption: str) -> bool:
    """By the file that it is said to be, or else by a key that Cargo does not have."""
    files = {name.lower() for name in _TOML_FILE.findall(caption)}
    if "cargo" in files:
        return False
    # "It reads config.toml, and needs these crates:"
    is_named = bool(files) and not ("[dependencies]" in text and files <= {"config", "settings"})
    return (is_named and "crate" not in caption) or _FOREIGN_KEY.search(text) is not None


def _directed(block: Block, row: int, line: str, start: int) -> Iterator[Block]:
    for entry in _DIRECTED.finditer(line.partition(" //")[0], start):
        text = entry[0] if entry[2] else f'{entry[1]} = "*"'
        yield block.part(row, text, (entry.start(),))._replace(is_part=True)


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
