"""Reads requirements files, pyproject.toml, setup.cfg, Pipfile, lock files and script metadata."""

import configparser
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import tomli

from guardrail.files import MISSHAPEN, read_text
from guardrail.languages._imports import ANOTHER_INDEX, PATH, Names, Requirement
from guardrail.languages.python._requirements import (
    from_indexes,
    poetry_version,
    requirement,
)

_LINE = re.compile(r"^[ \t]*+([^#\s](?:[^\n\\]|\\\n?)*+)", re.MULTILINE)
_REMARK = re.compile(r"\s(?:#|--hash|--config-settings|--global-option).*", re.DOTALL)
# `"rich>=13",` out of a TOML array, or `- rich` out of the `pip` list of a Conda environment
_ITEM = re.compile(r"""(["'])([\w.\[\], -]++[<>=~!].*)\1,?|- +["']?(.*?)["']?""")
_SENTENCE = re.compile(r"^[A-Za-z]++ [A-Za-z]++ [A-Za-z]", re.MULTILINE)
_OPTION = re.compile(r"(--[\w-]+|-\w)[ =]*(.*)")
_IS_TOML = re.compile(r"^[ \t]*+(?:\[\[?[\w.\"-]+\]|[\w-]+ *= *[\[\"'{])", re.MULTILINE)
_SOURCES = {
    **dict.fromkeys(("path", "editable", "directory", "virtual", "workspace"), PATH),
    **dict.fromkeys(("git", "vcs"), "git"),
    **dict.fromkeys(("url", "file", "archive"), "an address"),
    **dict.fromkeys(("index", "source"), ANOTHER_INDEX),
}
_DEEPEST_INCLUDE = 5


def names_in_manifest(text: str, path: str | None, *, on_disk: bool = False) -> Names:
    name = Path(path or "").name.lower()
    try:
        if name == "pipfile.lock":
            return _pipfile_lock(json.loads(text))
        if name == "setup.cfg" or re.search(r"^\[options[.\]]", text, re.MULTILINE):
            return _setup_cfg(text)
        # docs/requirements/overview.txt
        if name.endswith(".txt") and "requirements" not in name and _SENTENCE.search(text):
            return Names()
        if name.endswith((".txt", ".in")) or not _IS_TOML.search(text):
            return _requirements_file(text, Path(path) if path and on_disk else None)
        return names_in_toml(tomli.loads(text))
    except (*MISSHAPEN, configparser.Error) as error:
        cause = str(error).partition("\n")[0]
        # What can be told of a broken manifest still could be fetched once it is mended.
        listed = re.findall(r"dependencies *= *\[((?:\"[^\"\n]*+\"|[^\]\"])*+)", text)
        entries = _entries(each for part in listed for each in re.findall(r'"([^"\n]+)"', part))
        return Names((), entries, unreadable=[f"{name or 'a manifest'} cannot be read: {cause}"])


def names_in_toml(tables: Mapping[str, Any]) -> Names:
    """A pyproject.toml, a Pipfile, a lock file, or the metadata of a script."""
    locked = tables.get("package") or tables.get("packages")
    if isinstance(locked, list):
        return Names(requirements=[_locked(each) for each in locked])
    project, tool = tables.get("project", tables), tables.get("tool", {})
    uv, poetry = tool.get("uv", {}), tool.get("poetry", {})
    groups = [
        tables.get("build-system", {}).get("requires", ()),
        uv.get("dev-dependencies", ()),
        *tables.get("dependency-groups", {}).values(),
        *tool.get("pdm", {}).get("dev-dependencies", {}).values(),
        *_under(tool.get("hatch", {}), "dependencies", "extra-dependencies"),
        *_under(tool.get("tox", {}), "deps"),
    ]
    # rich = "^13"    with no table above it
    loose = {name: each for name, each in tables.items() if str(each).startswith("^")}
    keyed = [
        *(tables.get(name, {}) for name in ("packages", "dev-packages")),
        *(poetry.get(name, {}) for name in ("dependencies", "dev-dependencies")),
        *_under(poetry.get("group", {}), "dependencies"),
        *_under(tool.get("pixi", {}), "pypi-dependencies"),
    ]
    extras = (each for group in project.get("optional-dependencies", {}).values() for each in group)
    entries = [
        *_entries(project.get("dependencies", ())),
        *_entries(each for group in groups for each in group),
        *(
            _keyed(*each)
            for table in (loose, *keyed)
            for each in table.items()
            if each[0] != "python"
        ),
        *(each._replace(is_optional=True) for each in _entries(extras)),
    ]
    sources = {_folded(name): _source_in(table) for name, table in uv.get("sources", {}).items()}
    return Names(
        requirements=[
            e._replace(source=sources.get(_folded(e.package), e.source)) for e in entries
        ],
        own=[name for name in (project.get("name"), poetry.get("name")) if isinstance(name, str)],
        is_manifest="dependencies" in project or any(keyed),
    )


def _under(table: Mapping[str, Any], *keys: str) -> Iterator[Any]:
    """At any depth, since each of a tool's environments has a table of its own."""
    for key, value in table.items():
        if key in keys:
            yield value
        elif isinstance(value, dict):
            yield from _under(value, *keys)


def _requirements_file(text: str, file: Path | None, depth: int = 0) -> Names:
    entries: list[Requirement] = []
    options, unreadable, is_whole = [], [], True
    for line in _LINE.finditer(text):
        words = _REMARK.sub("", line[1].replace("\\\n", " ")).strip()
        if item := _ITEM.fullmatch(words):
            words, is_whole = item[2] or item[3], False
        if option := _OPTION.match(words):
            options.append(option[1])
            words = option[2] if option[1] in ("-e", "--editable") else ""
            if option[1] in ("-r", "--requirement") and file and depth < _DEEPEST_INCLUDE:
                if not os.path.isfile(other := file.parent / option[2]):  # noqa: PTH113
                    unreadable.append(f"{file.name} includes {option[2]}, which is not there")
                elif other.resolve() != file.resolve():
                    inner = _requirements_file(read_text(other), other, depth + 1)
                    entries += [each._replace(at=line.start(1)) for each in inner.requirements]
        if entry := requirement(words):
            entries.append(entry._replace(at=line.start(1)))
    return Names((), from_indexes(entries, options), (), is_whole, unreadable)


def _setup_cfg(text: str) -> Names:
    (config := configparser.ConfigParser(interpolation=None, strict=False)).read_string(text)
    needed = config.get("options", "install_requires", fallback="")
    section = "options.extras_require"
    extras = "\n".join(config[section].values()) if config.has_section(section) else ""
    entries = [
        *_entries(_lines_of(needed)),
        *(each._replace(is_optional=True) for each in _entries(_lines_of(extras))),
    ]
    return Names((), entries, config.get("metadata", "name", fallback="").split(), bool(needed))


def _pipfile_lock(tables: Mapping[str, Any]) -> Names:
    pinned = (each for name in ("default", "develop") for each in tables.get(name, {}).items())
    return Names(requirements=[_keyed(*each)._replace(is_locked=True) for each in pinned])


def _lines_of(value: str) -> Iterator[str]:
    return (_REMARK.sub("", line) for line in value.splitlines())


def _entries(texts: Iterable[object]) -> list[Requirement]:
    """A dependency group also holds tables, which include other groups."""
    return [entry for text in texts if isinstance(text, str) and (entry := requirement(text))]


def _keyed(name: str, value: Any) -> Requirement:
    """Poetry's and Pipenv's `rich = "^13"` or `rich = { version = "^13", extras = [...] }`."""
    value = value[0] if isinstance(value, list) and value else value
    table: Mapping[str, Any] = {"version": value} if isinstance(value, str) else value
    source = _source_in({key: each for key, each in table.items() if str(each).lower() != "pypi"})
    version, extras = poetry_version(table.get("version", "")), table.get("extras", ())
    is_optional = table.get("optional") is True
    return Requirement(name, version, tuple(map(str, extras)), source, is_optional=is_optional)


def _locked(table: Mapping[str, Any]) -> Requirement:
    origin = table.get("source", {})
    # Poetry's `type = "git"`, uv's `source = { git = … }`, or pylock.toml's own `vcs`
    keys = [origin["type"]] if "type" in origin else [*origin, *table.keys() - {"index", "source"}]
    source = ANOTHER_INDEX if keys == ["legacy"] else _source_in(keys)
    version = f"=={table['version']}" if "version" in table else None
    return Requirement(table["name"].strip(), version, source=source, is_locked=True)


def _source_in(keys: Any) -> str:
    """uv may give a list of tables, one for each platform."""
    keys = keys[0] if isinstance(keys, list) and keys and isinstance(keys[0], dict) else keys
    return next((source for key, source in _SOURCES.items() if key in keys), "")


def _folded(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
