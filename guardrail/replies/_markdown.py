"""Gives each block of a reply's text to one language, and turns it into artifacts."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import pairwise
from pathlib import Path

from guardrail._artifacts import Artifact
from guardrail.replies import _captions as captions
from guardrail.replies._blocks import Block, added, blocks_in, split_at_html
from guardrail.replies._edits import Draft
from guardrail.replies._languages import Kind, Languages, Patterns, holds_any
from guardrail.replies._patches import has_patch
from guardrail.replies._shell import read_script

_SHELLS = (
    *("bash", "sh", "shell", "zsh", "fish", "console", "terminal", "shell-session", "shellscript"),
    *("powershell", "pwsh", "ps1", "cmd", "bat", "batch"),
)
_UNTOLD = ("text", "txt", "plaintext", "plain", "code", "ignore", "none", "src")
_SPELLINGS: dict[str | None, str] = {
    **dict.fromkeys(_SHELLS, "sh"),
    **dict.fromkeys(_UNTOLD, ""),
    "patch": "diff",
}
_RECIPES = frozenset({"dockerfile", "docker", "containerfile", "makefile", "make", "yaml", "yml"})

# Where a command may stand outside a script. `%s` is how the languages' commands begin.
_ON_ITS_LINE = (
    r"^[ \t]*+(?:(?://[/!]?|#|[-*]|\d++\.)[ \t]*+)?(?:[Rr]un:? |RUN |\$ )?((?:%s) [^\n`]*+)"
)
_IN_RECIPE = (
    r"(?:^[ \t#@-]*+|&&[ \t]*+|;[ \t]++|\b(?:RUN|[Rr]un:?) (?:--\S++ )*+)((?:%s) [^\n`&;]*+)"
)
_IN_BACKTICKS = r"`(?:\$ )?((?:%s) [^\n`]++)`"
_IN_PLAIN_SCRIPT = r"((?:%s)\b[^\n&;|#]*+)"

_MAY_WRITE_OR_INSTALL = re.compile(r"add|install|[<>$\\`'\"]|sed|patch|apply")
_PLAIN_WORDS = re.compile(r"[\w @.=+-]++")
_LAST_NAME = re.compile(r"[\w-]*+")


def artifacts_in_text(
    text: str, languages: Languages, *, origin: str, root: Path | None = None, cut_off: bool = False
) -> list[Artifact]:
    if cut_off and (name := _LAST_NAME.match(text[:-257:-1])):
        text = text[: len(text) - name.end()]
    if "```" in text or "~~~" in text:
        for each in languages.all:
            if holds_any(text, each.signs.source_hints) and each.reader.is_source_file(text):
                return [Artifact("source", text, origin, cut_off=cut_off, language=each.name)]
    elif not holds_any(text, languages.hints) and "<pre" not in text:
        return []
    reading = _Reading(text, languages, origin, root)
    artifacts: list[Artifact] = []
    for block in reading.blocks():
        found = reading.read(block)
        if cut_off and not block.closed:
            last = text.removesuffix("\\\n").count("\n") + 1
            found = (replace(a, cut_off=a.kind != "command" or a.line >= last) for a in found)
        artifacts += found
    return artifacts


class _Reading:
    def __init__(self, text: str, languages: Languages, origin: str, root: Path | None) -> None:
        self._text = text
        self._languages = languages
        self._origin = origin
        self._root = root
        self._above = ""
        self._topics = [each for each in languages.all if each.is_topic_of(text)]
        self._ranked = self._topics + [each for each in languages.all if each not in self._topics]

    def blocks(self) -> Iterable[Block]:
        """Without those that hold edits, which are read with the files that they change."""
        blocks = blocks_in(self._text, self._languages)
        if "<pre" in self._text:
            blocks = (part for each in blocks for part in split_at_html(each, self._is_source))
        if has_patch(self._text):
            blocks = (each for each in blocks if not has_patch(each.text))
        return blocks

    def read(self, block: Block) -> Iterable[Artifact]:
        above, self._above = self._above, block.text if block.label is None else ""
        if block.label is None:
            return self._in_prose(block) if holds_any(block.text, self._languages.hints) else ()
        block = block._replace(label=self._label_of(block), above=above)
        return self._in_fence(_after_diff(block) if block.label == "diff" else block)

    def _is_source(self, text: str) -> bool:
        block = Block(text, 1, label="")
        return any(each.reader.classify(block, False) == "source" for each in self._languages.all)

    def _label_of(self, block: Block) -> str | None:
        """With one spelling for each, as `Reader.classify` expects."""
        for each in self._languages.all:
            if block.label in each.signs.labels or captions.name_in(block.info, each, "source"):
                return each.name
        return _SPELLINGS.get(block.label, block.label)

    def _in_fence(self, block: Block) -> Iterator[Artifact]:
        label, is_owned = block.label, False
        # The label's own language is asked last, since another may know that the label is wrong.
        for each in sorted(self._ranked, key=lambda language: language.name == label):
            owns = label == each.name or label in each.signs.manifest_labels
            is_owned |= owns
            if not (owns or label in ("", "diff") or holds_any(block.text, each.hints)):
                continue
            kind = each.reader.classify(block, each in self._topics)
            if kind == "manifest":
                path = captions.manifest_name(block, each)
                yield self._artifact(block, each, "manifest", path)
            elif kind == "source":
                rest, others = self._set_apart(block, [each])
                yield from (replace(other, fragment=label == "diff") for other in others)
                if not others or holds_any(rest.text, each.signs.source_hints):
                    yield from self._sources(rest, each)
            if kind:
                return
        if label in ("", "sh"):
            yield from self._in_script(block)
        elif label in _RECIPES:
            yield from self._commands(block, _IN_RECIPE, self._languages.installs)
        elif not is_owned and label != "diff":
            yield from self._commands(block, _ON_ITS_LINE, self._languages.commands)

    def _in_prose(self, block: Block) -> Iterator[Artifact]:
        yield from self._commands(block, _IN_BACKTICKS, self._languages.commands)
        block, others = self._set_apart(block, self._ranked)
        yield from others
        for each in self._ranked:
            is_hinted = holds_any(block.text, each.signs.source_hints)
            if is_hinted and (code := each.reader.source_in_prose(block.text)):
                yield from self._sources(block._replace(text=code), each)
                return

    def _in_script(self, block: Block) -> Iterator[Artifact]:
        text = block.text
        if not block.may_print:
            for each in self._languages.all:
                yield from self._manifests(block, each)
        installs = (each.install.search(text) for each in self._languages.all)
        if not (_MAY_WRITE_OR_INSTALL.search(text) or any(installs)):
            yield from self._commands(block, _IN_PLAIN_SCRIPT, self._languages.creates)
            return
        for artifact in self._run(text, block.line, self._root):
            outer = block.indents[artifact.line - block.line :][: artifact.text.count("\n") + 1]
            yield replace(artifact, indents=added(artifact.indents, outer)) if outer else artifact

    def _set_apart(self, block: Block, languages: list[Patterns]) -> tuple[Block, list[Artifact]]:
        """Takes out the manifests and commands that stand among source or prose."""
        others = [found for each in languages for found in self._manifests(block, each)]
        others += self._commands(block, _ON_ITS_LINE, self._languages.commands)
        if not others:
            return block, others
        lines = block.text.split("\n")
        for other in others:
            first = other.line - block.line
            for row in range(first, min(first + other.text.count("\n") + 1, len(lines))):
                # Half of a comment's marks must not be left without the other.
                if not holds_any(lines[row], ("/*", "*/")):
                    lines[row] = ""
        return block._replace(text="\n".join(lines)), others

    def _manifests(self, block: Block, language: Patterns) -> Iterator[Artifact]:
        if holds_any(block.text, language.signs.manifest_hints):
            for found in language.reader.manifests_among(block):
                yield self._artifact(found, language, "manifest", None)

    def _commands(self, block: Block, place: str, starts: str) -> Iterator[Artifact]:
        text = block.text
        if not starts or not holds_any(text, self._languages.installers):
            return
        row = counted = line_start = 0
        for match in _command_pattern(place, starts).finditer(text):
            start = match.start(1)
            row += text.count("\n", counted, start)
            line_start = text.rfind("\n", counted, start) + 1 or line_start
            counted = start
            line, cut = block.line + row, added((start - line_start,), block.indents[row : row + 1])
            argv = tuple(match[1].split())
            if not _PLAIN_WORDS.fullmatch(match[1]):
                found = self._run(match[1], line, None)
                yield from (replace(each, indents=added(each.indents, cut)) for each in found)
            elif language := self._languages.of_command(argv):
                name = language.name
                yield Artifact(
                    "command", match[1], self._origin, line, cut, argv=argv, language=name
                )

    def _sources(self, block: Block, language: Patterns) -> Iterator[Artifact]:
        """One artifact for each file, since comments such as `// src/a.c` may start several."""
        code = language.reader.as_compiled(block.text)
        named = captions.source_name(block, language)
        starts = [(0, named), *captions.names_in_comments(code, language), (len(code), None)]
        row = 0
        for (start, path), (end, _) in pairwise(starts):
            text = code[start:end]
            if text.strip():
                yield self._artifact(block.part(row, text), language, "source", path)
            row += text.count("\n")

    def _artifact(self, block: Block, language: Patterns, kind: Kind, path: str | None) -> Artifact:
        is_source = kind == "source"
        return Artifact(
            kind,
            block.text,
            self._origin,
            block.line,
            block.indents,
            path,
            fragment=is_source and block.label == "diff",
            expected_to_fail=is_source and holds_any(block.info, language.signs.failure_marks),
            said_to_fail=is_source and captions.expects_error(block),
            language=language.name,
        )

    def _run(self, script: str, line: int, root: Path | None) -> list[Artifact]:
        draft = Draft(self._languages, self._origin, root)
        read_script(script, draft, line)
        return draft.artifacts()


def _after_diff(block: Block) -> Block:
    """A diff that names no file shows only some lines of one."""
    lines = block.text.split("\n")
    text = "\n".join("" if line.startswith(("-", "@@")) else line[1:] for line in lines)
    return block._replace(text=text, indents=added(block.indents, (1,) * len(lines)))


@cache
def _command_pattern(place: str, starts: str) -> re.Pattern[str]:
    return re.compile(place % starts, re.MULTILINE)
