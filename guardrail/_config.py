"""Gathers settings from guardrail.toml, then GUARDRAIL_* variables, then keywords."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from guardrail._errors import GuardrailError, did_you_mean
from guardrail._settings import FORMAT_VERSION, Ignored, Listed, Settings
from guardrail.files import path_from, read_toml
from guardrail.files._records import cause_of, explain, problem_of
from guardrail.languages import DEFAULT

FILE_NAME = "guardrail.toml"
_PREFIX = "GUARDRAIL_"
_PATHS = ("home", "project", "inventory", "advisories", "tests", "baseline")
# The first is made when it is needed, and the second by a command that reads the settings.
_MAY_BE_ABSENT = ("home", "baseline")
_LISTS = (
    "languages",
    "gates",
    "defences",
    "private_prefixes",
    "allow",
    "deny",
    "ignore",
    "exclude",
    "features",
)
_TABLES = ("rules", "tags")
_BY_LANGUAGE = ("inventory", "index_url")
_LANGUAGE_AND_VALUE = re.compile(r"([a-z]+)=(.*)")
_SWITCH_WORDS = ("true", "false", "on", "off", "yes", "no", "1", "0")


class _Given(NamedTuple):
    name: str
    value: Any
    source: str
    folder: Path | None = None
    """That of the file which gave it."""


def load_settings(start: Path | None = None, /, **keywords: Any) -> Settings:
    """The settings that apply in the folder `start`. A keyword of None is not given."""
    given = [
        _Given(name, value, f"`{name}`") for name, value in keywords.items() if value is not None
    ]
    return _settings_from([*_from_file(start or Path.cwd()), *_from_variables(), *given])


def salvage_settings(start: Path) -> Settings:
    """The settings in `start` without the faulty ones, for a caller that must not fail."""
    given: list[_Given] = []
    with suppress(GuardrailError, OSError):
        given += _from_file(start)
    with suppress(OSError):
        given += _from_variables()
    sound: list[_Given] = []
    for each in given:
        with suppress(GuardrailError, OSError):
            _settings_from([*sound, each])
            sound.append(each)
    return _settings_from(sound)


def inventories_in_variable() -> set[str]:
    """The languages for which GUARDRAIL_INVENTORY names a file."""
    given = (each for each in _from_variables() if each.name == "inventory")
    return {language for each in given for language in _from_text(*each[:3])}


def misspelt_variables() -> list[str]:
    """A message for each GUARDRAIL_* variable that is close to a setting's but is not one."""
    known = [name.upper() for name in (*Settings.model_fields, "config")]
    given = (name.removeprefix(_PREFIX) for name in os.environ if name.startswith(_PREFIX))
    return [
        f"{_PREFIX}{name} is not a setting{hint.replace('`', '`' + _PREFIX, 1)}"
        for name in given
        if name not in known and (hint := did_you_mean(name, known))
    ]


def _settings_from(given: Iterable[_Given]) -> Settings:
    values: dict[str, Any] = {}
    sources: dict[str, str] = {}
    folders: dict[str, Path | None] = {}
    for name, written, source, folder in given:
        if name not in Settings.model_fields:
            hint = did_you_mean(name, Settings.model_fields)
            raise GuardrailError(f"{source} is not a setting{hint}")
        value = _anchored(name, _from_text(name, written, source), folder or Path.cwd())
        if isinstance(value, Mapping) and isinstance(values.get(name), Mapping):
            value = {**values[name], **value}
        values[name], sources[name], folders[name] = value, source, folder
    try:
        settings = Settings(**values)
    except ValidationError as error:
        raise GuardrailError(_explain(error, sources)) from None
    _require_paths(settings, sources)
    return _with_anchored_patterns(settings, folders)


def _with_anchored_patterns(settings: Settings, folders: Mapping[str, Path | None]) -> Settings:
    """A pattern starts from the file that gave it, or else from the project."""
    if not (settings.exclude or settings.ignore):
        return settings

    def anchored(pattern: str, name: str) -> str:
        sign = "!" * pattern.startswith("!")
        pattern = pattern.removeprefix("!").removeprefix("./")
        # As in .gitignore, a pattern with no slash before its end matches at any depth.
        within = pattern.lstrip("/") if "/" in pattern.rstrip("/") else f"**/{pattern}"
        folder = Path(os.path.normpath(folders[name] or settings.project or Path.cwd()))
        literal = re.sub(r"[][*?\\]", r"\\\g<0>", folder.as_posix().strip("/"))
        return f"{sign}/{literal}/{within}".replace("//", "/")

    ignore = tuple(
        entry.model_copy(update={"path": anchored(entry.path, "ignore")}) if entry.path else entry
        for entry in settings.ignore
    )
    exclude = tuple(anchored(pattern, "exclude") for pattern in settings.exclude)
    return settings.model_copy(update={"ignore": ignore, "exclude": exclude})


def _from_file(start: Path) -> list[_Given]:
    if (file := _find_file(start)) is None:
        return []
    values = read_toml(file)
    if isinstance(version := values.get("version"), int) and version > FORMAT_VERSION:
        raise GuardrailError(f"{file} was written for a newer Guardrail (format {version}).")
    return [
        _Given(name.replace("-", "_"), value, f"`{name}` in {file}", file.parent)
        for name, value in values.items()
    ]


def _from_variables() -> list[_Given]:
    return [
        _Given(name, text, variable)
        for name in Settings.model_fields
        if (text := os.environ.get(variable := _PREFIX + name.upper(), "").strip())
    ]


def _find_file(start: Path) -> Path | None:
    if named := os.environ.get(_PREFIX + "CONFIG"):
        return Path(named).expanduser().absolute()
    start = start.absolute()
    candidates = (folder / FILE_NAME for folder in (start, *start.parents))
    return next((file for file in candidates if os.path.isfile(file)), None)  # noqa: PTH113


def _from_text(name: str, value: Any, source: str) -> Any:
    """Reads a list or table as a variable or a flag spells it: JSON, or items between commas."""
    if name in _BY_LANGUAGE and not (isinstance(value, str) and value.startswith("{")):
        return _by_language(value)
    if not isinstance(value, str) or name not in _LISTS + _TABLES + _BY_LANGUAGE:
        return value
    if value.startswith(("[", "{")):
        try:
            return json.loads(value)
        except ValueError as error:
            raise GuardrailError(f"{source} is not valid JSON: {error}") from None
    items = [item.strip() for item in value.split(",") if item.strip()]
    if name in _LISTS:
        return [] if items == ["none"] else items
    pairs = (item.partition("=") for item in items)
    return {key.strip(): text.strip() for key, _, text in pairs}


def _by_language(value: Any) -> Any:
    """Reads `crates.txt`, `rust=crates.txt,python=pypi.txt`, or a repeated flag's values."""
    if isinstance(value, Mapping):
        return value
    if isinstance(value, str) and _LANGUAGE_AND_VALUE.match(value):
        value = [item.strip() for item in value.split(",")]
    table = {}
    for item in value if isinstance(value, list | tuple) else [value]:
        named = _LANGUAGE_AND_VALUE.fullmatch(item) if isinstance(item, str) else None
        table[named[1] if named else DEFAULT] = named[2] if named else item
    return table


def _anchored(name: str, value: Any, folder: Path) -> Any:
    """Makes a path absolute, so that a later change of folder cannot move it."""
    if name in _PATHS and isinstance(value, Mapping):
        return {key: _anchored(name, each, folder) for key, each in value.items()}
    if not isinstance(value, str | os.PathLike):
        return value
    text = os.fspath(value)
    is_audit_file = name == "audit" and "://" not in text and text.lower() not in _SWITCH_WORDS
    return path_from(folder, text) if name in _PATHS or is_audit_file else value


def _require_paths(settings: Settings, sources: Mapping[str, str]) -> None:
    for name in _PATHS:
        value = getattr(settings, name)
        for path in value.values() if isinstance(value, dict) else [value]:
            if name not in _MAY_BE_ABSENT and path is not None and not os.path.exists(path):  # noqa: PTH110
                raise GuardrailError(f"{sources[name]} names {path}, which does not exist")
    if settings.project and not settings.project.is_dir():
        folder = "give the folder that holds its manifest"
        raise GuardrailError(f"{sources['project']} names the file {settings.project}: {folder}")


def _explain(error: ValidationError, sources: Mapping[str, str]) -> str:
    cause = cause_of(error)
    source = sources[str(cause["loc"][0])]
    if cause["type"] in ("extra_forbidden", "missing"):
        return explain(error, (*Listed.model_fields, *Ignored.model_fields), source)
    if cause["type"] == "value_error":
        return f"{source}: {problem_of(cause)}"
    return f"{source} cannot be {cause['input']!r}: {problem_of(cause)}"
