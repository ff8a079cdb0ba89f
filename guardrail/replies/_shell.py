"""Follows a shell script, without running it, to what it installs and the code that it writes."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from typing import NamedTuple

from guardrail import _limits
from guardrail._artifacts import Artifact
from guardrail._lazy_regex import lazy_regex
from guardrail.files import unix_lines
from guardrail.replies import _shell_programs as programs
from guardrail.replies._diffs import read_diffs
from guardrail.replies._edits import Draft, Passage
from guardrail.replies._installs import before_english, is_english
from guardrail.replies._languages import Patterns
from guardrail.replies._search import any_of, holds_any
from guardrail.replies._sed import read_sed
from guardrail.replies._shell_syntax import Command, Expansion, Word, commands_in

_SCRIPTS_WITHIN_SCRIPTS = 16
_QUOTING = str.maketrans("", "", "'\"\\")
# A prompt of Windows, before an installer. Its `>` would be read as a redirection.
_PROMPT = r"(?m)^(?:PS[^>\n]{0,200}|[A-Z]:\\[^>\n]{0,200})?> *(?=%s )"
_INTERPRETER = lazy_regex(r"python[\d.]*|perl|ruby|node|g?awk")
_WRITES = lazy_regex(r"write|inplace|^-\w{0,4}i\b", re.MULTILINE)
_DATA_EDITOR = lazy_regex(r"(?:go)?jq|jaq|yq|tomlq|toml|dasel|json")
# jq '.dependencies.a = "1"' package.json    dasel put -f Cargo.toml dependencies.a
_SETS_A_DEPENDENCY = lazy_regex(
    r"(?s)ependencies.*(?:[^=!<>]=(?!=)|[+*] *\{)|^(?:put|set)\n.*ependencies"
)

_REMARKS = r"(?:\s*+(?:#|//)[^\n]*+)*+\s*+"
# const r = await ...    subprocess.run(...)    patch = "..."
_PROGRAM = lazy_regex(
    rf"{_REMARKS}(?:(?:const|let|var|await|import|from|async|with|def) |"
    rf"try ?[{{:]|[\w.]++(?:\((?!\) ?\{{)| = ))"
)
_SCRIPT = lazy_regex(
    rf"{_REMARKS}(?:[a-z][^\n`\"']*?(?:&&|;) )?(?:\$ |sudo )?(?:set -|[A-Z_]++=\S|"
    r"(?:cat|echo|printf|tee|sed|cd|mkdir|apply_patch|git|bash|sh|ssh|docker|python3?|node) (?!=))"
)


class _Stream(NamedTuple):
    text: str
    line: int
    is_typed: bool = True
    """False for what a file holds already."""


@dataclass(slots=True)
class _Group:
    """Commands in brackets, whose output is redirected as one."""

    folder: str
    printed: list[str] = field(default_factory=list)


def is_program(text: str) -> bool:
    """Whether it opens as Python or JavaScript would, and no shell script."""
    return _PROGRAM.match(text) is not None


def is_script(text: str) -> bool:
    """For text that nothing says is one."""
    return _SCRIPT.match(text, 0, 2_000) is not None and not is_program(text)


def read_script(script: str, draft: Draft, line: int = 1) -> None:
    unquoted = script.translate(_QUOTING).lower()
    if "\\x" in script or holds_any(unquoted, draft.languages.script_hints):
        _Shell(draft, {}, depth=0).run(unix_lines(script), line)


class _Shell:
    def __init__(self, draft: Draft, variables: dict[str, list[str]], depth: int) -> None:
        _limits.enforce("scripts within scripts", depth, _SCRIPTS_WITHIN_SCRIPTS)
        self._draft = draft
        self._variables = variables
        self._depth = depth
        self._groups: list[_Group] = []
        self._script = ""

    def run(self, script: str, line: int) -> None:
        self._draft.spend(len(script))
        prompts = _PROMPT % any_of(self._draft.languages.installers)
        self._script = re.sub(prompts, lambda prompt: " " * len(prompt[0]), script)
        folder = self._draft.folder
        piped = None
        for command in commands_in(self._script, line):
            output = self._redirect(command, self._output(command, piped))
            piped = output if command.pipes else None
            if output and self._groups and not command.pipes:
                self._groups[-1].printed.append(output.text)
        self._draft.folder = folder

    def _output(self, command: Command, piped: _Stream | None) -> _Stream | None:
        """Does what the command would do, and gives what it would print, if that is known."""
        languages = self._draft.languages
        given = [each for word in command.words for each in self._fields(word)]
        words = programs.innermost(given)
        if command.bracket == "open" or words[:1] == ["{"]:
            self._groups.append(_Group(self._draft.folder))
            words = programs.innermost(words[1:])
        elif self._groups and (command.bracket or words[:1] == ["}"]):
            return self._end_group(command)
        self._assign(given, words)
        if not words:
            return None
        stdin = self._input(command) or piped
        if "xargs" in given[: len(given) - len(words)]:
            fed = stdin.text.split() if stdin else ["$(…)"]
            words = [*(word for word in words if word != "{}"), *fed]
        name = programs.program_of(words, languages)
        self._act(name, words, stdin, command)
        self._interpreter(name, words[1:], stdin, command)
        return self._printed(name, words[1:], stdin, command.line)

    def _end_group(self, command: Command) -> _Stream | None:
        group = self._groups.pop()
        if command.bracket:
            self._draft.folder = group.folder
        if command.bracket == "discard" or not group.printed:
            return None
        self._draft.spend(sum(map(len, group.printed)))
        return _Stream("".join(group.printed), command.line)

    def _act(self, name: str, words: Sequence[str], stdin: _Stream | None, at: Command) -> None:
        draft, arguments = self._draft, words[1:]
        operands = [word for word in arguments if not word.startswith("-")]
        if language := draft.languages.of_command([name, *arguments]):
            argv = (name, *(before_english(arguments) if draft.origin else arguments))
            self._installer(argv, language, at)
            # npm install a or yarn add b
            draft.leave(Passage(" ".join(words[len(argv) :]), at.line))
            if not language.install.match(" ".join(argv[:12])):
                self._runner(words, stdin, at)
        elif name in ("cd", "pushd") and operands:
            draft.folder = draft.locate(operands[0])
        elif script := self._inner_script(name, words, stdin, at.line):
            _Shell(draft, self._variables, self._depth + 1).run(script.text, script.line)
        elif name in ("apply_patch", "applypatch", "patch") or words[:2] == ["git", "apply"]:
            patch = stdin or _Stream("\n".join(draft.written(w) or w for w in operands), at.line)
            read_diffs(patch.text, draft, patch.line)
        elif name in ("tee", "sponge"):
            for file in operands:
                self._save(file, stdin, at, appends="-a" in arguments or "--append" in arguments)
        elif name in ("mv", "cp") and len(operands) == 2:
            if (text := draft.written(operands[0])) is not None:
                draft.write(operands[1], text)
        elif name == "sed":
            read_sed(arguments, draft, at.line)
        else:
            self._runner(words, stdin, at)

    def _interpreter(
        self, name: str, arguments: Sequence[str], stdin: _Stream | None, at: Command
    ) -> None:
        draft, reason = self._draft, f"what `{name}` would write is not known until it runs"
        if _INTERPRETER.fullmatch(name):
            # In `python write_report.py`, the file is what runs, and not what is written.
            runs = [*takewhile(lambda word: not re.match(r"-\w*[ce]|-$", word), arguments)]
            own = next((word for word in runs if not word.startswith("-")), "")
            rest = [word for word in arguments if word is not own or not draft.kind_of(own)]
            program = "\n".join([*rest, stdin.text if stdin else ""])
            language = next((e for e in draft.languages.all if e.file.search(program)), None)
            if language and _WRITES.search(program):
                draft.unreadable(reason, language, at.line)
        elif _DATA_EDITOR.fullmatch(name) and _SETS_A_DEPENDENCY.search(
            "\n".join(arguments)[:2000]
        ):
            for language in filter(None, map(draft.languages.of_file, arguments)):
                draft.unreadable(reason, language, at.line)

    def _runner(self, words: Sequence[str], stdin: _Stream | None, at: Command) -> None:
        """Any program may run its arguments or its input, unless it is known only to talk."""
        draft, words = self._draft, programs.may_run(words)
        inner = programs.run_by(words, draft.languages)
        is_sentence = any(is_english(word) or word[-1:] == ":" for word in words[:inner])
        if inner and is_sentence and (draft.origin or words[0].istitle()):
            draft.leave(Passage(" ".join(words), at.line))
        elif inner:
            shell = _Shell(draft, self._variables, self._depth + 1)
            shell._script = self._script
            shell._act(programs.program_name(words[inner]), words[inner:], stdin, at)
        elif words:
            # --exec='cargo add a'
            texts = (word for word in words if " " in word or "\n" in word)
            values = (re.sub(r"^--[\w-]++=", "", word) for word in texts)
            typed = [stdin] if stdin and stdin.is_typed else []
            for text, line, _ in (*(_Stream(each, at.line) for each in values), *typed):
                draft.leave(Passage(text, line))

    def _installer(self, argv: tuple[str, ...], language: Patterns, at: Command) -> None:
        text = shlex.join(argv)
        # The line as it was typed lets a finding point at the very word.
        if len(at.words) >= len(argv) and (typed := self._typed(at)).count(argv[0]) == 1:
            text = typed if all(word in typed for word in argv[1:51]) else text
        draft, signs = self._draft, language.signs
        path = draft.locate(signs.manifest) if draft.folder else None
        origin = draft.origin or "<command>"
        command = Artifact(
            "command", text, origin, at.line, path=path, argv=argv, language=signs.name
        )
        draft.add([command])
        computed = (word for flag, word in pairwise(argv) if "$" in word[:1] and flag[:1] != "-")
        if language.install.match(" ".join(argv)) and (word := next(computed, None)):
            reason = f"the {signs.noun} that {word} names is not known until it runs"
            draft.unreadable(reason, language, at.line)

    def _typed(self, command: Command) -> str:
        """The command's line, or "" if that is too long to be worth showing."""
        window = self._script[max(command.start - 200, 0) : command.start + 400]
        middle = min(command.start, 200)
        start, end = window.rfind("\n", 0, middle) + 1, window.find("\n", middle)
        is_whole = (start or command.start <= 200) and (end >= 0 or len(window) < middle + 400)
        return window[start : end if end >= 0 else None] if is_whole else ""

    def _inner_script(
        self, name: str, words: Sequence[str], stdin: _Stream | None, line: int
    ) -> _Stream | None:
        if name == "eval":
            return _Stream(" ".join(words[1:]), line)
        if name in programs.SHELLS or name in ("source", "."):
            inline = programs.inline_script(words[1:])
            text = inline or (self._script_in(words[-1]) if words[1:] else None)
            return _Stream(text, line) if text else stdin
        text = self._script_in(words[0]) if "/" in words[0] else None
        return _Stream(text, line) if text else None

    def _script_in(self, file: str) -> str | None:
        if text := self._draft.written(file):
            self._draft.has_run(file)
        return text

    def _printed(
        self, name: str, arguments: Sequence[str], stdin: _Stream | None, line: int
    ) -> _Stream | None:
        if name == "echo":
            return _Stream(programs.echo(arguments), line)
        if name == "printf" and arguments:
            form, *values = arguments[1:] if arguments[0] == "--" and arguments[1:] else arguments
            self._draft.spend(len(form) * len(values))
            return _Stream(programs.printf(form, values), line)
        if name in ("tee", *self._draft.languages.formatters) or (
            name == "cat" and list(arguments) in ([], ["-"])
        ):
            return stdin
        if name == "cat":
            given = stdin.text if stdin else None
            texts = [given if file == "-" else self._draft.text_of(file) for file in arguments]
            return None if None in texts else _Stream("".join(filter(None, texts)), line, False)
        return None

    def _input(self, command: Command) -> _Stream | None:
        for redirect in reversed(command.redirects):
            if redirect.operator.startswith("<<"):
                ending = "\n" if redirect.operator == "<<<" else ""
                return _Stream(self._text(redirect.word) + ending, redirect.line)
            if redirect.operator == "<" and (
                text := self._draft.written(self._text(redirect.word))
            ):
                return _Stream(text, redirect.line)
        return None

    def _redirect(self, command: Command, output: _Stream | None) -> _Stream | None:
        """Writes the output to the command's files, and gives what is left for a pipe."""
        left = output
        for redirect in command.redirects:
            operator, name = redirect.operator.lstrip("1&"), self._text(redirect.word)
            if operator in (">", ">|", ">>"):
                left = None
                self._save(name, output, command, appends=operator == ">>")
        return left

    def _save(self, name: str, output: _Stream | None, at: Command, *, appends: bool) -> None:
        draft = self._draft
        if output is None:
            # In a reply's text, `generate > file` is advice, and none of the model's code.
            language = draft.languages.of_file(name)
            if language and draft.origin is None and at.words not in ([], [[":"]]):
                reason = f"what would be written to {name} is not known until it runs"
                draft.unreadable(reason, language)
        elif appends and (draft.kind_of(name) or draft.written(name)):
            draft.append(name, output.text, output.line)
        else:
            draft.write(name, output.text, output.line)

    def _assign(self, given: Sequence[str], words: Sequence[str]) -> None:
        if words[:1] == ["for"] and words[2:3] == ["in"]:
            self._variables[words[1]] = list(words[3:])
        elif not words or words[0] in ("export", "local", "readonly"):
            for assignment in filter(None, map(programs.ASSIGNMENT.match, given)):
                self._variables[assignment[1]] = [assignment[2]]

    def _fields(self, word: Word) -> list[str]:
        """The words that one word becomes. A loop's variable stands for all its values at once."""
        parts = [part for part in word if part != ""]
        if len(parts) == 1 and isinstance(only := parts[0], Expansion):
            values = self._values(only)
            return values if only.quoted else " ".join(values).split()
        if len(word) == 1 and isinstance(word[0], str):
            return programs.brace_expansion(word[0])
        return [self._text(word)]

    def _text(self, word: Word) -> str:
        return "".join(p if isinstance(p, str) else " ".join(self._values(p)) for p in word)

    def _values(self, expansion: Expansion) -> list[str]:
        name, has_default, default = expansion.name.partition(":-")
        folder = {"PWD": self._draft.folder or ".", "HOME": "~"}.get(name)
        values = self._variables.get(name, [folder or (default if has_default else f"${name}")])
        # A word costs far more to handle than a character does.
        self._draft.spend(16 * sum(len(value) + 1 for value in values))
        return values
