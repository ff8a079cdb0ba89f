"""Turns what is found in one passage into artifacts, with their files and positions."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

from guardrail._artifacts import Artifact
from guardrail._lazy_regex import lazy_regex
from guardrail.replies import _captions as captions
from guardrail.replies._blocks import Block, added
from guardrail.replies._edits import Draft, Passage
from guardrail.replies._installs import Install
from guardrail.replies._languages import Kind, Patterns
from guardrail.replies._search import holds_any
from guardrail.replies._shell import read_script

_PLAIN_WORDS = lazy_regex(r"[\w @.=+-]++")
# Half of a comment's marks must not be left without the other.
_COMMENT_MARKS = ("/*", "*/")
_LONGEST_LINE = 1_000


class Place:
    def __init__(self, passage: Passage, draft: Draft, origin: str) -> None:
        self.passage = passage
        self.draft = draft
        self.origin = origin
        self.languages = draft.languages
        self.has_fence = "```" in passage.text or "~~~" in passage.text
        self.ranked = self.languages.all
        """Those that the text speaks of come first."""
        if self.ranked[1:]:
            self.ranked = tuple(sorted(self.ranked, key=lambda each: not self.is_topic(each)))

    def is_topic(self, language: Patterns) -> bool:
        named = (self._file_beside(language, kind) for kind in ("source", "manifest"))
        return self.draft.is_topic(language) or any(named)

    def within(self, block: Block) -> Passage:
        cut_off = self.passage.cut_off and not block.closed
        return self.passage._replace(text=block.text, line=block.line, indent=0, cut_off=cut_off)

    def set_apart(
        self, block: Block, languages: Iterable[Patterns], installs: Iterable[Install]
    ) -> tuple[Block, list[Artifact]]:
        """Takes out the manifests and commands that stand among source or prose."""
        others = [*self.manifests(block, languages), *self.commands(block, installs)]
        if not others:
            return block, others
        lines = block.text.split("\n")
        for other in others:
            first = max(other.line - block.line, 0)
            # A command may share its line with code, or with a sentence that has more to read.
            marks = (*_COMMENT_MARKS, *(";{}`" if other.argv else ""))
            for row in range(first, min(first + other.text.count("\n") + 1, len(lines))):
                if not holds_any(lines[row][:_LONGEST_LINE], marks):
                    lines[row] = ""
        return block._replace(text="\n".join(lines)), others

    def manifests(self, block: Block, languages: Iterable[Patterns]) -> Iterator[Artifact]:
        for language in languages:
            if holds_any(block.text, language.signs.manifest_hints):
                for found in language.reader.manifests_among(block):
                    yield self.artifact(found, language, "manifest", None)

    def commands(self, block: Block, installs: Iterable[Install]) -> Iterator[Artifact]:
        row = counted = 0
        for install in installs:
            row, counted = row + block.text.count("\n", counted, install.start), install.start
            line, argv = block.line + row, tuple(install.text.split())
            cut = added((len(install.before),), block.indents[row : row + 1])
            is_advice = install.is_quoted or self.passage.is_said or block.label
            if install.is_doubtful:
                reason = f"a sentence may ask for `{install.text}`, which was not checked"
                self.draft.unreadable(reason, self.languages.of_command(argv), line)
            elif self.draft.origin is None and not is_advice:
                read_script(install.text, self.draft, line)  # A tool will run it.
            elif not _PLAIN_WORDS.fullmatch(install.text):
                apart = Draft(self.languages, self.origin, None)
                read_script(install.text, apart, line)
                yield from (replace(e, indents=added(e.indents, cut)) for e in apart.artifacts())
            elif language := self.languages.of_command(argv):
                origin, name = self.origin, language.name
                yield Artifact("command", install.text, origin, line, cut, argv=argv, language=name)

    def sources(self, block: Block, language: Patterns) -> Iterator[Artifact]:
        """One artifact for each file, since comments such as `// src/a.c` may start several."""
        code = language.reader.as_compiled(block.text)
        named = captions.source_name(block, language)
        starts = [(0, named), *captions.names_in_comments(code, language), (len(code), None)]
        row = 0
        for (start, path), (end, _) in pairwise(starts):
            text = code[start:end]
            if text.strip():
                yield self.artifact(block.part(row, text), language, "source", path)
            row += text.count("\n")

    def artifact(self, block: Block, language: Patterns, kind: Kind, path: str | None) -> Artifact:
        is_source = kind == "source"
        if path is None and (name := self._file_beside(language, kind)):
            path = self.draft.locate(name) if self.draft.origin is None else name
        return Artifact(
            kind,
            block.text,
            self.origin,
            block.line,
            block.indents,
            path,
            fragment=block.is_part or self.passage.is_part or (is_source and block.label == "diff"),
            expected_to_fail=is_source and holds_any(block.info, language.signs.failure_marks),
            said_to_fail=is_source and captions.expects_error(block),
            language=language.name,
        )

    def _file_beside(self, language: Patterns, kind: Kind) -> str | None:
        words = self.passage.path or self.passage.beside
        return captions.name_in(words, language, kind) if words else None
