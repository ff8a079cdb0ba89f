"""A project on disk: its folder, manifests, Python versions, own modules and environment."""
# `os.path` takes a name of any length, and leaves links as they are.
# ruff: noqa: PTH100, PTH110, PTH113

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from guardrail import _limits
from guardrail._artifacts import Artifact
from guardrail.files import read_text
from guardrail.languages import own_files
from guardrail.languages._imports import PATH, Names, Requirement
from guardrail.languages.python import SIGNS
from guardrail.languages.python._manifests import names_in_manifest
from guardrail.languages.python._registry import matches
from guardrail.languages.python._requirements import poetry_version
from guardrail.languages.python._source import names_in_source

VERSIONS = tuple(f"3.{minor}" for minor in range(8, 16))
MODULE_SUFFIXES = (".py", ".pyi", ".pyx", ".so", ".pyd")

_MARKS = ("pyproject.toml", "setup.py", "setup.cfg", "Pipfile")
_WORKSPACE = "[tool.uv.workspace]"
_MODULE = re.compile(
    r"^((?:\w++/){1,3}__init__|(?:\w++/)??\w++)(?:\.[\w-]++)??\.(?:py|so|pyd),", re.MULTILINE
)
_REQUIRES = re.compile(
    r"^(?:requires-python|python_requires|python) *= *[\"']?([^\"'\n]+)", re.MULTILINE
)


class Distribution(NamedTuple):
    name: str
    version: str
    is_public: bool


def find_project(path: Path) -> Path | None:
    """A requirements.txt marks a project only where nothing else does, since docs/ has one."""
    folders = [*_up_to_repository(Path(os.path.abspath(path)))]
    marked = (
        folder
        for marks in (_MARKS, ("requirements.txt",))
        for folder in folders
        if any(os.path.isfile(folder / mark) for mark in marks)
        and not os.path.isfile(folder / "__init__.py")
    )
    return next(marked, None)


def names_in(folder: Path) -> Iterator[Names]:
    """What each manifest and lock file in this one folder holds."""
    for file in [*entries_of(folder), *entries_of(folder / "requirements")]:
        if SIGNS.is_manifest(str(file)) and file.is_file():
            yield names_in_manifest(read_text(file), str(file), on_disk=True)
        elif file.name == "setup.py":
            yield names_in_source(Artifact("source", read_text(file)))


def declared_packages(folder: Path) -> list[str]:
    entries = (each for names in names_in(folder) for each in names.requirements)
    return list(dict.fromkeys(each.package for each in entries if not each.is_locked))


def entries_of(folder: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(folder.iterdir())
    return []


class Project:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def names(self, folders: Sequence[Path]) -> Names:
        """With the manifests in these folders within it, and the lock file of its workspace."""
        within = {up for each in folders for up in (each, *each.parents) if self._holds(up)}
        read = [names for folder in sorted({self.folder, *within}) for names in names_in(folder)]
        entries = [each for names in read for each in names.requirements]
        if workspace := self._workspace:
            shared = (each for names in names_in(workspace) for each in names.requirements)
            entries += [e._replace(is_locked=True) for e in shared if e.is_locked or e.source]
            members = (each for member in self._members for each in names_in(member))
            entries += [Requirement(name, source=PATH) for e in members for name in e.own]
        own = [name for names in read for name in names.own]
        return Names((), entries, own, any(names.is_manifest for names in read))

    @cached_property
    def versions(self) -> Sequence[str]:
        """Those of Python that it is meant for."""
        texts = (read_text(f) for name in _MARKS[::2] if (f := self.folder / name).is_file())
        wanted = next((found[1] for text in texts if (found := _REQUIRES.search(text))), "")
        if not wanted and (pinned := self.folder / ".python-version").is_file():
            wanted = "".join(re.findall(r"^3\.\d+", read_text(pinned))[:1])
        if not (specifier := poetry_version(wanted)):
            return VERSIONS
        fits = [v for v in VERSIONS if any(matches(specifier, f"{v}.{n}") for n in (0, 99))]
        return fits or VERSIONS

    @cached_property
    def modules(self) -> frozenset[str]:
        """Every name that one of its files or folders has, wherever `sys.path` may lead."""
        names: set[str] = set()
        files = own_files(str(self._workspace or self.folder), [SIGNS])
        for folder, name in islice(files, 5 * _limits.FILES):
            if name.endswith(MODULE_SUFFIXES):
                names.add(name.partition(".")[0])
                names.update(Path(folder).relative_to(self._workspace or self.folder).parts)
        return frozenset(names)

    @cached_property
    def site_packages(self) -> Path | None:
        """That of its own virtual environment."""
        homes = [self.folder, *filter(None, [self._workspace])]
        environments = [home / name for home in homes for name in (".venv", "venv", "env", ".env")]
        patterns = ("lib/python3*/site-packages", "Lib/site-packages")
        found = (each for env in environments for pattern in patterns for each in env.glob(pattern))
        return next(found, None)

    @cached_property
    def installed(self) -> dict[str, Distribution]:
        return installed_in(self.site_packages) if self.site_packages else {}

    def _holds(self, folder: Path) -> bool:
        return folder.is_relative_to(self.folder)

    @cached_property
    def _workspace(self) -> Path | None:
        files = (folder / SIGNS.manifest for folder in _up_to_repository(self.folder))
        return next((f.parent for f in files if f.is_file() and _WORKSPACE in read_text(f)), None)

    @cached_property
    def _members(self) -> list[Path]:
        files = own_files(str(self._workspace), [SIGNS])
        return [Path(folder) for folder, name in files if name == SIGNS.manifest]


def installed_in(site_packages: Path) -> dict[str, Distribution]:
    """By each module and package that it brings, to three levels: `google.cloud.storage`.

    A namespace such as `google` belongs to none. Only the installer's records are read.
    """
    provided: dict[str, Distribution] = {}
    for record in site_packages.glob("*.dist-info/RECORD"):
        name, _, version = record.parent.stem.partition("-")
        text = record.read_text(encoding="utf-8", errors="replace")
        distribution = Distribution(name, version, "direct_url.json" not in text)
        for path in _MODULE.findall(text):
            provided[path.removesuffix("/__init__").replace("/", ".")] = distribution
    return provided


def _up_to_repository(path: Path) -> Iterator[Path]:
    for folder in (path, *path.parents):
        yield folder
        if os.path.exists(folder / ".git"):
            return
