"""Turns the blocks of a reply's text into artifacts."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, zip_longest
from pathlib import Path

from guardrail._artifacts import Artifact
from guardrail.replies import _embedded, _languages
from guardrail.replies._fences import Block, blocks_in
from guardrail.replies._file_names import name_above, name_in, names_in_comments
from guardrail.replies._html import split_at_html
from guardrail.replies._patches import has_patch
from guardrail.replies._shell import artifacts_in_script
from guardrail.replies._warnings import says_it_fails

_RUST = frozenset(
    {"rust", "rs", "rustlang", "rust-lang", "rust-script", "verus", "no_run", "should_panic"}
    | {"compile_fail", "edition2015", "edition2018", "edition2021", "edition2024"}
)
_SHELL = frozenset(
    {"bash", "sh", "shell", "zsh", "fish", "console", "terminal", "shell-session", "shellscript"}
    | {"powershell", "pwsh", "ps1", "cmd", "bat", "batch"}
)
_RECIPES = frozenset({"dockerfile", "docker", "containerfile", "makefile", "make", "yaml", "yml"})
_MISTAKEN = frozenset({"c", "cpp", "c++", "csharp", "go", "java", "javascript", "js", "python"})
_TOML = frozenset({"toml", "cargo", "ini"})
_UNTOLD = frozenset({"", "text", "txt", "plaintext", "plain", "code", "ignore", "none", "src"})

_HIDDEN_LINE = re.compile(
    r"^([ \t]*+)#(?=[ \t]*+$|  | [^\n]{0,400}?(?:[;{}]|[()\[\],][ \t]*+$))(?! *+!?\[)",
    re.MULTILINE,
)
_COMMAND_LINE = re.compile(
    r"^[ \t]*+(?:(?://[/!]?|#|[-*]|\d++\.)[ \t]*+)?(?:[Rr]un:? |RUN |\$ )?"
    r"(cargo (?:\+\S++ )?(?:add|install|new|init) [^\n`]*+)",
    re.MULTILINE,
)
_IN_RECIPE = re.compile(
    r"(?:^[ \t#@-]*+|&&[ \t]*+|;[ \t]++|\b(?:RUN|[Rr]un:?) (?:--\S++ )*+)"
    r"(cargo (?:\+\S++ )?(?:add|install) [^\n`&;]*+)",
    re.MULTILINE,
)
_INLINE_COMMAND = re.compile(r"`(?:\$ )?(cargo (?:\+\S++ )?(?:add|install|new|init) [^\n`]++)`")
_NEW_PACKAGE = re.compile(r"(cargo (?:\+\S++ )?(?:new|init)\b[^\n&;|#]*+)")
_MAY_WRITE_OR_INSTALL = re.compile(r"add|install|[<>$\\`'\"]|sed|patch|apply")
_PLAIN_WORDS = re.compile(r"[\w @.=+-]++")
_LAST_NAME = re.compile(r"[\w-]*+")


def artifacts_in_text(
    text: str, *, origin: str, root: Path | None = None, cut_off: bool = False
) -> list[Artifact]:
    if cut_off and (name := _LAST_NAME.match(text[:-257:-1])):
        text = text[: len(text) - name.end()]
    if "```" not in text and "~~~" not in text:
        blocks = [Block(text, 1, closed=False)]
    elif _languages.is_rust_file(text):
        return [Artifact("source", text, origin, cut_off=cut_off)]
    else:
        blocks = list(blocks_in(text))
    if "<pre" in text:
        blocks = [part for b in blocks for part in (split_at_html(b) if b.label is None else [b])]
    reader = _Reader(text, origin, root)
    artifacts: list[Artifact] = []
    for block in blocks:
        found = reader.read(block)
        if cut_off and not block.closed:
            last = text.removesuffix("\\\n").count("\n") + 1
            found = (replace(a, cut_off=a.kind != "command" or a.line >= last) for a in found)
        artifacts += found
    return artifacts


class _Reader:
    def __init__(self, text: str, origin: str, root: Path | None) -> None:
        self._origin = origin
        self._root = root
        self._has_patch = has_patch(text)
        self._is_about_cargo = "argo" in text or "```rust" in text or "Rust" in text
        self._prose = ""

    def read(self, block: Block) -> Iterator[Artifact]:
        label = block.label
        if self._has_patch and has_patch(block.text):
            return
        if label is None:
            yield from self._in_prose(block)
        elif label in _RUST or (".rs" in block.info and name_in(block.info, ".rs")):
            if not _languages.is_other_language(block.text):
                yield from self._in_rust(block)
        elif label in _TOML:
            yield from self._in_toml(block)
        elif label in _SHELL:
            yield from self._in_script(block)
        elif label in _UNTOLD:
            yield from self._in_unlabelled(block)
        elif label in ("diff", "patch"):
            yield from self._in_headless_diff(block)
        elif label in _MISTAKEN and _languages.starts_as_rust(block.text):
            yield from self._in_rust(block)
        else:
            yield from self._commands(block, _IN_RECIPE if label in _RECIPES else _COMMAND_LINE)
        self._prose = block.text if label is None else ""

    def _in_prose(self, block: Block) -> Iterator[Artifact]:
        text = block.text
        if not (";" in text or "{" in text or "=" in text or "::" in text or "cargo " in text):
            return
        yield from self._commands(block, _INLINE_COMMAND)
        block, others = self._set_apart(block)
        yield from others
        if code := _languages.rust_among_prose(block.text):
            self._prose = ""
            yield from self._sources(block._replace(text=code))

    def _in_rust(self, block: Block) -> Iterator[Artifact]:
        if ";" not in block.text and _embedded.lists_requirements(block.text):
            yield Artifact("manifest", block.text, self._origin, block.line, block.indents)
            return
        block, others = self._set_apart(block)
        yield from others
        if not others or any(mark in block.text for mark in (";", "{", "::")):
            yield from self._sources(block)

    def _in_toml(self, block: Block) -> Iterator[Artifact]:
        if _embedded.is_manifest(block.text) or self._lists_requirements(block):
            if "fn " in block.text and _languages.is_rust(block.text):
                yield from self._in_rust(block)
                return
            path = name_in(block.info, "Cargo.toml") or name_above(self._prose, "Cargo.toml")
            path = path or name_in(block.text.partition("\n")[0], "Cargo.toml")
            yield Artifact("manifest", block.text, self._origin, block.line, block.indents, path)

    def _lists_requirements(self, block: Block) -> bool:
        """A program's own settings can look just like dependencies."""
        if not self._is_about_cargo or not _embedded.lists_requirements(block.text):
            return False
        above = self._prose.rstrip().rpartition("\n")[2]
        around = f"{above} {block.info} {block.text}".lower()
        return ".toml" not in around or "cargo.toml" in around or "dependenc" in around

    def _in_script(self, block: Block) -> Iterator[Artifact]:
        if "<<" not in block.text and "echo" not in block.text:
            if _languages.is_rust(block.text):
                yield from self._in_rust(block)
                return
            yield from self._manifests(block)
        if not _MAY_WRITE_OR_INSTALL.search(block.text):
            yield from self._commands(block, _NEW_PACKAGE)
            return
        found = artifacts_in_script(
            block.text, origin=self._origin, line=block.line, root=self._root
        )
        for artifact in found:
            outer = block.indents[artifact.line - block.line :][: artifact.text.count("\n") + 1]
            yield replace(artifact, indents=_added(artifact.indents, outer)) if outer else artifact

    def _in_unlabelled(self, block: Block) -> Iterator[Artifact]:
        is_rust = _languages.is_rust(block.text) and "<<" not in block.text.partition("\n")[0]
        if is_rust or (self._is_about_cargo and _languages.parses_as_rust(block.text)):
            yield from self._in_rust(block)
        elif self._lists_requirements(block):
            yield from self._in_toml(block)
        else:
            yield from self._in_script(block)

    def _in_headless_diff(self, block: Block) -> Iterator[Artifact]:
        """A diff that names no file shows only some lines of one."""
        lines = block.text.split("\n")
        text = "\n".join("" if line.startswith(("-", "@@")) else line[1:] for line in lines)
        after = block._replace(text=text, indents=_added(block.indents, (1,) * len(lines)))
        if _languages.is_rust(text):
            yield from (replace(each, fragment=True) for each in self._in_rust(after))
        else:
            yield from self._in_toml(after)

    def _set_apart(self, block: Block) -> tuple[Block, list[Artifact]]:
        """Takes out the manifests and commands that stand among Rust or prose."""
        if "cargo " not in block.text and not _embedded.may_hold_manifest(block.text):
            return block, []
        others = [*self._manifests(block), *self._commands(block, _COMMAND_LINE)]
        if not others:
            return block, others
        lines = block.text.split("\n")
        for other in others:
            first = other.line - block.line
            for row in range(first, min(first + other.text.count("\n") + 1, len(lines))):
                if not any(mark in lines[row] for mark in ("/*", "*/")):
                    lines[row] = ""
        return block._replace(text="\n".join(lines)), others

    def _manifests(self, block: Block) -> Iterator[Artifact]:
        if "=" not in block.text or not _embedded.may_hold_manifest(block.text):
            return
        for row, lines, indents in _embedded.manifests_among(block.text.split("\n")):
            cuts = _added(tuple(indents), block.indents[row : row + len(lines)])
            yield Artifact("manifest", "\n".join(lines), self._origin, block.line + row, cuts)

    def _commands(self, block: Block, pattern: re.Pattern[str]) -> Iterator[Artifact]:
        text = block.text
        if "cargo " not in text:
            return
        row = counted = line_start = 0
        for match in pattern.finditer(text):
            start = match.start(1)
            row += text.count("\n", counted, start)
            line_start = text.rfind("\n", counted, start) + 1 or line_start
            counted = start
            cut = _added((start - line_start,), block.indents[row : row + 1])
            if _PLAIN_WORDS.fullmatch(match[1]):
                argv = tuple(match[1].split())
                yield Artifact("command", match[1], self._origin, block.line + row, cut, argv=argv)
                continue
            found = artifacts_in_script(
                match[1], origin=self._origin, line=block.line + row, root=None
            )
            yield from (replace(each, indents=_added(each.indents, cut)) for each in found)

    def _sources(self, block: Block) -> Iterator[Artifact]:
        code = block.text
        if "# " in code or "#\n" in code:
            code = _HIDDEN_LINE.sub(r"\1 ", code)
        named = name_in(block.info, ".rs") or name_above(self._prose, ".rs")
        starts: list[tuple[int, str | None]] = [(0, named), *names_in_comments(code)]
        fails = "compile_fail" in block.info or "does_not_compile" in block.info
        is_shown_up = says_it_fails(self._prose)
        row = 0
        for (start, path), (end, _) in pairwise([*starts, (len(code), None)]):
            text = code[start:end]
            rows = text.count("\n")
            if text.strip():
                indents = block.indents[row : row + rows + 1]
                line = block.line + row
                yield Artifact(
                    "source",
                    text,
                    self._origin,
                    line,
                    indents,
                    path,
                    expected_to_fail=fails,
                    said_to_fail=is_shown_up,
                )
            row += rows


def _added(first: tuple[int, ...], second: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(map(sum, zip_longest(first, second, fillvalue=0)))
