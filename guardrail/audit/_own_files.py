"""The user's own files are theirs to keep: past a size, the log has their digests and changes."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from guardrail._artifacts import Artifact, Subject
from guardrail._errors import GuardrailError
from guardrail.audit._contents import digest_of, shared_start
from guardrail.audit._redaction import redact
from guardrail.files import read_text

Stored = dict[str, Any]

_DEFAULTS = {field.name: field.default for field in fields(Artifact)}
# One changed file then costs one short listing, and the project's other listings are shared.
_FILES_IN_A_LISTING = 32
# Comparing costs the square of the number of lines, at worst.
_MOST_LINES_COMPARED = 3_000


def own_size(subjects: Sequence[Subject]) -> int:
    artifacts = (each for subject in subjects for each in subject.artifacts if _is_own(each))
    return sum(len(each.text) + len(each.before or "") for each in artifacts)


def stored_artifacts(subject: Subject, *, whole: bool) -> Iterator[Stored]:
    """Each artifact, or a listing of the `files` whose text is left out."""
    for left_out, artifacts in groupby(subject.artifacts, lambda a: not whole and _is_own(a)):
        if not left_out:
            yield from ({name: getattr(each, name) for name in _DEFAULTS} for each in artifacts)
            continue
        while files := list(islice(artifacts, _FILES_IN_A_LISTING)):
            yield {"files": [_outline(each) for each in files]}


def restored(stored: Stored) -> Stored:
    """With its text, which is read from the file if that is as it was before or after the edit."""
    if "text" in stored:
        return stored
    path = Path(stored["path"])
    try:
        now = redact(read_text(path)) if path.is_file() else ""
    except (GuardrailError, OSError, ValueError):
        now = ""
    changes = stored.get("changes")
    if digest_of(now) == stored["digest"]:
        before = None if changes is None else _apply(changes, now, "new", "old")
        return {**stored, "text": now, "before": before}
    if changes and digest_of(text := _apply(changes, now, "old", "new")) == stored["digest"]:
        return {**stored, "text": text, "before": now}
    raise GuardrailError(
        f"{path} has changed or gone, and the log has only its digest, so it cannot be read again"
    )


def _is_own(artifact: Artifact) -> bool:
    """What a model or an agent wrote from nothing is always kept."""
    is_file = artifact.kind in ("source", "manifest") and artifact.path and not artifact.fragment
    was_there = artifact.before is not None or (artifact.on_disk and not artifact.changed)
    return bool(is_file and was_there)


def _outline(artifact: Artifact) -> Stored:
    values = {name: getattr(artifact, name) for name in _DEFAULTS}
    text, before = redact(values.pop("text")), values.pop("before")
    outline = {name: value for name, value in values.items() if value != _DEFAULTS[name]}
    outline["digest"] = digest_of(text)
    if before is not None:
        outline["changes"] = _changes(redact(before).split("\n"), text.split("\n"))
    return outline


def _changes(old: list[str], new: list[str]) -> list[Stored]:
    """Each run of lines that differs, with its place from 0 in the old text and in the new."""
    from difflib import SequenceMatcher

    start = shared_start(old, new)
    end = shared_start(old[start:][::-1], new[start:][::-1])
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    if max(len(old), len(new)) > _MOST_LINES_COMPARED:
        return [{"old_at": start, "old": old, "new_at": start, "new": new}]
    return [
        {"old_at": start + i, "old": old[i:j], "new_at": start + k, "new": new[k:m]}
        for tag, i, j, k, m in SequenceMatcher(None, old, new).get_opcodes()
        if tag != "equal"
    ]


def _apply(changes: Sequence[Stored], text: str, source: str, target: str) -> str:
    lines = text.split("\n")
    for change in reversed(changes):
        at = change[f"{source}_at"]
        lines[at : at + len(change[source])] = change[target]
    return "\n".join(lines)
