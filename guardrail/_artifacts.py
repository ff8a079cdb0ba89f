"""The code under judgement, and what reading its names showed."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from guardrail._answers import Answer
from guardrail._report import Crate, Finding, Overruled
from guardrail.languages import DEFAULT

REPLY = "<reply>"


@dataclass(frozen=True, slots=True)
class Artifact:
    """A source file, manifest or command, and where it stands in the reply or file."""

    kind: Literal["source", "manifest", "command", "unreadable"]
    text: str
    """For `unreadable`, the reason why something that may be code could not be read."""
    origin: str = REPLY
    """What a finding's `file` says."""
    line: int = 1
    """The line of `origin` on which `text` starts; the lines that follow map one to one."""
    indents: tuple[int, ...] = ()
    """For each line, how many characters were cut from its front. Missing entries are 0."""
    path: str | None = None
    """The file that this is or is meant for. From a model it is untrusted and may be anything."""
    on_disk: bool = False
    """`path` is the user's own file, absolute, and `text` is what it holds."""
    argv: tuple[str, ...] = ()
    """A command's words after shell parsing, from the program's name on."""
    before: str | None = None
    """For an edit, the file's text beforehand. Only what the edit introduces is reported."""
    fragment: bool = False
    """Part of a file whose rest, imports included, is not known."""
    cut_off: bool = False
    expected_to_fail: bool = False
    said_to_fail: bool = False
    """The words above it say so. Unlike a fence's mark, that excuses only the compiler's errors."""
    language: str = DEFAULT
    changed: bool = False
    """It is on disk, but is checked because somebody has just changed or added it."""

    def position(self, line: int, column: int) -> tuple[int, int]:
        """Maps a 1-based position in `text` to the one in `origin`."""
        indent = self.indents[line - 1] if 0 < line <= len(self.indents) else 0
        return self.line + line - 1, column + indent


@dataclass(frozen=True, slots=True)
class Subject:
    """Artifacts that are judged together: one reply, one edit or one project."""

    artifacts: tuple[Artifact, ...]
    project: Path | None = None
    """The folder of the user's package or workspace."""
    prompt: str = ""
    """What the user wrote, which may hold code or a specification of their own."""
    unfinished: bool = False
    """One step of an agent's work: a module may be yet to come, and gates are skipped."""
    other_languages: tuple[str, ...] = ()
    """Those that it holds and that are off."""
    excluded: tuple[str, ...] = ()
    """The files and folders that the `exclude` setting kept out of it."""
    reply: str = field(default="", compare=False, repr=False)
    """The text that held the artifacts, whose words may present a module as the user's own."""

    @property
    def language(self) -> str:
        """That of its first artifact, and so of all in a part that `by_language` gives."""
        return self.artifacts[0].language if self.artifacts else DEFAULT

    def by_language(self) -> list["Subject"]:
        parts: dict[str, list[Artifact]] = {}
        for artifact in self.artifacts:
            parts.setdefault(artifact.language, []).append(artifact)
        if len(parts) == 1:
            return [self]
        return [replace(self, artifacts=tuple(artifacts)) for artifacts in parts.values()]


@dataclass(frozen=True, slots=True)
class Dependency:
    """A public package that exists, has no concern that bars a fetch, and that the code needs."""

    name: str
    """As the code spells it."""
    package: str
    requirement: str | None = None
    features: tuple[str, ...] = ()
    default_features: bool = True
    declared: bool = False
    """The reply's own manifest or command lists it; otherwise it was inferred from the code."""
    used_by: tuple[int, ...] = ()
    """Indexes of the source artifacts that name it."""


@dataclass(frozen=True, slots=True)
class Inspection:
    """What the name checks made of a subject."""

    subject: Subject
    crates: tuple[Crate, ...] = ()
    findings: tuple[Finding, ...] = ()
    dependencies: tuple[Dependency, ...] = ()
    """Without those that the user's project already declares."""
    answers: tuple[Answer, ...] = ()
    unchecked: tuple[str, ...] = ()
    project_model: object = field(default=None, compare=False, repr=False)
    """What the language read of the manifests and the project, for its own gates to go on with."""
    overruled: tuple[Overruled, ...] = ()
    suspects: frozenset[str] = frozenset()
    """The `ambiguous` names that are mistakes unless the compiler resolves them."""
    is_past_limit: bool = False
    """Not every name was judged, so no gate may run: it could fetch one of the rest."""
