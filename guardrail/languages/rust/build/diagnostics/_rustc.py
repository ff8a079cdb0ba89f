"""Reads rustc's diagnostics, which Verus's resemble."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from guardrail.languages.rust.build.diagnostics._hints import certain_insertion, risky_hints

_SUMMARY = re.compile(r"aborting due to|could not compile")
# Rustc gives it for any unknown root, and the crate of that name may be a stranger's.
_ADVICE_TO_ADD = re.compile(r"^ *= help: if you wanted to use a crate named .*\n", re.MULTILINE)
_LONGEST = 4000


class Diagnostic(NamedTuple):
    """An error. `file` is empty for one that points nowhere."""

    message: str
    code: str = ""
    file: str = ""
    line: int = 1
    column: int = 1
    rendered: str = ""
    notes: str = ""
    """Its labels, notes and helps, without the source that `rendered` quotes."""
    similar: str = ""
    """The name that rustc thinks was meant."""
    risky_hints: str = ""
    """One to a line: those that could change what the code means."""
    insertion: str = ""
    """What certainly mends it, in front of the following position."""
    insertion_line: int = 1
    insertion_column: int = 1

    @property
    def name(self) -> str:
        """The first name that the message quotes."""
        quoted = re.search("`([^`]+)`", self.message)
        return quoted[1] if quoted else ""


def json_lines(text: str) -> Iterator[dict[str, Any]]:
    for line in text.split("\n"):
        if line.startswith("{"):
            with suppress(ValueError, RecursionError):
                yield json.loads(line)


def error_in(record: Mapping[str, Any]) -> Diagnostic | None:
    message = record.get("message")
    is_error = str(record.get("level")).startswith("error")
    if not is_error or not isinstance(message, str) or _SUMMARY.match(message):
        return None
    spans, children = record.get("spans") or [], record.get("children") or []
    labels = [span.get("label") for each in (record, *children) for span in each.get("spans") or ()]
    similar = (
        span.get("suggested_replacement")
        for child in children
        if "similar" in child["message"]
        for span in child["spans"]
    )
    span = _in_own_code(sorted(spans, key=lambda each: not each.get("is_primary")))
    file = span.get("file_name", "").replace("\\", "/")
    return Diagnostic(
        message[:_LONGEST],
        (record.get("code") or {}).get("code", ""),
        file,
        span.get("line_start", 1),
        span.get("column_start", 1),
        _ADVICE_TO_ADD.sub("", record.get("rendered") or "")[:_LONGEST],
        "\n".join(filter(None, [*labels, *(child["message"] for child in children)]))[:_LONGEST],
        next((name for name in similar if name and name.isidentifier()), ""),
        "\n".join(risky_hints(record)),
        *(certain_insertion(record, file) or ("", 1, 1)),
    )


def _in_own_code(spans: list[dict[str, Any]]) -> dict[str, Any]:
    """An error inside another crate's macro belongs to the line that calls the macro."""
    for first in spans:
        span: dict[str, Any] | None = first
        while span:
            if not re.match(r"[/<\\]|\w:", span["file_name"]):
                return span
            span = (span.get("expansion") or {}).get("span")
    return spans[0] if spans else {}
