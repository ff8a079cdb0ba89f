"""Finds the signs of the languages that are on: in a file's name, a command or any text."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING, Literal

from guardrail._reply import Reply
from guardrail.languages import DEFAULT, SIGNS, Signs, language_named
from guardrail.replies._search import any_of, fewest, finder, holds_any, lines_with

if TYPE_CHECKING:
    from guardrail.languages._language import Reader

Kind = Literal["source", "manifest"]

_KINDS: tuple[Kind, ...] = ("source", "manifest")
_OPENINGS = ("```", "~~~", "</", "<pre", "\\u00", "+++ ", "*** ", " SEARCH")
_LONGEST_NAME = 256
_PATH = r"(?<![\w./\\-])[\w./\\-]{0,200}"


def kind_of(path: str, languages: Sequence[str] = (DEFAULT,)) -> Kind | None:
    return languages_on(*languages).kind_of(path)


def language_of(path: str, languages: Sequence[str] = (DEFAULT,)) -> str | None:
    language = languages_on(*languages).of_file(path)
    return language.name if language else None


def other_languages(reply: Reply, languages: Sequence[str] = (DEFAULT,)) -> tuple[str, ...]:
    """The languages that are off, and of which the reply has a fence, a file or an install."""
    if not (off := [name for name in SIGNS if name not in languages]):
        return ()
    return languages_on(*off).held_by([reply.text, *(part.arguments for part in reply.parts)])


class Patterns:
    """One language's signs, ready to search for. Each is compiled when it is first needed."""

    def __init__(self, signs: Signs) -> None:
        self.signs = signs
        self.name = signs.name
        self.hints = fewest(signs.source_hints + signs.manifest_hints)
        self.carried_hints = (signs.carried_hints or signs.source_hints) + signs.manifest_hints
        self.installers = fewest(signs.installers)
        self._topics = (f"```{signs.name}", signs.title, *self.installers)
        self._topics += (*map(str.title, self.installers), f" {signs.name} ")
        self._stems = {
            "source": fewest(signs.suffixes),
            "manifest": fewest(max(each.split("*"), key=len) for each in signs.manifests),
        }
        self.stems = self._stems["source"] + self._stems["manifest"]
        """The name of each of its files has one of these, in some case."""
        self._manifests = any_of(signs.manifests).replace(r"\*", r"[\w.-]{0,40}")

    @cached_property
    def reader(self) -> Reader:
        return language_named(self.name).reader()

    def kind_of(self, file_name: str) -> Kind | None:
        """The name may have its folder before it."""
        if self._manifest_name.fullmatch(file_name):
            return "manifest"
        return "source" if file_name.endswith(self.signs.suffixes) else None

    def may_name(self, text: str, kind: Kind) -> bool:
        return holds_any(text if kind == "source" else text.lower(), self._stems[kind])

    def is_topic_of(self, text: str) -> bool:
        """Whether a reply speaks of the language, which makes a guess at its code safer."""
        return holds_any(text, self._topics)

    def has_lookalike_in(self, text: str) -> bool:
        return self._lookalike.search(text) is not None

    def is_surely(self, text: str) -> bool:
        """Whether the text is its source by a sign that needs no context."""
        from guardrail.replies._blocks import Block

        is_hinted = holds_any(text, self.signs.source_hints)
        return is_hinted and self.reader.classify(Block(text, 1, label=""), False) == "source"

    def is_held_by(self, text: str) -> bool:
        if ("```" in text or "~~~" in text) and self._fence.search(text):
            return True
        if holds_any(text, self.installers) and self.install.search(text):
            return True
        return any(self.may_name(text, kind) and self.files_in(text, kind) for kind in _KINDS)

    def files_in(self, text: str, kind: Kind) -> set[str]:
        """The files of this kind that the text mentions."""
        words = (word for word in text.split() if self.may_name(word, kind) and "://" not in word)
        names = (name for word in words for name in self._mention[kind].findall(word))
        return {name for name in names if name.lower() not in self.signs.not_files}

    def path(self, kind: Kind) -> str:
        if kind == "source":
            return rf"{_PATH}\w{any_of(self.signs.suffixes)}"
        return f"{_PATH}(?i:{self._manifests})"

    @cached_property
    def install(self) -> re.Pattern[str]:
        return re.compile(rf"(?:\b|(?<=\\n))(?:{self.signs.installs})\b")

    @cached_property
    def file(self) -> re.Pattern[str]:
        return re.compile(rf"(?i:{self._manifests})|{any_of(self.signs.suffixes)}\b")

    @cached_property
    def source_trace(self) -> re.Pattern[str]:
        return re.compile(self.signs.source_trace)

    @cached_property
    def trace(self) -> re.Pattern[str]:
        """Any sign at all, for text that is too damaged to read."""
        installer = rf"(?i:{any_of(self.signs.installers)})\b"
        known = (self.file, self.source_trace, self._fence)
        return re.compile("|".join([installer, *(each.pattern for each in known)]))

    @cached_property
    def _lookalike(self) -> re.Pattern[str]:
        names = (*map(str.title, self.signs.lookalikes), *map(str.upper, self.signs.lookalikes))
        return re.compile(rf"(?<![\w+]){any_of(names)}(?![\w+])")

    @cached_property
    def _fence(self) -> re.Pattern[str]:
        return re.compile(rf"(?:```|~~~) ?(?i:{any_of(self.signs.labels)})(?![\w+#-])")

    @cached_property
    def _manifest_name(self) -> re.Pattern[str]:
        return re.compile(f"(?:[^/]*/)?{self._manifests}")

    @cached_property
    def _mention(self) -> dict[Kind, re.Pattern[str]]:
        return {kind: re.compile(rf"{self.path(kind)}(?![\w/]|\.\w)") for kind in _KINDS}


class Languages:
    """Those that are on. Where nothing else decides between two, the earlier one wins."""

    def __init__(self, names: Sequence[str]) -> None:
        self.all = tuple(map(_patterns_of, names))
        self.first = self.all[0]
        self.installers = tuple(name for each in self.all for name in each.signs.installers)
        self.formatters = tuple(name for each in self.all for name in each.signs.formatters)
        self.installer_hints = fewest(self.installers)
        self.hints = fewest((*(hint for each in self.all for hint in each.hints), *self.installers))
        carried = [*(hint for each in self.all for hint in each.carried_hints), *self.installers]
        self.carried_hints = fewest((*carried, "\\u00"))
        self.script_hints = fewest((*carried, *(stem for each in self.all for stem in each.stems)))
        """A script with none of these, in lower case, installs nothing and writes no code."""
        self._openings = (*self.hints, *_OPENINGS)
        self.installs = "|".join(each.signs.installs for each in self.all)
        self.creates = "|".join(each.signs.creates for each in self.all if each.signs.creates)
        self.commands = "|".join(filter(None, (self.installs, self.creates)))
        self.long_string_ends = [e.signs.long_string[1] for e in self.all if e.signs.long_string]
        self._labels = {label: each for each in self.all[::-1] for label in each.signs.labels}

    def may_be_in(self, text: str, beside: str = "") -> bool:
        """Text for which this is false holds no code. Most prose is such text."""
        if holds_any(text, self._openings):
            return True
        return "=" in text and any(holds_any(beside, e.signs.manifest_hints) for e in self.all)

    def held_by(self, texts: Sequence[str]) -> tuple[str, ...]:
        """No sign is longer than a line, so only the few lines that may have one are read."""
        lines = "\n".join([line for text in texts for line in lines_with(self._any_sign, text)])
        return tuple(each.name for each in self.all if each.is_held_by(lines)) if lines else ()

    def lines_naming_files(self, text: str) -> str:
        """And a few that only may."""
        return "".join(lines_with(self._any_file, text))

    def command_after(self, text: str, position: int) -> re.Match[str] | None:
        """The first words of the next command that installs or creates a package."""
        while found := self._command.search(text, position):
            before = text[max(found.start() - 2, 0) : found.start()]
            if not re.search(r"(?a)[\w.-]\Z", before) or before == "\\n":
                return found
            position = found.start() + 1
        return None

    @cached_property
    def _command(self) -> re.Pattern[str]:
        # With nothing before the installer's name, the search is many times faster.
        return re.compile(rf"(?:{self.commands})(?![\w-])")

    @cached_property
    def _any_file(self) -> re.Pattern[str]:
        return finder(stem for each in self.all for stem in each.stems)

    @cached_property
    def _any_sign(self) -> re.Pattern[str]:
        words = finder([*self.installers, *(stem for each in self.all for stem in each.stems)])
        label = f" ?(?i:{any_of(self._labels)})"
        return re.compile(f"```{label}|~~~{label}|{words.pattern}")

    def of_label(self, label: str | None) -> Patterns | None:
        return self._labels.get(label or "")

    def of_file(self, path: str) -> Patterns | None:
        name = _file_name(path)
        return next((each for each in self.all if each.kind_of(name)), None)

    def kind_of(self, path: str) -> Kind | None:
        name = _file_name(path)
        return next(filter(None, (each.kind_of(name) for each in self.all)), None)

    def of_command(self, argv: Sequence[str]) -> Patterns | None:
        """By its program, or by a longer opening such as `python -m pip install`."""
        for each in self.all:
            if argv[0] in each.signs.installers or each.install.match(" ".join(argv[:8])):
                return each
        return None

    def traced_in(self, text: str) -> Patterns | None:
        return next((each for each in self.all if each.trace.search(text)), None)


@cache
def languages_on(*names: str) -> Languages:
    return Languages(names)


@cache
def _patterns_of(name: str) -> Patterns:
    return Patterns(SIGNS[name])


def _file_name(path: str) -> str:
    """With its folder's, since that makes a manifest of `requirements/dev.txt`."""
    return "/".join(path[-_LONGEST_NAME:].replace("\\", "/").split("/")[-2:]).lower()
