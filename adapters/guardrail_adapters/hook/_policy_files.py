"""A glance at guardrail.toml: which languages are on, and which files can overrule a finding.

Loading the settings takes many times as long as most events do, so this reads two lines of the
text. Where they are in doubt every language counts as on, and the real settings decide.
"""
# `pathlib` is slow to import, and this module is loaded for every event.
# ruff: noqa: PTH100, PTH111, PTH113, PTH118, PTH120, PTH123

import json
import os
import re

from guardrail.languages import DEFAULT, SIGNS, Signs
from guardrail_adapters.hook._events import Event

FILE_NAME = "guardrail.toml"
_COMMANDS_THAT_OVERRULE = r"--write-baseline|guardrail(?:\.exe)?['\"]? +init\b"
# mcp__files__read_text_file
_READING_WORDS = frozenset({"read", "view", "get", "list", "search"})
# *** Update File: guardrail.toml    +++ b/guardrail.toml    "filePath": "guardrail.toml"
_NAMES_ITS_TARGET = r'(?:File: |Move to: |\+\+\+ |[Pp]ath": ")(?:(?!\\n)[^\n"]){0,1000}'
# The body of a patch or a here-document is no command.
_QUOTED_TEXT = r"""(?s)\*\*\* Begin Patch.*|(<<-? *['"]?(\w++)[^\n]*+).*?(?:\n\2\b|$)"""
# cat guardrail.toml    git diff -- guardrail.toml
_READS = (
    r"\s*(?:cat|head|tail|less|grep|rg|ls|wc|diff|stat|test|find|echo|sed +-n"
    r"|git +(?:add|commit|diff|log|show|status|blame|grep))\b"
)


class PolicyFiles:
    def __init__(self, folder: str) -> None:
        self.settings = _settings_file(folder)
        """The guardrail.toml that applies, or None."""
        data = _bytes_of(self.settings)
        self._text = data.decode(json.detect_encoding(data), "replace").replace("\r", "\n")

    @property
    def languages(self) -> list[Signs]:
        listed = _variable("LANGUAGES") or self._value("languages", r"\[[^\]]*|.*") or DEFAULT
        names = set(re.findall(r"\w+", listed.lower()))
        is_clear = names and names <= SIGNS.keys()
        return [signs for name, signs in SIGNS.items() if name in names or not is_clear]

    @property
    def paths(self) -> list[str]:
        """The settings and the baseline, as far as there are any."""
        written = self._value("baseline", "\"[^\"]*|'[^']*")[1:]
        baseline = _variable("BASELINE") or written
        folder = "" if _variable("BASELINE") else os.path.dirname(self.settings or "")
        whole = baseline and os.path.abspath(os.path.join(folder, os.path.expanduser(baseline)))
        return [path for path in (self.settings, whole) if path]

    def changed_by(self, event: Event) -> str:
        """The name of the one that this call would change. The finish finds what this misses."""
        names = [FILE_NAME, *map(os.path.basename, self.paths)]
        if _READING_WORDS.intersection(event.tool.lower().split("_")):
            return ""
        if event.file_name in names:
            return event.file_name
        text = "" if event.only_edits_a_file else event.arguments
        if "guardrail" not in text and not any(name in text for name in names):
            return ""
        commands = "\n".join(_commands_in(event.input))
        if re.search(_COMMANDS_THAT_OVERRULE, commands):
            return "the settings or the baseline"
        return next((name for name in names if _writes(name, commands, text)), "")

    def _value(self, key: str, pattern: str) -> str:
        line = rf"(?m)^[ \t]*[\"']?{key}[\"']?\s*=\s*({pattern})"
        found = re.search(line, self._text) if key in self._text else None
        return found[1] if found else ""


def digest_of(path: str) -> int:
    from zlib import crc32

    return crc32(_bytes_of(path))


def _writes(name: str, commands: str, arguments: str) -> bool:
    file = rf"(?<![\w.-]){re.escape(name)}(?![\w.-])"
    if re.search(_NAMES_ITS_TARGET + file, arguments):
        return True
    return any(
        re.search(rf">\s*\S*{file}", step) or (re.search(file, step) and not re.match(_READS, step))
        for step in re.split(r"[;&|\n]", re.sub(_QUOTED_TEXT, r"\1", commands))
    )


def _commands_in(arguments: object) -> list[str]:
    if not isinstance(arguments, dict):
        return [str(arguments)]
    values = (value for key, value in arguments.items() if key.startswith(("command", "cmd")))
    return [str(each) for value in values for each in (value if type(value) is list else [value])]


def _settings_file(folder: str) -> str | None:
    if named := os.environ.get("GUARDRAIL_CONFIG"):
        return os.path.abspath(os.path.expanduser(named))
    folder = os.path.abspath(folder)
    while not os.path.isfile(file := os.path.join(folder, FILE_NAME)):
        if folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)
    return file


def _variable(name: str) -> str:
    return os.environ.get(f"GUARDRAIL_{name}", "").strip()


def _bytes_of(path: str | None) -> bytes:
    try:
        with open(path or "", "rb") as file:
            return file.read()
    except (OSError, ValueError):
        return b""
