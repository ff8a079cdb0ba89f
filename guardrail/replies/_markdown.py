"""Gives each block of a text to one language, and reads what is left by its content."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

from guardrail._artifacts import Artifact
from guardrail.replies import _captions as captions
from guardrail.replies._blocks import Block, added, blocks_in, split_at_html
from guardrail.replies._carriers import unescaped
from guardrail.replies._edits import Draft, Passage
from guardrail.replies._installs import Install, installs_in, sentence_at, withdraws
from guardrail.replies._languages import Kind, Patterns, holds_any
from guardrail.replies._patches import has_patch, has_tool_tags, read_patches, without_patches
from guardrail.replies._shell import is_program, read_script
from guardrail.replies._wrapped import Unwrapping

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

_MAY_WRITE_OR_INSTALL = re.compile(r"add|install|[<>$\\`'\"]|sed|patch|apply")
_PLAIN_WORDS = re.compile(r"[\w @.=+-]++")
_MAY_CARRY = (
    '"',
    "</",
    "<pre",
    "\\",
    ": |",
    "('",
    "['",
    " '",
    "='",
    "= `",
    "(`",
    ": `",
    "CDATA",
    "> ",
)
_OPENS_CARRIER = re.compile(r"""[\s>]*+<(?!pre)|(?:.*\n)??.{0,200}?(?:[=(] ?["'`]|\w '|: \|\n)""")
_SPAN = re.compile(r"(?<!`)`([^`\n]++)`")
_COMMENT = re.compile(r"[ \t]*+(?:$|//|/\*|#(?![\[!])|[-*!%$]|\d++\.|[Rr]un:? $|RUN $)")
_UNPLACED = "it has what looks like {} in a form that Guardrail cannot read"


def read_text(passage: Passage, draft: Draft, origin: str) -> None:
    """Reads a reply, or any text within one."""
    text, reading = passage.text, _Reading(passage, draft, origin)
    if _may_be_escaped(reading, text) and not passage.cut_off:
        unwrapping = Unwrapping(passage, draft)
        unwrapping.keep_enclosing(lambda inner: "```" in inner or has_patch(inner))
        unwrapping.hand_on()
        text = unwrapping.rest()
        reading = _Reading(passage._replace(text=text), draft, origin)
    if reading.has_fence:
        for each in draft.languages.all:
            if holds_any(text, each.signs.source_hints) and each.reader.is_source_file(text):
                whole = reading.artifact(Block(text, passage.line), each, "source", None)
                draft.add([replace(whole, cut_off=passage.cut_off)])
                return
    for block in reading.blocks():
        found = reading.read(block)
        if passage.cut_off and not block.closed:
            last = text.removesuffix("\\\n").count("\n") + passage.line
            found = (replace(a, cut_off=a.kind != "command" or a.line >= last) for a in found)
        draft.add(found)
    if reading.has_patch:
        read_patches(text, draft, passage.line)


def read_recipe(passage: Passage, draft: Draft, origin: str) -> None:
    """Reads the installs of a script, a Dockerfile or a CI file, but not those in its comments."""
    reading, block = _Reading(passage, draft, origin), Block(passage.text, passage.line)
    installs = installs_in(passage.text, draft.languages, is_code=True)
    draft.add(reading.commands(block, (each for each in installs if "#" not in each.before)))


def _may_be_escaped(reading: "_Reading", text: str) -> bool:
    """Whether its fences or patches may stand in a carrier, which must then come off first."""
    if reading.has_patch:
        return not has_tool_tags(text) and holds_any(text, ('"""', "'''", "`*** ", "&quot;"))
    return reading.has_fence and (_OPENS_CARRIER.match(text) is not None or "&quot;" in text)


class _Reading:
    def __init__(self, passage: Passage, draft: Draft, origin: str) -> None:
        self._passage = passage
        self._draft = draft
        self._languages = languages = draft.languages
        self._origin = origin
        self._above = passage.beside
        self.has_fence = "```" in passage.text or "~~~" in passage.text
        self.has_patch = has_patch(passage.text)
        self._ranked = list(languages.all)
        if languages.all[1:]:
            self._ranked.sort(key=lambda each: not self._is_topic(each))

    def blocks(self) -> Iterable[Block]:
        passage = self._passage
        blocks = blocks_in(passage.text, self._languages)
        if "<pre" in passage.text:
            blocks = (part for each in blocks for part in split_at_html(each, self._is_source))
        for block in blocks:
            if passage.indent and block.line == 1:
                block = block._replace(indents=added(block.indents, (passage.indent,)))
            yield block._replace(line=block.line + passage.line - 1) if passage.line > 1 else block

    def read(self, block: Block) -> Iterable[Artifact]:
        above, self._above = self._above, block.text if block.label is None else ""
        if self.has_patch and has_patch(block.text):
            # The edits themselves are read with the files that they change.
            return self._by_content(block._replace(text=without_patches(block.text), label="patch"))
        if block.label is None:
            is_hinted = block.text is self._passage.text or holds_any(
                block.text, self._languages.hints
            )
            return self._by_content(block) if is_hinted else ()
        block = block._replace(label=self._label_of(block), above=above)
        return self._in_fence(_after_diff(block) if block.label == "diff" else block)

    def _within(self, block: Block) -> Passage:
        cut_off = self._passage.cut_off and not block.closed
        return self._passage._replace(text=block.text, line=block.line, indent=0, cut_off=cut_off)

    def _is_topic(self, language: Patterns) -> bool:
        return bool(self._draft.is_topic(language) or self._file_beside(language))

    def _file_beside(self, language: Patterns, kind: Kind | None = None) -> str | None:
        words = self._passage.path or self._passage.beside
        if not words:
            return None
        kinds: tuple[Kind, ...] = (kind,) if kind else ("source", "manifest")
        return next(filter(None, (captions.name_in(words, language, each) for each in kinds)), None)

    def _is_source(self, text: str) -> bool:
        return any(each.is_surely(text) for each in self._languages.all)

    def _label_of(self, block: Block) -> str | None:
        """With one spelling for each, as `Reader.classify` expects."""
        for each in self._languages.all:
            if block.label in each.signs.labels or captions.name_in(block.info, each, "source"):
                return each.name
        return _SPELLINGS.get(block.label, block.label)

    def _in_fence(self, block: Block) -> Iterator[Artifact]:
        label, ranked = block.label, self._ranked
        # The label's own language is asked last, since another may know that the label is wrong.
        for each in sorted(ranked, key=lambda one: one.name == label) if ranked[1:] else ranked:
            owns = label == each.name or label in each.signs.manifest_labels
            if not (owns or label in ("", "diff") or holds_any(block.text, each.hints)):
                continue
            kind = each.reader.classify(block, self._is_topic(each))
            if kind == "manifest":
                yield self.artifact(block, each, "manifest", captions.manifest_name(block, each))
                yield from self._remarks(block)
            elif kind == "source":
                rest, others = self._set_apart(block, [each], self._remarks(block))
                yield from (replace(e, fragment=e.fragment or label == "diff") for e in others)
                if not others or holds_any(rest.text, each.signs.source_hints):
                    yield from self._sources(rest, each)
                if label != "diff" and holds_any(block.text, self._languages.installers):
                    Unwrapping(Passage(block.text, block.line), self._draft).hand_on_commands()
            if kind:
                return
        if "```" in block.text and not block.may_print:
            self._draft.leave(self._within(block))
            return
        found = self._in_script(block) if label in ("", "sh") else None
        yield from self._by_content(block) if found is None else found

    def _in_script(self, block: Block) -> list[Artifact] | None:
        """None if it is no script, or one of which the shell's rules make nothing."""
        text = block.text
        if is_program(text) or text.lstrip("> \n").startswith(('{"', "{\n", "[{", "<", '"', "```")):
            return None
        apart = self._draft.apart(self._origin)
        if _MAY_WRITE_OR_INSTALL.search(text):
            with apart.within_limits(block.line):
                read_script(text, apart, block.line)
        found = []
        for artifact in apart.artifacts():
            outer = block.indents[artifact.line - block.line :][: artifact.text.count("\n") + 1]
            found.append(
                replace(artifact, indents=added(artifact.indents, outer)) if outer else artifact
            )
        if not (found or apart.has_files or (apart.unread and block.may_print)):
            return None
        self._draft.unread += apart.unread
        if not block.may_print:
            found[:0] = (
                each for one in self._languages.all for each in self._manifests(block, one)
            )
        return found

    def _by_content(self, block: Block) -> Iterator[Artifact]:
        """The general reader: for prose, a string, and a fence that no language took."""
        languages, passage = self._languages, self._passage
        if not languages.may_be_in(block.text, passage.path or passage.beside):
            return
        whole, block = block, self.unwrapped(block)
        block = block._replace(above=passage.path or block.above or passage.beside)
        installs = self.commands(block, installs_in(block.text, languages))
        block, found = self._set_apart(block, self._ranked, installs)
        yield from found
        is_bare = block.label is None
        if is_bare and "`" in block.text:
            yield from self._in_spans(block)
        for each in self._ranked if is_bare else ():
            if placed := list(self._bare_code(block, each)):
                yield from placed
                block = _without(block, placed)
                break
        if "\\n" in block.text or '\\"' in block.text or "\\u00" in block.text:
            # What carried it was damaged, or has quotes that we do not know.
            inner = passage._replace(text=unescaped(block.text), line=whole.line, is_part=True)
            self._draft.leave(inner._replace(beside=whole.label or inner.beside))
            return
        for each in self._ranked:
            is_hinted = (
                holds_any(block.text, each.hints) and block.label not in each.signs.lookalikes
            )
            if (
                is_hinted
                and self._draft.is_topic(each) is not False
                and each.reader.resembles(block.text)
            ):
                reason = _UNPLACED.format(each.signs.title)
                yield Artifact("unreadable", reason, self._origin, block.line, language=each.name)
                return

    def unwrapped(self, block: Block) -> Block:
        """Without its carriers, whose contents are left to be read. Source keeps its strings."""
        if not holds_any(block.text, _MAY_CARRY):
            return block
        passage = self._within(block)
        unwrapping = Unwrapping(passage, self._draft)
        if unwrapping.rest() is block.text and not unwrapping.has_keys:
            return block
        if block.label is None and any(self._is_bare_source(unwrapping, e) for e in self._ranked):
            unwrapping.keep_strings()
        unwrapping.hand_on()
        return block._replace(text=unwrapping.rest())

    def _is_bare_source(self, unwrapping: Unwrapping, language: Patterns) -> bool:
        rest = unwrapping.rest(filler="0")
        if not holds_any(rest, language.signs.source_hints):
            return False
        return self._source_among(rest, language) is not None

    def _source_among(self, text: str, language: Patterns) -> str | None:
        code = language.reader.source_in_prose(text)
        # `ros::spin();` is C++ if that is what was asked for, and so may a script's string be.
        is_risky = self._passage.is_part or self._draft.is_topic(language) is False
        if code and is_risky and not self._is_topic(language) and not language.is_surely(code):
            return None
        return code

    def _bare_code(self, block: Block, language: Patterns) -> Iterator[Artifact]:
        is_hinted = holds_any(block.text, language.signs.source_hints)
        if is_hinted and (code := self._source_among(block.text, language)):
            yield from self._sources(block._replace(text=code), language)
        elif not self.has_fence and block.text.strip():
            # write("Cargo.toml", 'serde = "1"')
            entry = block._replace(label="", above=block.above.replace("\n", " "), is_part=True)
            if "=" in block.text and language.reader.classify(entry, False) == "manifest":
                yield self.artifact(entry, language, "manifest", None)

    def _in_spans(self, block: Block) -> Iterator[Artifact]:
        """Inline code is a mention, unless it is an entry to add or all the code there is."""
        text, row, counted = block.text, 0, 0
        if self.has_fence and "=" not in text:
            return
        for span in _SPAN.finditer(text):
            is_statement = not self.has_fence and span[1].endswith((";", "}"))
            if not (is_statement or "=" in span[1]):
                continue
            before, after = sentence_at(text, *span.span())
            if withdraws(before, after):
                continue
            row, counted = row + text.count("\n", counted, span.start()), span.start()
            indent = len(text[max(counted - 1_000, 0) : counted].rpartition("\n")[2]) + 1
            piece = Block(
                span[1], block.line + row, (indent,), "", above=before + after, is_part=True
            )
            for each in self._ranked:
                if not holds_any(f"{before}{span[1]}{after}", each.hints):
                    continue
                kind = each.reader.classify(piece, False)
                is_meant = (
                    self._is_topic(each) or each.file.search(piece.above) or not piece.above.strip()
                )
                if kind == "manifest" or (kind and is_statement and is_meant):
                    yield self.artifact(piece, each, kind, None)
                    break

    def _remarks(self, block: Block) -> Iterator[Artifact]:
        """The commands among source: in a comment, or on a line of their own."""
        installs = installs_in(block.text, self._languages)
        return self.commands(block, (each for each in installs if _COMMENT.match(each.before)))

    def _set_apart(
        self, block: Block, languages: list[Patterns], commands: Iterable[Artifact]
    ) -> tuple[Block, list[Artifact]]:
        """Takes out the manifests and commands that stand among source or prose."""
        others = [found for each in languages for found in self._manifests(block, each)]
        others += commands
        if not others:
            return block, others
        lines = block.text.split("\n")
        for other in others:
            first = other.line - block.line
            for row in range(max(first, 0), min(first + other.text.count("\n") + 1, len(lines))):
                # Half of a comment's marks must not be left without the other.
                is_shared = holds_any(
                    lines[row][:1_000], ("/*", "*/", "`") if other.argv else ("/*", "*/")
                )
                lines[row] = lines[row] if is_shared else ""
        return block._replace(text="\n".join(lines)), others

    def _manifests(self, block: Block, language: Patterns) -> Iterator[Artifact]:
        if holds_any(block.text, language.signs.manifest_hints):
            for found in language.reader.manifests_among(block):
                yield self.artifact(found, language, "manifest", None)

    def commands(self, block: Block, installs: Iterable[Install]) -> Iterator[Artifact]:
        text, draft = block.text, self._draft
        row = counted = 0
        for install in installs:
            row, counted = row + text.count("\n", counted, install.start), install.start
            line, cut = (
                block.line + row,
                added((len(install.before),), block.indents[row : row + 1]),
            )
            argv = tuple(install.text.split())
            # In a tool's arguments it runs, unless it is quoted in a message.
            if draft.origin is None and not (
                install.is_quoted or self._passage.is_said or block.label
            ):
                read_script(install.text, draft, line)
            elif not _PLAIN_WORDS.fullmatch(install.text):
                apart = Draft(self._languages, self._origin, None)
                read_script(install.text, apart, line)
                yield from (replace(e, indents=added(e.indents, cut)) for e in apart.artifacts())
            elif language := self._languages.of_command(argv):
                origin, name = self._origin, language.name
                yield Artifact("command", install.text, origin, line, cut, argv=argv, language=name)

    def _sources(self, block: Block, language: Patterns) -> Iterator[Artifact]:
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
            path = self._draft.locate(name) if self._draft.origin is None else name
        return Artifact(
            kind,
            block.text,
            self._origin,
            block.line,
            block.indents,
            path,
            fragment=block.is_part
            or self._passage.is_part
            or (is_source and block.label == "diff"),
            expected_to_fail=is_source and holds_any(block.info, language.signs.failure_marks),
            said_to_fail=is_source and captions.expects_error(block),
            language=language.name,
        )


def _without(block: Block, placed: Iterable[Artifact]) -> Block:
    """The lines that none of these took."""
    lines = block.text.split("\n")
    for artifact in placed:
        for row, line in enumerate(artifact.text.split("\n"), artifact.line - block.line):
            if line.strip() and 0 <= row < len(lines):
                lines[row] = ""
    return block._replace(text="\n".join(lines))


def _after_diff(block: Block) -> Block:
    """A diff that names no file shows only some lines of one."""
    lines = block.text.split("\n")
    text = "\n".join("" if line.startswith(("-", "@@")) else line[1:] for line in lines)
    return block._replace(text=text, indents=added(block.indents, (1,) * len(lines)))
