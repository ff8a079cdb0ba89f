"""Files as a series of edits would leave them. Nothing is ever written to disk."""

import os
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from guardrail import _limits
from guardrail._artifacts import Artifact
from guardrail._errors import GuardrailError, LimitExceeded
from guardrail.files import read_text, unix_lines
from guardrail.languages import is_recipe
from guardrail.replies._languages import Languages, Patterns

# Each edit goes over its whole file, and a short script can expand to a long text.
_CHARACTERS_HANDLED = 64_000_000
_LONGEST_PATH = 4096


@dataclass(frozen=True, slots=True)
class Hunk:
    lines: tuple[str, ...]
    """Each starts with a space, `-` or `+`."""
    line: int = 1
    """Where the first of them stands in the patch."""
    row: int | None = None
    """How many lines of the file come before it, if the patch says."""
    heading: str = ""
    """A line of the file that comes before it, if the patch names one."""

    @property
    def old(self) -> list[str]:
        return [line[1:] for line in self.lines if line[0] != "+"]

    @property
    def new(self) -> list[str]:
        return [line[1:] for line in self.lines if line[0] != "-"]

    def without(self, marker: str) -> str:
        """One side of the hunk, with blanks for the other so that line numbers still hold."""
        return "".join("\n" if line[0] == marker else f"{line[1:]}\n" for line in self.lines)

    @classmethod
    def replacing(cls, old: str, new: str) -> "Hunk":
        removed = (f"-{line}" for line in old.removesuffix("\n").split("\n"))
        added = (f"+{line}" for line in new.removesuffix("\n").split("\n"))
        return cls((*removed, *added))


class Passage(NamedTuple):
    """Text that no known shape accounts for, with what is known of its place."""

    text: str
    line: int = 1
    indent: int = 0
    path: str | None = None
    """The file that a key or an attribute gives it."""
    beside: str = ""
    """The words around it, which may name a file too."""
    is_part: bool = False
    is_said: bool = False
    """It is a message, so a command in it is advice and does not run."""
    cut_off: bool = False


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

    def __init__(
        self,
        languages: Languages,
        origin: str | None,
        root: Path | None,
        cwd: Path | None = None,
        about: tuple[str, ...] = (),
    ) -> None:
        self.unread: deque[tuple[Passage, str]] = deque()
        """Each with the folder that was current."""
        self.about = about
        """The texts that tell which languages are spoken of."""
        self._answers: dict[object, bool] = {}
        self.languages = languages
        self.kind_of = languages.kind_of
        self.origin = origin
        self.folder = str(cwd or root or "")
        self._root = root
        self._files: dict[str, _File] = {}
        self._others: list[Artifact] = []
        self._handled = 0

    def is_topic(self, language: Patterns) -> bool:
        return self._ask_about(language.is_topic_of)

    def is_mistakable(self, language: Patterns) -> bool:
        """Whether a language that could pass for this one is spoken of in its place."""
        return not self.is_topic(language) and self._ask_about(language.has_lookalike_in)

    def _ask_about(self, question: Callable[[str], bool]) -> bool:
        if (key := (question, self.about)) not in self._answers:
            self._answers[key] = any(map(question, self.about))
        return self._answers[key]

    def apart(self, origin: str) -> "Draft":
        """For a script that is one of several alternatives, so that none overwrites another."""
        return Draft(self.languages, origin, self._root if self.origin else None)

    @contextmanager
    def within_limits(self, line: int = 1) -> Iterator[None]:
        """A limit ends the step that meets it, and what was found before it is kept."""
        try:
            yield
        except LimitExceeded as error:
            self.unreadable(str(error), None, line)

    @property
    def has_files(self) -> bool:
        return any(file.changed for file in self._files.values())

    @property
    def is_spent(self) -> bool:
        return self._handled > _CHARACTERS_HANDLED

    def leave(self, passage: Passage) -> None:
        """Keeps text to be read by its content, if it has any sign of code."""
        if (passage.path and self.kind_of(passage.path)) or self.languages.may_be_in(
            passage.text, passage.beside
        ):
            self.unread.append((passage._replace(text=readable(passage.text)), self.folder))

    def artifacts(self) -> list[Artifact]:
        files = (each for path, file in self._files.items() for each in self._result(path, file))
        return [*self._others, *files]

    def has_run(self, name: str) -> None:
        """A script that was followed when it ran need not be read again as a file."""
        self.spend(len(self.unread))
        path = self.locate(name)
        kept = [e for e in self.unread if not e[0].path or self.locate(e[0].path) != path]
        self.unread = deque(kept)

    def add(self, artifacts: Iterable[Artifact]) -> None:
        self._others += artifacts

    def unreadable(self, reason: str, language: Patterns | None, line: int = 1) -> None:
        origin, name = self.origin or "<command>", (language or self.languages.first).name
        self.add([Artifact("unreadable", reason, origin, line, language=name)])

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
        self._leave_if_recipe(name, text, line or 1)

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
            self.write(name, _apply_in_order(current, deque([Hunk(added, row=row)])))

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
            result = _apply_in_order(current, pending)
            if pending:
                self.fragment(name, new, old, line)
            else:
                self.write(name, result)

    def patch(self, name: str, hunks: Iterable[Hunk]) -> None:
        pending = deque(hunks)
        while pending:
            waiting = len(pending)
            current = self.text_of(name)
            result = "" if current is None else _apply_in_order(current, pending)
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
        if self.kind_of(name) != self.kind_of(target) or file.before is None:
            file.before = self._open(target).before
        self._files[self.locate(target)] = file

    def fragment(self, name: str, new: str, old: str = "", line: int = 1, indent: int = 0) -> None:
        self.spend(len(new))
        if (kind := self.kind_of(name)) and new.strip():
            piece = Artifact(kind, readable(new), name, before=readable(old) or None, fragment=True)
            self._open(name).fragments.append(self._placed(piece, line, indent))
        self._leave_if_recipe(name, new, line)

    def _leave_if_recipe(self, name: str, text: str, line: int) -> None:
        if is_recipe(name):
            self.leave(Passage(text, line, path=name))

    def _result(self, path: str, file: _File) -> list[Artifact]:
        found = [replace(piece, path=path) for piece in file.fragments]
        if (kind := self.kind_of(path)) and file.changed and file.text and file.text != file.before:
            whole = Artifact(kind, readable(file.text), file.name, path=path, before=file.before)
            found.insert(0, self._placed(whole, *file.written_at) if file.written_at else whole)
        language = self.languages.of_file(path) or self.languages.first
        return [replace(each, language=language.name) for each in found]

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
        if self._root is None or not self.kind_of(path) or len(path) > _LONGEST_PATH:
            return None
        try:
            real = Path(os.path.realpath(path))
            if not real.is_relative_to(os.path.realpath(self._root)) or not self.kind_of(real.name):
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


def _apply_in_order(text: str, hunks: deque[Hunk]) -> str:
    """Takes hunks from the front for as long as each fits below the last, in one pass."""
    lines = _Lines(text)
    result: list[str] = []
    done = 0
    while hunks and (row := lines.locate(hunks[0], done)) is not None:
        hunk = hunks.popleft()
        result += lines.all[done:row] + hunk.new
        done = row + len(hunk.old)
    return "".join(f"{line}\n" for line in result + lines.all[done:])


class _Lines:
    """Finds lines whatever their indentation, as the agents' own tools do."""

    def __init__(self, text: str) -> None:
        self.all = text.removesuffix("\n").split("\n") if text else []
        self._bare = _bare(self.all)
        self._offsets = [0, *accumulate(len(line.strip()) + 1 for line in self.all)]

    def locate(self, hunk: Hunk, first: int) -> int | None:
        wanted = _bare(hunk.old)
        if hunk.row is not None and first <= hunk.row <= len(self.all):  # noqa: SIM102
            if self._bare.startswith(wanted, self._offsets[hunk.row]):
                return hunk.row
        if not hunk.old:
            return len(self.all)
        start = self._offsets[first]
        if hunk.heading:
            start = self._bare.find(f"\n{hunk.heading}", start)
        found = self._bare.find(wanted, start) if start >= 0 else -1
        return bisect_left(self._offsets, found) if found >= 0 else None


def _bare(lines: list[str]) -> str:
    return "".join(f"\n{line.strip()}" for line in lines) + "\n"
