"""Learns from the settings of uv, Poetry, PDM, Pipenv and pip where the user installs from."""

import configparser
import os
import re
import shutil
import sys
import sysconfig
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from platformdirs import site_config_dir, user_config_path

from guardrail._errors import GuardrailError
from guardrail.files import MISSHAPEN, read_text, read_toml


class Indexes(NamedTuple):
    main: str = ""
    """Empty for PyPI, whose address the installer knows."""
    extra: tuple[str, ...] = ()
    """They are asked first, so a private name that one of them has goes no further."""


def indexes_for(url: str | None, project: Path | None) -> Indexes:
    if url:
        return Indexes(url.rstrip("/"))
    found = [*_of_uv(project), *_of_pipenv(project), *_of_pip()]
    main = next((each.main for each in found if each.main), "")
    extra = dict.fromkeys(address.rstrip("/") for each in found for address in each.extra)
    return Indexes(main.rstrip("/"), tuple(extra))


def find_program(name: str) -> str | None:
    """One that was installed beside Guardrail, or else one on PATH."""
    return shutil.which(name, path=sysconfig.get_path("scripts")) or shutil.which(name)


@cache
def default_index() -> str | None:
    """As the installer's own help gives it."""
    from guardrail.gates import Budget, Undecided, run

    uv, pip = find_program("uv"), find_program("pip") or find_program("pip3")
    for argv in ([uv, "help", "pip", "install"] if uv else [], [pip, "index", "-h"] if pip else []):
        with suppress(Undecided):
            said = (
                run(argv, Budget(20), env={**os.environ, "COLUMNS": "400"}).stdout if argv else ""
            )
            if found := re.search(r"default:?\s+<?(https://[^\s>)]+/simple)", said):
                return found[1]
    return None


def _of_uv(project: Path | None) -> Iterator[Indexes]:
    env = os.environ.get
    extra = f"{env('UV_INDEX', '')} {env('UV_EXTRA_INDEX_URL', '')}".split()
    main = env("UV_DEFAULT_INDEX") or env("UV_INDEX_URL") or ""
    yield Indexes(_named(main), tuple(map(_named, extra)))
    files = [Path(name)] if (name := env("UV_CONFIG_FILE")) else []
    for folder in (project, *project.parents) if project else ():
        files += [folder / "uv.toml", folder / "pyproject.toml"]
    files += [user_config_path("uv", appauthor=False, roaming=True) / "uv.toml"]
    files += [Path.home() / ".config/uv/uv.toml", Path("/etc/uv/uv.toml")]
    for file in filter(Path.is_file, files):
        yield from _in_file(file, _in_pyproject if file.name == "pyproject.toml" else _in_uv)


def _of_pipenv(project: Path | None) -> Iterator[Indexes]:
    if project and (file := project / "Pipfile").is_file():
        yield from _in_file(file, _in_pipfile)


def _in_file(file: Path, read: Callable[[Mapping[str, Any]], Iterator[Indexes]]) -> list[Indexes]:
    """An index that is passed over might be private, and its names would then go to PyPI."""
    try:
        found = read(read_toml(file))
        return [Indexes(main.strip(), tuple(map(str.strip, extra))) for main, extra in found]
    except MISSHAPEN:
        raise GuardrailError(f"{file} gives an index in a form that is not known") from None


def _in_uv(table: Mapping[str, Any]) -> Iterator[Indexes]:
    return map(_in_table, (table, table.get("pip", {})))


def _in_pyproject(tables: Mapping[str, Any]) -> Iterator[Indexes]:
    tool = tables.get("tool", {})
    yield from _in_uv(tool.get("uv", {}))
    for source in tool.get("poetry", {}).get("source", ()):
        if "url" in source and source.get("priority") != "explicit":
            is_main = source.get("priority", "primary") in ("primary", "default")
            yield Indexes(source["url"]) if is_main else Indexes("", (source["url"],))
    for source in tool.get("pdm", {}).get("source", ()):
        address = os.path.expandvars(source.get("url", ""))
        if address and source.get("type", "index") == "index":
            yield Indexes(address) if source.get("name") == "pypi" else Indexes("", (address,))


def _in_pipfile(tables: Mapping[str, Any]) -> Iterator[Indexes]:
    """Pipenv asks only the first source, unless an entry names another."""
    for source in tables.get("source", [])[:1]:
        yield Indexes(os.path.expandvars(source.get("url", "")))


def _in_table(table: Mapping[str, Any]) -> Indexes:
    listed = [each for each in table.get("index", ()) if not each.get("explicit")]
    addresses = [(_named(f"{e.get('name', '')}={e['url']}"), e.get("default")) for e in listed]
    main = next((address for address, is_default in addresses if is_default), "")
    extra = (address for address, is_default in addresses if not is_default)
    return Indexes(main or table.get("index-url", ""), (*extra, *table.get("extra-index-url", ())))


def _named(index: str) -> str:
    """uv takes `name=address`, and that name's login from two variables."""
    if not (named := re.fullmatch(r"([\w.-]*)=(\w+://)(.*)", index)):
        return index
    prefix = f"UV_INDEX_{re.sub(r'[.-]', '_', named[1]).upper()}"
    login = [
        quote(os.environ.get(f"{prefix}_{part}", ""), safe="") for part in ("USERNAME", "PASSWORD")
    ]
    return named[2] + (f"{':'.join(login)}@" if any(login) else "") + named[3]


def _of_pip() -> Iterator[Indexes]:
    """Here a setting replaces the same one of a file further down."""
    name = "pip.ini" if sys.platform == "win32" else "pip.conf"
    chosen = os.environ.get("PIP_CONFIG_FILE", "")
    folders: list[str | Path] = [
        *("/etc", *site_config_dir("pip", appauthor=False, multipath=True).split(os.pathsep)),
        *(Path.home() / ".pip", Path.home() / ".config/pip"),
        user_config_path("pip", appauthor=False, roaming=True),
        os.environ.get("VIRTUAL_ENV", sys.prefix),
    ]
    files = [] if chosen == os.devnull else [*(Path(each, name) for each in folders), Path(chosen)]
    config = configparser.ConfigParser(interpolation=None, strict=False)
    for file in filter(Path.is_file, files):
        try:
            config.read_string(read_text(file))
        except configparser.Error:
            raise GuardrailError(f"{file} is not a settings file that pip can read") from None
    sections = (config[each] for each in ("global", "install") if config.has_section(each))
    values = {key.replace("_", "-"): value for each in sections for key, value in each.items()}
    main = os.environ.get("PIP_INDEX_URL") or values.get("index-url", "")
    extra = os.environ.get("PIP_EXTRA_INDEX_URL") or values.get("extra-index-url", "")
    yield Indexes(main, tuple(extra.split()))
