"""Puts findings at their place in the user's own file or reply."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from guardrail._artifacts import Artifact
from guardrail._report import Finding, Insertion
from guardrail.languages.rust.names._declarations import Listing
from guardrail.languages.rust.names._references import Reference
from guardrail.languages.rust.names._rulings import Ruling

_KEY = re.compile(
    r"""^[ \t]*+(?:\[[^\n]*?dependencies[.\]][ \t]*+)?["']?([\w-]++)["']?[ \t]*+[=.\]]"""
    r"""|\bpackage[ \t]*+=[ \t]*+["']([\w-]++)""",
    re.MULTILINE,
)
_DEPENDENCIES = re.compile(r"^[ \t]*+\[([^\n]*+)", re.MULTILINE)
_WORD = re.compile(r"[\w-]++")
_LONGEST_LINE = 2_000


class Positions:
    def __init__(self) -> None:
        self._line_starts: dict[int, list[int]] = {}
        self._names: dict[int, dict[str, int]] = {}

    def in_code(
        self, name: str, ruling: Ruling, references: Sequence[Reference], *, is_certain: bool
    ) -> Finding:
        places = (self._place(e.source.artifact, e.mention.at) for e in references if ruling.prefix)
        fix = [Insertion(line=line, column=column, text=ruling.prefix) for line, column in places]
        source, mention, _ = references[0]
        return self._finding(name, ruling, source.artifact, mention.at, fix, is_certain)

    def in_listing(self, listing: Listing, ruling: Ruling) -> Finding:
        entry, artifact = listing.entry, listing.artifact
        if id(artifact) not in self._names:
            self._names[id(artifact)] = _names_in(artifact)
        names = self._names[id(artifact)]
        at = names.get(entry.package, names.get(entry.key, 0))
        # A later line of the same table could still give it a path.
        is_open = artifact.cut_off and artifact.kind == "manifest" and _is_last_table(artifact, at)
        is_certain = not is_open and (not artifact.cut_off or "\n" in artifact.text[at:])
        return self._finding(entry.package, ruling, artifact, at, [], is_certain)

    def _finding(
        self,
        name: str,
        ruling: Ruling,
        artifact: Artifact,
        at: int,
        fix: list[Insertion],
        is_certain: bool,
    ) -> Finding:
        line, column = self._place(artifact, at)
        start = self._starts(artifact)[line - artifact.line]
        shown = artifact.text[start : start + _LONGEST_LINE].partition("\n")[0]
        return Finding(
            rule=ruling.rule or "",
            name=name,
            file=artifact.origin,
            line=line,
            column=column,
            message=ruling.message,
            suggestions=list(ruling.suggestions),
            source_line=" " * (column - 1 - (at - start)) + shown
            if at - start < len(shown)
            else "",
            fix=fix,
            certain=is_certain,
        )

    def _place(self, artifact: Artifact, at: int) -> tuple[int, int]:
        starts = self._starts(artifact)
        line = bisect_right(starts, at)
        return artifact.position(line, at - starts[line - 1] + 1)

    def _starts(self, artifact: Artifact) -> list[int]:
        if id(artifact) not in self._line_starts:
            lengths = (len(line) + 1 for line in artifact.text.split("\n"))
            self._line_starts[id(artifact)] = [0, *accumulate(lengths)]
        return self._line_starts[id(artifact)]


def _names_in(artifact: Artifact) -> dict[str, int]:
    """Where each name first stands as a dependency, or failing that as any word."""
    text = artifact.text
    names = {word[0]: word.start() for word in reversed(list(_WORD.finditer(text)))}
    if artifact.kind == "command":
        return names
    headers = [(each.start(), "dependencies" in each[1]) for each in _DEPENDENCIES.finditer(text)]
    for key in reversed(list(_KEY.finditer(text))):
        table = bisect_right(headers, (key.start(), True))
        if table == 0 or headers[table - 1][1]:
            group = 1 if key[1] else 2
            names[key[group]] = key.start(group)
    return names


def _is_last_table(artifact: Artifact, at: int) -> bool:
    line_start = artifact.text.rfind("\n", 0, at) + 1
    line = artifact.text[line_start:].partition("\n")[0].strip()
    is_whole_line = line.endswith(('"', "}")) and "." not in line.partition("=")[0]
    return not is_whole_line and not _DEPENDENCIES.search(artifact.text, at)
