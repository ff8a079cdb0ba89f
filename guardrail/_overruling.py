"""The ways in which a user overrules a finding: a comment, `ignore`, `exclude` and a baseline.

None of them is open to a model. A comment counts only where the user's own file already had it.
"""

import json
import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Literal

from guardrail._artifacts import Artifact, Subject
from guardrail._errors import GuardrailError
from guardrail._report import Finding, Overruled, Place
from guardrail._rules import RULES
from guardrail._settings import Settings, join_language, split_language
from guardrail.files import read_text, write_atomically
from guardrail.files._records import Strict, json_value, validated
from guardrail.languages import language_named

_BASELINE_FORMAT = 1
# `use init::Context; // guardrail: ignore init, idle (made by rtic)`
_COMMENT = re.compile(
    r"(?://|/\*|#|<!--).*?\bguardrail: *ignore +(?P<names>[\w@./-]+(?: *, *[\w@./-]+)*)(?P<why>.*)"
)


class _OldFinding(Strict):
    rule: str
    name: str
    """With its `language:` prefix."""
    file: str
    """From the baseline's own folder."""


class _Baseline(Strict):
    version: Literal[1]
    findings: tuple[_OldFinding, ...]


class Overrules:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.excludes = _matcher(settings.exclude)
        """Whether an absolute path is left out. A folder's ends in a slash."""

    def prepare(self) -> None:
        """Reads the baseline now, so that a fault in it shows now."""
        _ = self._baseline

    def without_excluded(self, subject: Subject) -> tuple[Subject, list[Overruled]]:
        """An install fetches a package from wherever it is run, so no command is left out."""
        if not self._settings.exclude:
            return subject, []
        files = (each.path for each in subject.artifacts if each.kind != "command")
        left_out = {file: None for file in files if file and self.excludes(file)}
        kept = (a for a in subject.artifacts if a.kind == "command" or a.path not in left_out)
        uses = [
            Overruled(by="exclude", file=file, reason="it matches `exclude`")
            for file in (*subject.excluded, *left_out)
        ]
        return replace(subject, artifacts=tuple(kept)), uses

    def apply(
        self, findings: Iterable[Finding], subject: Subject
    ) -> tuple[tuple[Finding, ...], tuple[Overruled, ...]]:
        """The findings that stand, and each use of an overrule.

        A name has one finding. If another file uses it too, the finding moves on to that file.
        """
        standing, uses = [], []
        spans = [(a.line, a.line + a.text.count("\n"), a) for a in subject.artifacts]
        for finding in findings:
            first = Place(finding.file, finding.line, finding.column, finding.source_line)
            for place in (first, *finding.other_files):
                artifact = _artifact_at(place, spans)
                if not (use := self._overrule(finding, place, artifact, subject)):
                    standing.append(finding.model_copy(update=place._asdict()))
                    break
                uses.append(use)
        return tuple(standing), tuple(uses)

    def _overrule(
        self, finding: Finding, place: Place, artifact: Artifact | None, subject: Subject
    ) -> Overruled | None:
        language, rule = subject.language, RULES[finding.rule]
        path = _file_at(place, artifact, subject)
        key_of = language_named(language).registry.key_of
        use = Overruled(
            by="ignore",
            rule=rule.id_in(language),
            name=finding.name,
            file=place.file,
            line=place.line,
            language=language,
        )

        def is_named(name: str) -> bool:
            return key_of(name) == key_of(finding.name)

        if artifact and (reason := _comment_on(place.line, artifact, is_named)):
            return use.model_copy(update={"by": "comment", "reason": reason})
        for entry in self._settings.ignore:
            owner, name = split_language(entry.name)
            is_there = entry.path is None or _matcher((entry.path,))(path)
            if owner == language and is_named(name) and is_there:
                return use.model_copy(update={"reason": entry.reason or "it is in `ignore`"})
        if self.excludes(path):
            return use.model_copy(update={"by": "exclude", "reason": "it matches `exclude`"})
        is_old = (rule.id, join_language(language, finding.name), path) in self._baseline
        if is_old and artifact and artifact.on_disk:
            return use.model_copy(update={"by": "baseline", "reason": "it is in the baseline"})
        if rule.id == "ambiguous-name" and self._settings.rules.get(rule.id) == "allow":
            return use.model_copy(update={"by": "rules", "reason": "its rule is allowed"})
        return None

    @cached_property
    def _baseline(self) -> set[tuple[str, str, str]]:
        if (file := self._settings.baseline) is None:
            return set()
        values = json_value(read_text(file), str(file))
        if not isinstance(values, dict):
            raise GuardrailError(f"{file} is no baseline. `check --write-baseline` makes one.")
        if isinstance(version := values.get("version"), int) and version > _BASELINE_FORMAT:
            raise GuardrailError(f"{file} was written for a newer Guardrail (format {version}).")
        return {
            (each.rule, each.name, _absolute(file.parent / each.file))
            for each in validated(_Baseline, values, str(file)).findings
        }


def write_baseline(file: Path, findings: Iterable[Finding]) -> int:
    """Keeps the findings on names. A build error must be mended, or its gate cannot pass."""
    rows = {
        (Path(os.path.relpath(place, file.parent)).as_posix(), RULES[each.rule].id, name)
        for each in findings
        if not RULES[each.rule].from_gate
        for name in [join_language(each.language, each.name)]
        for place in (each.file, *(other.file for other in each.other_files))
    }
    old = tuple(_OldFinding(rule=rule, name=name, file=place) for place, rule, name in sorted(rows))
    text = _Baseline(version=1, findings=old).model_dump_json(indent=2)
    write_atomically(file, f"{text}\n".encode())
    return len(old)


def how_to_overrule(findings: Sequence[Finding]) -> str:
    """The setting that would let the first blocking finding by."""
    first = next((each for each in findings if each.blocks), None)
    if first is None:
        return '`on_unverified = "warn"`, or fewer `gates`'
    if RULES[first.rule].from_gate:
        return f'`rules = {{ {first.rule} = "warn" }}`'
    name = json.dumps(join_language(first.language, first.name))
    return f'`ignore = [{{ name = {name}, reason = "..." }}]`'


@cache
def _matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """The patterns are those of .gitignore, and the settings have made them absolute."""
    if not patterns:
        return lambda _: False
    from pathspec import GitIgnoreSpec

    spec = GitIgnoreSpec.from_lines(patterns)
    return lambda path: (
        Path(path).is_absolute() and spec.match_file(_absolute(path) + "/" * path.endswith("/"))
    )


def _artifact_at(place: Place, spans: Iterable[tuple[int, int, Artifact]]) -> Artifact | None:
    file, line = place.file, place.line
    return next((a for first, last, a in spans if a.origin == file and first <= line <= last), None)


def _file_at(place: Place, artifact: Artifact | None, subject: Subject) -> str:
    """Empty for a command, and for a block that names no file."""
    if artifact and (artifact.kind == "command" or not artifact.path):
        return ""
    return _absolute(Path(subject.project or "", (artifact and artifact.path) or place.file))


def _absolute(path: str | Path) -> str:
    return os.path.abspath(path)  # noqa: PTH100  (It leaves links as they are.)


@lru_cache(maxsize=1)
def _lines_of(text: str) -> list[str]:
    return text.split("\n")


def _comment_on(line: int, artifact: Artifact, is_named: Callable[[str], bool]) -> str | None:
    """The reason that a comment on this line gives, if it is the user's and names the finding."""
    written = _lines_of(artifact.text)[line - artifact.line]
    comment = _COMMENT.search(written) if "guardrail:" in written else None
    if not comment or not any(is_named(name.strip()) for name in comment["names"].split(",")):
        return None
    is_untouched = artifact.on_disk and not artifact.changed
    if is_untouched or written.strip() in map(str.strip, (artifact.before or "").split("\n")):
        return comment["why"].strip(" \t-:()*/>") or "a comment says so"
    return None
