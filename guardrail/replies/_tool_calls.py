"""Finds the code in a tool call's arguments, and in structured output.

Tools are told apart by the names of their arguments, which vary far less than their own names.
"""

import json
import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from guardrail._artifacts import Artifact
from guardrail._errors import LimitExceeded
from guardrail._reply import ToolCall
from guardrail.files import unix_lines
from guardrail.languages import DEFAULT, SIGNS
from guardrail.replies._diffs import read_diffs, read_hunks, read_search_replace
from guardrail.replies._edits import Draft, readable
from guardrail.replies._languages import Languages, any_of, languages_on
from guardrail.replies._markdown import artifacts_in_text
from guardrail.replies._shell import read_script

CHECK_TOOL = f"guardrail_check_{DEFAULT}"
# Code that a model gives Guardrail's own tools is a question, and goes into no file.
_OWN_TOOLS = tuple(f"guardrail_check_{name}" for name in SIGNS)

# Keys are compared in lower case, without `_` and `-`.
_PATH = ("filepath", "path", "filename", "targetfile", "absolutepath", "relativepath", "file")
_MAY_BE_PATH = ("name", "dest", "destination", "target", "output", "outputpath", "outputfile")
_FOLDER = ("workdir", "cwd", "dirpath", "workingdirectory", "directory")
_CONTENT = (
    *("content", "contents", "filetext", "filecontent", "newcontent"),
    *("code", "source", "sourcecode", "text", "body", "data"),
)
_OLD = ("oldstring", "oldstr", "oldtext", "search", "find", "old")
_NEW = ("newstring", "newstr", "newtext", "replacement", "replace", "new")
_EVERY = ("replaceall", "allowmultiple")
_COMMAND = ("command", "cmd", "commands", "script")
_OPERANDS = ("args", "arguments", "argv")
_REMARKS = ("description", "instruction", "instructions", "explanation", "justification")
# What is looked for is not being written.
_NOT_WRITTEN = frozenset({*_OLD, "pattern", "query", "regex", "searchterm"})

# `%s` is any installer. A sentence may start with its name, and is no command.
_RUNS_INSTALLER = r"(?m)(?:^|[;&|])[ \t]*+(?:\$ |sudo )?%s[ \t]"
_SENTENCE_ON_INSTALLER = (
    r"(?m)^[ \t]*+%s [\w ,.@-]*? (?:is|are|was|has|does|did|the|to|and|for|with|that) [^\n;&|]*+"
)
_JSON_WITHIN_JSON = 4


def artifacts_in_calls(
    calls: Iterable[ToolCall],
    *,
    root: Path | None,
    cwd: Path | None = None,
    languages: Sequence[str] = (DEFAULT,),
) -> list[Artifact]:
    """Edits are applied in memory, in order, to files under `root`. Paths start at `cwd`."""
    draft = Draft(languages_on(*languages), None, root, cwd)
    start = draft.folder
    for call in (each for each in calls if not each.name.endswith(_OWN_TOOLS)):
        reader, draft.folder = _Reader(f"<{call.name}>", draft), start
        if not call.arguments.lstrip().startswith(("{", "[")):
            reader.read_free_text(call.name, call.arguments)
        elif not reader.read_json(call.arguments):
            reason = f"the arguments of the call to `{call.name}` are not valid JSON"
            reader.give_up(call.arguments, reason)
    return draft.artifacts()


def artifacts_in_json(text: str, languages: Languages, *, origin: str) -> list[Artifact]:
    reader = _Reader(origin, Draft(languages, None, root=None))
    if not reader.read_json(text):
        reader.give_up(text, "the reply is not valid JSON")
    return reader.draft.artifacts()


class _Reader:
    def __init__(self, origin: str, draft: Draft) -> None:
        self.origin = origin
        self.draft = draft

    def read_json(self, text: str, depth: int = 0) -> bool:
        """False if the text is not JSON. Raw line ends in its strings are forgiven."""
        try:
            document = json.loads(text, strict=False, parse_int=float)
        except ValueError:
            return False
        except RecursionError:
            raise LimitExceeded("too many levels of nesting in JSON") from None
        pending: list[tuple[str, Any, str | None]] = [("", document, None)]
        while pending:
            key, value, path = pending.pop()
            if isinstance(value, dict):
                pending += reversed(self._read_object(value, path))
            elif isinstance(value, list):
                pending += ((key, item, path) for item in reversed(value))
            elif isinstance(value, str) and _plain(key) not in _NOT_WRITTEN:
                is_json = value.startswith(("{", "[")) and depth < _JSON_WITHIN_JSON
                if not (is_json and self.read_json(value, depth + 1)):
                    self._read_string(key, value, path)
        return True

    def give_up(self, text: str, reason: str) -> None:
        if language := self.draft.languages.traced_in(text):
            self.draft.add([Artifact("unreadable", reason, self.origin, language=language.name)])

    def read_free_text(self, tool: str, text: str) -> None:
        if re.search("shell|bash|exec|terminal|command", tool, re.IGNORECASE):
            self._read_command(text)
        else:
            self._read_string("", text, None)

    def _read_object(
        self, given: dict[str, Any], path: str | None
    ) -> list[tuple[str, Any, str | None]]:
        """Reads the edit or command that an object describes, and gives its other members."""
        fields = {_plain(key): value for key, value in given.items()}
        if folder := _take(fields, _FOLDER):
            self.draft.folder = self.draft.locate(folder)
        names = (name for name in map(fields.get, _MAY_BE_PATH) if isinstance(name, str))
        path = _take(fields, _PATH) or next(filter(self.draft.kind_of, names), path)
        if path is not None:
            self._read_edit(path, fields)
        elif _take(dict(fields), _OLD) is not None and (new := _take(fields, _NEW)):
            self._read_unnamed(new, fragment=True)
        if path is not None or not fields.keys().isdisjoint(_COMMAND):
            fields = {key: value for key, value in fields.items() if key not in _REMARKS}
        for key in _COMMAND:
            if isinstance(command := fields.get(key), str | list):
                scripts = _scripts(key, command, fields)
                for script in scripts:
                    self._read_command(script)
                if scripts and key != "script":
                    del fields[key]
        return [(key, value, path) for key, value in given.items() if _plain(key) in fields]

    def _read_edit(self, path: str, fields: dict[str, Any]) -> None:
        draft, row = self.draft, fields.get("insertline")
        if isinstance(row, float):
            text = _take(fields, ("inserttext", *_NEW)) or ""
            draft.insert(path, int(row) if abs(row) < 1e9 else -1, text)
        elif (old := _take(fields, _OLD)) is not None:
            count = fields.get("expectedreplacements")
            every = any(map(fields.get, _EVERY)) or (isinstance(count, float) and count > 1)
            new = _take(fields, _NEW) or ""
            if old:
                draft.replace(path, old, new, every=every)
            else:
                draft.write(path, new)
        elif diff := _take(fields, ("diff", "patch")):
            diff = unix_lines(diff)
            if not (read_search_replace(diff, draft, name=path) or read_diffs(diff, draft)):
                read_hunks(path, diff, draft, creates=fields.get("type") == "create_file")
        elif sketch := _take(fields, ("codeedit", *_NEW)):
            draft.fragment(path, sketch)
        elif _has_extension(path) and (content := _take(fields, _CONTENT)):
            appends = fields.get("append") is True or fields.get("mode") == "append"
            (draft.append if appends else draft.write)(path, content)

    def _read_command(self, script: str) -> None:
        if script.lstrip().startswith("*** Begin Patch"):
            read_diffs(unix_lines(script), self.draft)
        else:
            read_script(script, self.draft)

    def _read_string(self, key: str, text: str, path: str | None) -> None:
        if self.draft.kind_of(key):
            self.draft.write(key, text)
        elif path is not None and _has_extension(path) and not self.draft.kind_of(path):
            return
        elif not (
            read_diffs(unix_lines(text), self.draft) or read_search_replace(text, self.draft)
        ):
            self._read_unnamed(text)

    def _read_unnamed(self, text: str, *, fragment: bool = False) -> None:
        """Text that goes to no named file is a script, or else is read as a reply would be."""
        languages = self.draft.languages
        installer = any_of(languages.installers)
        text = re.sub(_SENTENCE_ON_INSTALLER % installer, "", readable(text))
        if "```" not in text and re.search(_RUNS_INSTALLER % installer, text):
            read_script(text, self.draft)
        else:
            found = artifacts_in_text(text, languages, origin=self.origin)
            self.draft.add(replace(each, fragment=fragment or each.fragment) for each in found)


def _plain(key: str) -> str:
    return key.lower().replace("_", "").replace("-", "")


def _take(fields: dict[str, Any], keys: tuple[str, ...]) -> str | None:
    """Removes and gives the first of these fields that is a string."""
    key = next((key for key in keys if isinstance(fields.get(key), str)), None)
    return None if key is None else str(fields.pop(key))


def _has_extension(path: str) -> bool:
    return "." in path[-12:].rpartition("/")[2].rstrip(".")


def _scripts(key: str, command: str | list[Any], fields: dict[str, Any]) -> list[str]:
    if isinstance(command, str):
        given = next((each for each in map(fields.get, _OPERANDS) if isinstance(each, list)), ())
        return [" ".join([command, *(shlex.quote(str(word)) for word in given)])]
    words = [word for word in command if isinstance(word, str)]
    is_argv = key != "commands" and words and " " not in words[0]
    return [shlex.join(words)] if is_argv else words
