"""Files as a series of edits would leave them. Nothing is ever written to disk."""

import os
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from guardrail import _limits
from guardrail._artifacts import Artifact
from guardrail._errors import GuardrailError
from guardrail.files import read_text, unix_lines
from guardrail.replies._hunks import Hunk, apply_in_order

# Each edit goes over its whole file, and a short script can expand to a long text.
_CHARACTERS_HANDLED = 64_000_000
_LONGEST_PATH = 4096


def kind_of(path: str) -> Literal["source", "manifest"] | None:
    name = path[-12:].replace("\\", "/").rpartition("/")[2].lower()
    if name == "cargo.toml":
        return "manifest"
    return "source" if name.endswith(".rs") else None


@dataclass(slots=True)
class _File:
    name: str
    text: str | None
    """None while it is not known."""
    before: str | None
    changed: bool = False
    written_at: tuple[int, int] | None = None
    """The line and indent at which the whole text stands in the reply, if it still does."""
    fragments: list[Artifact] = field(default_factory=list)


class Draft:
    """Collects edits and commands, and gives the artifacts that they come to.

    `origin` is the text that holds them; without one, positions are those in each file.
    Only files under `root` are read. An edit that cannot be applied is kept as a fragment.
    """

    def __init__(self, origin: str | None, root: Path | None, cwd: Path | None = None) -> None:
        self.origin = origin
        self.folder = str(cwd or root or "")
        self._root = root
        self._files: dict[str, _File] = {}
        self._others: list[Artifact] = []
        self._handled = 0

    def artifacts(self) -> list[Artifact]:
        files = (each for path, file in self._files.items() for each in self._result(path, file))
        return [*self._others, *files]

    def add(self, artifacts: Iterable[Artifact]) -> None:
        self._others += artifacts

    def unreadable(self, reason: str, line: int = 1) -> None:
        self.add([Artifact("unreadable", reason, self.origin or "<command>", line)])

    def spend(self, characters: int) -> None:
        self._handled += characters
        _limits.enforce("characters to edit", self._handled, _CHARACTERS_HANDLED)

    def locate(self, name: str) -> str:
        """The path of a file or folder that is named from the current folder."""
        self.spend(len(self.folder) + len(name))
        if self._root and name.partition("/")[0] == "~":
            name = os.path.expanduser(name)  # noqa: PTH111
        return os.path.normpath(os.path.join(self.folder, name))  # noqa: PTH118

    def text_of(self, name: str) -> str | None:
        text = self._open(name).text
        self.spend(len(text or ""))
        return text

    def written(self, name: str) -> str | None:
        """The text of a file, if these edits made or changed it."""
        file = self._files.get(self.locate(name))
        return self.text_of(name) if file and file.changed else None

    def write(self, name: str, text: str, line: int | None = None, indent: int = 0) -> None:
        self.spend(len(text))
        file = self._open(name)
        file.text, file.changed = unix_lines(text), True
        file.written_at = None if line is None else (line, indent)

    def append(self, name: str, text: str, line: int = 1) -> None:
        current = self.text_of(name)
        if current is None:
            self.fragment(name, text, line=line)
        else:
            self.write(name, current + text, None if current else line)

    def insert(self, name: str, row: int, text: str, line: int = 1) -> None:
        """Puts whole lines after the first `row` lines."""
        current = self.text_of(name)
        if current is None:
            self.fragment(name, text, line=line)
        else:
            added = tuple(f"+{each}" for each in text.removesuffix("\n").split("\n"))
            self.write(name, apply_in_order(current, deque([Hunk(added, row=row)])))

    def replace(self, name: str, old: str, new: str, line: int = 1, *, every: bool = False) -> None:
        old, new = unix_lines(old), unix_lines(new)
        current = self.text_of(name)
        if not old:
            self.append(name, new, line)
        elif current is None:
            self.fragment(name, new, old, line)
        elif count := current.count(old):
            self.spend(len(new) * count if every else 0)
            self.write(name, current.replace(old, new, count if every else 1))
        else:
            pending = deque([Hunk.replacing(old, new)])
            result = apply_in_order(current, pending)
            if pending:
                self.fragment(name, new, old, line)
            else:
                self.write(name, result)

    def patch(self, name: str, hunks: Iterable[Hunk]) -> None:
        pending = deque(hunks)
        while pending:
            waiting = len(pending)
            current = self.text_of(name)
            result = "" if current is None else apply_in_order(current, pending)
            if len(pending) < waiting:
                self.write(name, result)
            elif (hunk := pending.popleft()).heading and self._open(name).text is not None:
                pending.appendleft(replace(hunk, heading=""))
            else:
                self.fragment(name, hunk.without("-"), hunk.without("+"), hunk.line, indent=1)

    def move(self, name: str, target: str) -> None:
        file = self._open(name)
        del self._files[self.locate(name)]
        file.name = target
        if kind_of(name) != kind_of(target) or file.before is None:
            file.before = self._open(target).before
        self._files[self.locate(target)] = file

    def fragment(self, name: str, new: str, old: str = "", line: int = 1, indent: int = 0) -> None:
        self.spend(len(new))
        if (kind := kind_of(name)) and new.strip():
            piece = Artifact(kind, readable(new), name, before=readable(old) or None, fragment=True)
            self._open(name).fragments.append(self._placed(piece, line, indent))

    def _result(self, path: str, file: _File) -> list[Artifact]:
        found = [replace(piece, path=path) for piece in file.fragments]
        if (kind := kind_of(path)) and file.changed and file.text and file.text != file.before:
            whole = Artifact(kind, readable(file.text), file.name, path=path, before=file.before)
            found.insert(0, self._placed(whole, *file.written_at) if file.written_at else whole)
        return found

    def _placed(self, artifact: Artifact, line: int, indent: int) -> Artifact:
        if self.origin is None:
            return artifact
        indents = (indent,) * (artifact.text.count("\n") + 1) if indent else ()
        return replace(artifact, origin=self.origin, line=line, indents=indents)

    def _open(self, name: str) -> _File:
        path = self.locate(name)
        if path not in self._files:
            _limits.enforce("files", len(self._files) + 1, _limits.FILES)
            text = self._read(path)
            self._files[path] = _File(name, text, text or None)
        return self._files[path]

    def _read(self, path: str) -> str | None:
        """What the file holds: "" if it is yet to be made, and None if that cannot be known."""
        if self._root is None or not kind_of(path) or len(path) > _LONGEST_PATH:
            return None
        try:
            real = Path(os.path.realpath(path))
            if not real.is_relative_to(os.path.realpath(self._root)) or not kind_of(real.name):
                return None
            if not real.exists():
                return None if "$" in path else ""  # A shell would have put something there.
            if not real.is_file():
                return None
            size = real.stat().st_size
            _limits.enforce("bytes in a file", size, _limits.FILE_BYTES)
            self.spend(size)
            return read_text(real)
        except (OSError, ValueError, GuardrailError):
            return None


def readable(text: str) -> str:
    """JSON can spell half a surrogate pair, which no parser can be given."""
    text = unix_lines(text).removeprefix("\ufeff")
    return text if text.isascii() else text.encode(errors="replace").decode()
