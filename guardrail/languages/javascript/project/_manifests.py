"""Reads package.json and tsconfig.json, as people and models write them."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from guardrail._errors import GuardrailError
from guardrail.files import read_text, table_at
from guardrail.languages._imports import Requirement
from guardrail.languages.javascript import SIGNS
from guardrail.languages.javascript.project._commands import read_command
from guardrail.languages.javascript.project._specs import is_valid, requirement_of

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*+|/\*.*?(?:\*/|\Z)|#[^\n]*+|(?:\.\.\.|…),?", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*+(?:[}}\]]|\Z))")
_TABLES = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_TABLE = re.compile(rf'"({"|".join(_TABLES)})"\s*+:\s*+\{{([^{{}}]*+)')
_RANGE = re.compile(r"[\^~]\d|\d+\.\d+\.\d+$|latest$")
_NO_PACKAGES = ("version", "node", "npm", "vscode")
_KEY = re.compile(r'"([^"\s]++)"\s*+:')
_PAIR = re.compile(r'"([^"\n]++)"\s*+:\s*+"([^"\n]*+)"')


class Manifest(NamedTuple):
    fields: Mapping[str, Any]
    requirements: tuple[Requirement, ...]
    is_whole: bool
    """False if only its tables of dependencies could be made out."""

    @property
    def name(self) -> str | None:
        return name if isinstance(name := self.fields.get("name"), str) else None


def read_json(text: str) -> dict[str, Any] | None:
    """Takes comments, trailing commas, `...`, and fields with no braces around them."""
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        plain = _TRAILING_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text)).strip()
        try:
            found = json.loads(plain if plain.startswith("{") else f"{{{plain}}}", strict=False)
        except (ValueError, RecursionError):
            return None
    return found if isinstance(found, dict) else None


@lru_cache(maxsize=256)
def read_manifest(text: str) -> Manifest:
    fields = read_json(text)
    tables = fields
    if tables is None:
        tables = {}
        for name, body in _TABLE.findall(_COMMENT.sub(r"\1", text)):
            tables.setdefault(name, {}).update(_PAIR.findall(body))
    # "zod": "^3.23.0"    with no table around it
    if not text.lstrip().startswith("{") and tables.keys().isdisjoint(_TABLES):
        pairs = tables.items() or _PAIR.findall(text)
        ranges = {k: v for k, v in pairs if k not in _NO_PACKAGES and _RANGE.match(str(v))}
        tables = {**tables, "dependencies": ranges}
    return Manifest(tables, (*_listed(tables, text), *_brought(tables)), fields is not None)


def manifest_fault(file: Path, text: str) -> str | None:
    """npm itself takes no comments in package.json."""
    if file.name.lower() != "package.json":
        return None
    try:
        is_object = isinstance(json.loads(text), dict)
    except (ValueError, RecursionError) as error:
        return f"{file} is not valid JSON: {error}"
    return None if is_object else f"{file} is not a manifest: it should hold a JSON object"


def _listed(fields: Mapping[str, Any], text: str) -> Iterator[Requirement]:
    for table in _TABLES:
        listed = table_at(fields, table)
        keys = _KEY.finditer(text, max(text.find(f'"{table}"'), 0)) if listed else ()
        places = {key[1]: key.start(1) for key in reversed([*keys])}
        for name, wanted in listed.items():
            # `"//": "a comment"`
            if isinstance(wanted, str) and is_valid(name):
                is_optional = table == "optionalDependencies" or (
                    table == "peerDependencies"
                    and bool(table_at(fields, "peerDependenciesMeta", name).get("optional"))
                )
                at = places.get(name, 0)
                yield requirement_of(name, wanted)._replace(is_optional=is_optional, at=at)


def _brought(fields: Mapping[str, Any]) -> Iterator[Requirement]:
    """What `"overrides": {"a": "npm:b@1"}` and `"scripts": {"lint": "npx c"}` would fetch."""
    for table in ("overrides", "resolutions"):
        for wanted in map(str, table_at(fields, table).values()):
            if wanted.startswith("npm:") and (entry := requirement_of("", wanted)).package:
                yield entry._replace(imported_as=())
    for script in map(str, table_at(fields, "scripts").values()):
        for command in re.findall(rf"(?:^|[;&|]\s*+)({SIGNS.installs}\s[^;&|<>$'\"`]*+)", script):
            yield from (
                each
                for each in read_command(command.split())
                if each.is_program and each.package not in table_at(fields, "bin")
            )


def contents_of(file: Path) -> str:
    """Empty for a file that is not there or is no text, which then declares nothing."""
    try:
        return read_text(file) if file.is_file() else ""
    except (GuardrailError, OSError):
        return ""


def names_in(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208
    except (OSError, ValueError):
        return []
