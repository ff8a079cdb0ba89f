"""Sorts rustc's hints: the few that are certain, and those that can change what code means."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

_Record = Mapping[str, Any]

_IMPORT = re.compile(r"\s*(use [\w:#]+;\n)\s*")
# `drop(self.sender.clone())` compiles, and then hangs. The others panic, or cheat.
_RISKY_CODE = re.compile(r"\.(?:cloned?|unwrap|expect)\(|\b(?:todo|unimplemented)!|\bunsafe \{")
_RISKY_WORDS = re.compile(r"consider cloning|(?:can|could) `?clone\b|\bclone the value")
# A parameter or a pattern that is made `mut` is a copy, whose change nobody would see.
_LET = re.compile(r"(?<!if )(?<!while )\blet (?:\([\w, ]*)?$")


def certain_insertion(record: _Record, file: str) -> tuple[str, int, int] | None:
    """The only import that would do, or the `mut` of a `let`, with its line and column."""
    spans = list(_suggested(record.get("children") or ()))
    imports = [each for each in spans if _IMPORT.fullmatch(each["suggested_replacement"])]
    # A lost variable `args` is not `std::env::args`.
    if len(imports) != 1 or record["message"].startswith("cannot find value"):
        imports = []
    for span in (*imports, *filter(_is_mut_of_a_let, spans)):
        start, end = ((span[f"line_{side}"], span[f"column_{side}"]) for side in ("start", "end"))
        if start == end and span["file_name"].replace("\\", "/") == file:
            return _IMPORT.sub(r"\1", span["suggested_replacement"]), *start
    return None


def risky_hints(record: _Record) -> Iterator[str]:
    """The first line of each."""
    for child in record.get("children") or ():
        code = " ".join(each["suggested_replacement"] for each in _suggested([child]))
        if _RISKY_WORDS.search(child["message"]) or _RISKY_CODE.search(code):
            yield child["message"].partition("\n")[0]


def without_hints(rendered: str, hints: Sequence[str]) -> str:
    """A hint is a section of its own, a footnote or a label."""
    for hint in map(re.escape, hints):
        section = rf"^(?:help|note): {hint}.*(?:\n(?!help:|note:).*)*\n?"
        in_a_line = rf"^[ |]*(?:= )?(?:help|note): {hint}.*\n?| help: {hint}.*"
        rendered = re.sub(f"{section}|{in_a_line}", "", rendered, flags=re.MULTILINE)
    return rendered.rstrip()


def _suggested(children: Sequence[_Record]) -> Iterator[_Record]:
    spans = (span for child in children for span in child.get("spans") or ())
    return (span for span in spans if span.get("suggested_replacement"))


def _is_mut_of_a_let(span: _Record) -> bool:
    before = "".join(each["text"] for each in span.get("text") or ())[: span["column_start"] - 1]
    return span["suggested_replacement"] == "mut " and bool(_LET.search(before))
