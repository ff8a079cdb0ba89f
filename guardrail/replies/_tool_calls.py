"""Finds the edits and commands in a tool call's arguments, and in anything else that has keys.

Tools are told apart by the names of their arguments, which vary far less than their own names.
Each string that no known name accounts for is left in the draft, to be read by its content.
"""

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

from guardrail._artifacts import Artifact
from guardrail._errors import LimitExceeded
from guardrail._lazy_regex import lazy_regex
from guardrail._reply import ToolCall
from guardrail.files import unix_lines
from guardrail.replies._blocks import Block
from guardrail.replies._diffs import read_diffs, read_hunks, read_search_replace
from guardrail.replies._edits import Draft, Passage
from guardrail.replies._languages import Patterns
from guardrail.replies._search import holds_any
from guardrail.replies._shell import is_program, read_script


def _spellings(heads: str, tails: str) -> tuple[str, ...]:
    return tuple(map("".join, product(heads.split(), [*tails.split(), ""])))


# Keys are compared in lower case, without `_` and `-`.
_PATH = ("filepath", "path", "filename", "targetfile", "absolutepath", "relativepath", "file")
_MAY_BE_PATH = ("name", "dest", "destination", "target", "output", "outputpath", "outputfile")
_FOLDER = ("workdir", "cwd", "dirpath", "workingdirectory", "directory")
_CONTENT = (
    *("content", "contents", "filetext", "filecontent", "newcontent", "codecontent"),
    *("code", "source", "sourcecode", "text", "body", "data"),
)
_OLD = (*_spellings("old search find", "string str text content code"), "targetcontent")
_NEW = _spellings("new replacement replace", "string str text content code")
_EVERY = ("replaceall", "allowmultiple")
_COMMAND = ("command", "cmd", "commands", "commandline", "program", "executable", "script")
_OPERANDS = ("args", "arguments", "argv", "parameters", "input")
_ACTIONS = ("subcommand", "action", "operation", "command")
_PACKAGES = ("packages", "package", "dependencies", "dependency", "deps", "devdependencies")
_REMARKS = ("description", "instruction", "instructions", "explanation", "justification")
_MESSAGES = frozenset(
    {*_REMARKS, "body", "message", "comment", "title", "text", "summary", "prompt"}
)
# What is looked for is not being written.
_NOT_WRITTEN = frozenset({*_OLD, "pattern", "query", "regex", "searchterm"})
_RUNS = lazy_regex("shell|bash|exec|terminal|command", re.IGNORECASE)
_FIRST_WORD = lazy_regex(r"\s*+(?:[#$(]|[A-Z_]++=|[a-z./~][\w./=-]*+(?:[\s;]|$))")

_Member = tuple[str, Any, Passage]
"""A key, its value, and the place of that value."""


def read_call(call: ToolCall, draft: Draft) -> None:
    text = call.arguments
    if text.lstrip().startswith(("{", "[")):
        reason = f"the arguments of the call to `{call.name}` are not valid JSON"
        read_json(text, draft, tool=call.name, or_else=reason)
    elif _RUNS.search(call.name) and _may_be_script(text, draft):
        _read_command(text, draft, Passage(""))
    else:
        draft.leave(Passage(text))


def read_json(
    text: str, draft: Draft, at: Passage | None = None, *, tool: str = "", or_else: str = ""
) -> bool:
    """False if the text is not one or more JSON values. `or_else` is what to say of that."""
    at = at or Passage("")
    try:
        documents = list(_documents(text))
    except RecursionError:
        raise LimitExceeded("too many levels of nesting in JSON") from None
    except ValueError:
        if or_else:
            draft.leave(at._replace(text=text.lstrip()[1:]))
            if language := draft.languages.traced_in(text):
                draft.unreadable(or_else, language)
        return False
    for document in documents:
        _read_members([("", document, at)], draft, tool)
    return True


def read_fields(fields: Mapping[str, Passage], draft: Draft) -> None:
    """Reads the keyed strings of a script or the children of a tag, as if they were JSON."""
    texts = {key: each.text for key, each in fields.items()}
    rest = _read_object(texts, next(iter(fields.values())), draft)
    _read_members(
        [(key, text, fields[key]._replace(path=at.path)) for key, text, at in rest], draft
    )


def has_extension(path: str) -> bool:
    return "." in path[-12:].rpartition("/")[2].rstrip(".")


def _may_be_script(text: str, draft: Draft) -> bool:
    """A tool called `exec` may take a shell script, or code in any language."""
    if "<<" in text or "```" not in text:
        is_source = any(each.is_surely(text) for each in draft.languages.all)
        return _FIRST_WORD.match(text) is not None and not is_source
    return False


def _documents(text: str) -> Iterator[Any]:
    # Raw line ends in strings are forgiven, and a number may be of any length.
    decoder, text, end = json.JSONDecoder(strict=False, parse_int=float), text.strip(), 0
    while end < len(text):
        document, end = decoder.raw_decode(text, end)
        while text[end : end + 1].isspace():
            end += 1
        yield document


def _read_members(members: list[_Member], draft: Draft, tool: str = "") -> None:
    pending = members[::-1]
    while pending:
        key, value, at = pending.pop()
        if isinstance(value, dict):
            _read_packages(value, tool, draft, at)
            _read_manifest(value, draft, at)
            # {"name": "cargo_add", "arguments": {...}}
            tool = name if isinstance(name := value.get("name"), str) else ""
            pending += reversed(_read_object(value, at, draft))
        elif isinstance(value, list):
            if _is_argv(value, draft) and _plain(key) not in _NOT_WRITTEN:
                _read_command(shlex.join(value), draft, at)
            else:
                pending += ((key, item, at) for item in reversed(value))
        elif isinstance(value, str) and draft.kind_of(key):
            draft.write(key, value)
        elif isinstance(value, str) and _plain(key) not in _NOT_WRITTEN:
            path = key if has_extension(key) and " " not in key else at.path
            is_said = at.is_said or _plain(key) in _MESSAGES
            draft.leave(
                at._replace(text=value, path=path, is_said=is_said, beside=at.beside or key)
            )


def _read_manifest(fields: dict[str, Any], draft: Draft, at: Passage) -> None:
    """Some manifests are JSON themselves: `{"dependencies": {"a": "1"}}`."""
    keys = json.dumps([key for key, value in fields.items() if isinstance(value, dict)])
    for each in draft.languages.all:
        if "json" in each.signs.manifest_labels and holds_any(keys, each.signs.manifest_hints):
            block = Block(json.dumps(fields), at.line, label="json", above=at.path or "")
            if each.reader.classify(block, False) == "manifest":
                origin = draft.origin or "<command>"
                draft.add([Artifact("manifest", block.text, origin, at.line, language=each.name)])


def _read_object(given: dict[str, Any], at: Passage, draft: Draft) -> list[_Member]:
    """Reads the edit or command that an object describes, and gives its other members."""
    fields = {_plain(key): value for key, value in given.items()}
    if folder := _take(fields, _FOLDER):
        draft.folder = draft.locate(folder)
    names = (name for name in map(fields.get, _MAY_BE_PATH) if isinstance(name, str))
    at = at._replace(path=_take(fields, _PATH) or next(filter(draft.kind_of, names), at.path))
    if at.path is not None:
        _read_edit(at.path, fields, draft, at.line)
    elif _take(dict(fields), _OLD) is not None and (new := _take(fields, _NEW)):
        draft.leave(at._replace(text=new, is_part=True))
    if at.path is not None or not fields.keys().isdisjoint(_COMMAND):
        fields = {key: value for key, value in fields.items() if key not in _REMARKS}
    for key in _COMMAND:
        if isinstance(command := fields.get(key), str | list):
            scripts = _scripts(key, command, fields)
            for script in scripts:
                if key in ("script", "program"):
                    draft.leave(at._replace(text=script))
                else:
                    _read_command(script, draft, at)
            if scripts:
                del fields[key]
    return [(key, value, at) for key, value in given.items() if _plain(key) in fields]


def _read_edit(path: str, fields: dict[str, Any], draft: Draft, line: int) -> None:
    row = fields.get("insertline")
    if isinstance(row, float):
        text = _take(fields, ("inserttext", *_NEW)) or ""
        draft.insert(path, int(row) if abs(row) < 1e9 else -1, text, line)
    elif (old := _take(fields, _OLD)) is not None:
        count = fields.get("expectedreplacements")
        every = any(map(fields.get, _EVERY)) or (isinstance(count, float) and count > 1)
        new = _take(fields, _NEW) or ""
        if old:
            draft.replace(path, old, new, line, every=every)
        else:
            draft.write(path, new)
    elif diff := _take(fields, ("diff", "patch")):
        diff = unix_lines(diff)
        if not (read_search_replace(diff, draft, line, path) or read_diffs(diff, draft, line)):
            read_hunks(path, diff, draft, creates=fields.get("type") == "create_file")
    elif has_extension(path) and (content := _take(fields, _CONTENT)):
        appends = fields.get("append") is True or fields.get("mode") == "append"
        (draft.append if appends else draft.write)(path, content)
    elif sketch := _take(fields, ("codeedit", *_NEW)):
        draft.fragment(path, sketch, line=line)


def _read_command(script: str, draft: Draft, at: Passage) -> None:
    if script.lstrip().startswith(("*** Begin Patch", '{"', '["', "<")) or is_program(script):
        draft.leave(Passage(script, at.line))
    else:
        read_script(script, draft, at.line)


def _read_packages(given: dict[str, Any], tool: str, draft: Draft, at: Passage) -> None:
    """Reads a list of packages as the command that would add them."""
    for language in draft.languages.all:
        signs = language.signs
        # cargo_add(package="a")    cargo(subcommand="add", args=["a"])
        action = next((given[key] for key in given if _plain(key) in _ACTIONS), "")
        called = f"{re.sub('[_.-]+', ' ', tool[:200])} {action if isinstance(action, str) else ''}"
        named = language.install.search(called[:400]) if tool else None
        keys = (*_PACKAGES, signs.noun, f"{signs.noun}s", *(("name", "args") if named else ()))
        listed = [value for key, value in given.items() if _plain(key) in keys]
        if listed and (named or _stands_beside_source(given, language)):
            specs = [spec for value in listed for spec in _specs(value, signs.version_mark)]
            opening = named[0] if named else signs.add_command
            read_script(f"{opening} {shlex.join(specs)}" if specs else "", draft, at.line)
            return


def _stands_beside_source(given: dict[str, Any], language: Patterns) -> bool:
    # {"code": "fn main() {}", "dependencies": {"serde": "1"}}
    values = (
        each for value in given.values() for each in (value if isinstance(value, list) else [value])
    )
    texts = (
        text for each in values for text in (each.values() if isinstance(each, dict) else [each])
    )
    return any(isinstance(text, str) and language.is_surely(text) for text in texts)


def _specs(listed: object, mark: str) -> Iterator[str]:
    if isinstance(listed, dict) and isinstance(listed.get("name"), str):
        listed = {listed["name"]: listed.get("version")}
    if isinstance(listed, dict):
        for name, version in listed.items():
            if isinstance(version, dict) and {"path", "git", "workspace"} & version.keys():
                continue
            is_version = isinstance(version, str) and version[:1].isdigit()
            yield f"{name}{mark}{version}" if is_version else name
    elif isinstance(listed, list):
        items = (each for each in listed if not isinstance(each, list))
        yield from (spec for each in items for spec in _specs(each, mark))
    elif isinstance(listed, str) and "\n" not in listed and (words := listed.split()):
        # "serde", "serde tokio", or `serde = "1"`
        yield from words[:1] if "=" in words or words[3:] else words


def _is_argv(value: list[Any], draft: Draft) -> bool:
    """Whether a list is the words of a command, with an installer among them."""
    if len(value) < 2 or not all(isinstance(word, str) for word in value) or " " in value[0]:
        return False
    return any(word.rpartition("/")[2] in draft.languages.installers for word in value)


def _plain(key: str) -> str:
    return key.lower().replace("_", "").replace("-", "")


def _take(fields: dict[str, Any], keys: tuple[str, ...]) -> str | None:
    """Removes and gives the first of these fields that is a string."""
    key = next((key for key in keys if isinstance(fields.get(key), str)), None)
    return None if key is None else str(fields.pop(key))


def _scripts(key: str, command: str | list[Any], fields: dict[str, Any]) -> list[str]:
    if isinstance(command, str):
        operands = next((each for each in _OPERANDS if isinstance(fields.get(each), list)), "")
        return [" ".join([command, *(shlex.quote(str(word)) for word in fields.pop(operands, ()))])]
    if not all(isinstance(word, str) for word in command):
        return []
    is_argv = key != "commands" and command and " " not in command[0]
    return [shlex.join(command)] if is_argv else command
