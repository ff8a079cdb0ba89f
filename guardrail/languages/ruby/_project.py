"""What lies on disk: a project's manifests, its own files, and the gems that are installed."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from guardrail import _limits
from guardrail.files import read_text
from guardrail.languages import own_files
from guardrail.languages._imports import Names
from guardrail.languages.ruby import SIGNS
from guardrail.languages.ruby._manifests import LOCK_SECTION, Manifest, read_lock, read_program
from guardrail.languages.ruby._syntax import Program
from guardrail.languages.ruby._toolchain import bundler_settings, find_ruby, is_users_source
from guardrail.languages.ruby._versions import matches, order

ENDINGS = (".rb", ".so", ".bundle", ".dll", ".jar")
_RUBY_LINE = re.compile(r"""^[ \t]*+ruby[ (]++["']?[~>= ]*+(\d++\.\d++)""", re.MULTILINE)
_VERSION_FILE = re.compile(r"\A\s*+(?:ruby-)?(\d++\.\d++)")
_SOURCE_LINE = re.compile(r"^source\b", re.MULTILINE)
# RubyGems writes this comment so that a specification need not be run: name, version, load path.
_STUB = re.compile(rb"^# stub: (\S++) (\d[\w.]*+) \S++ ([^\r\n]++)", re.MULTILINE)


class Gem(NamedTuple):
    """One that is installed."""

    name: str
    version: str
    load_path: list[Path]


class Project:
    def __init__(self, folder: Path | None) -> None:
        self.folder = folder

    @cached_property
    def names(self) -> Names:
        read = [each.names for each in self._manifests]
        requirements = [entry for each in read for entry in each.requirements]
        return Names((), requirements, [name for each in read for name in each.own], bool(read))

    @property
    def sources(self) -> list[str]:
        return [source for each in self._manifests for source in each.sources]

    @cached_property
    def ruby_version(self) -> str | None:
        """The oldest that it says it runs on, such as `3.4`."""
        for folder in self._folders:
            for name in (".ruby-version", ".tool-versions"):
                text = read_text(folder / name) if (folder / name).is_file() else ""
                if version := ruby_version_in(text):
                    return version
        return next(filter(None, map(ruby_version_in, self._texts)), None)

    @cached_property
    def files(self) -> list[str]:
        """The paths of its own code, without their endings."""
        found = own_files(str(self._folders[-1]), [SIGNS]) if self.folder else ()
        bundles = tuple(f"{home}{os.sep}" for home in self._bundles)
        code = (Path(*e) for e in found if e[1].endswith(ENDINGS) and not e[0].startswith(bundles))
        return [each.with_suffix("").as_posix() for each in islice(code, _limits.FILES)]

    @cached_property
    def gems(self) -> list[Gem]:
        """Those that it lists and that are installed. A lock file's version counts."""
        entries = sorted(self.names.requirements, key=lambda each: each.is_locked)
        return self.installed({each.package: each.version for each in entries})

    def installed(self, wanted: Mapping[str, str | None]) -> list[Gem]:
        """The newest copy of each of these gems that meets its requirement."""
        gems = (gem for home in self.gem_homes for gem in _gems_in(home, wanted)) if wanted else ()
        usable = (gem for gem in gems if matches(wanted[gem.name] or ">= 0", gem.version))
        return list({e.name: e for e in sorted(usable, key=lambda e: order(e.version))}.values())

    @cached_property
    def gem_homes(self) -> list[Path]:
        homes = [Path(each) for each in ruby.gem_homes] if (ruby := find_ruby()) else []
        return homes + self._bundles

    @cached_property
    def _bundles(self) -> list[Path]:
        """Where Bundler has installed gems for it alone."""
        paths = (e / bundler_settings(e).get("BUNDLE_PATH", "vendor/bundle") for e in self._folders)
        return [home for path in paths for home in sorted(path.glob("ruby/*"))]

    @cached_property
    def _folders(self) -> list[Path]:
        """Its own and, for a gem among several in a repository, the one whose Gemfile has all."""
        if not self.folder:
            return []
        for outer in self.folder.parents if not (self.folder / ".git").exists() else ():
            if _has_manifest(outer):
                return [self.folder, outer]
            if (outer / ".git").exists():
                break
        return [self.folder]

    @cached_property
    def _texts(self) -> list[str]:
        return [read_text(file) for folder in self._folders for file in _manifests_in(folder)]

    @cached_property
    def _manifests(self) -> list[Manifest]:
        def is_registry(address: str, is_global: bool) -> bool:
            return is_global or is_users_source(address)

        return [
            read_lock(text, is_registry)
            if LOCK_SECTION.search(text)
            else read_program(Program(text), is_registry)
            for text in self._texts
        ]


def find_project(path: Path) -> Path | None:
    start = Path(os.path.abspath(path))  # noqa: PTH100 - links stay as they are
    return next(filter(_has_manifest, (start, *start.parents)), None)


def declared_gems(folder: Path) -> list[str]:
    entries = Project(folder).names.requirements
    return list(dict.fromkeys(each.package for each in entries if not each.is_locked))


def ruby_version_in(text: str) -> str | None:
    found = _VERSION_FILE.match(text) or _RUBY_LINE.search(text)
    return found[1] if found else None


def is_on(load_path: Sequence[Path], path: str) -> bool:
    """A path that ends in a slash is a folder's."""
    names = [path] if path.endswith("/") else [path + each for each in ENDINGS[:3]]
    return any(os.path.exists(f"{e}/{name}") for e in load_path for name in names)  # noqa: PTH110


def _has_manifest(folder: Path) -> bool:
    # Many a library has a `gems.rb` that is none.
    return any(
        file.name != "gems.rb" or _SOURCE_LINE.search(read_text(file))
        for file in _manifests_in(folder)
        if not file.name.endswith(".gemfile")
    )


def _manifests_in(folder: Path) -> list[Path]:
    files = (folder / name for name in _names_in(folder) if SIGNS.is_manifest(name))
    return [file for file in files if file.is_file()]


def _names_in(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))  # noqa: PTH208 - a folder may have very many
    except (OSError, ValueError):
        return []


def _gems_in(home: Path, names: Iterable[str]) -> Iterator[Gem]:
    starts = tuple(f"{name}-" for name in names)
    for file in (e for e in _names_in(home / "specifications") if e.startswith(starts)):
        stub = _STUB.search((home / "specifications" / file).read_bytes())
        if stub and f"{(name := os.fsdecode(stub[1]))}-" in starts:
            whole = file.removesuffix(".gemspec")
            folders = [home / "gems" / whole / e for e in os.fsdecode(stub[3]).split("\0")]
            yield Gem(name, stub[2].decode(), [*folders, *home.glob(f"extensions/*/*/{whole}")])
