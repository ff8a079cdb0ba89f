"""The user's project: its workspace, and what it declares, locks and has installed."""

import fnmatch
import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from glob import escape, glob
from pathlib import Path

from guardrail.files import table_at
from guardrail.languages import own_files
from guardrail.languages._imports import Requirement
from guardrail.languages.javascript import SIGNS
from guardrail.languages.javascript.project._aliases import aliases_of_file
from guardrail.languages.javascript.project._locks import LOCK_FILES, read_lock
from guardrail.languages.javascript.project._manifests import (
    Manifest,
    contents_of,
    names_in,
    read_json,
    read_manifest,
)

_STORE = "node_modules"
_MEMBER = re.compile(r"""["']([^"'\n]++)["']|^\s*+-[ \t]++([^\s"'#]++)""", re.MULTILINE)
_MEMBERS = re.compile(r"^packages:.*?(?=^\w|\Z)", re.MULTILINE | re.DOTALL)


def find_project(path: Path) -> Path | None:
    folders = (path, *path.parents)
    return next((each for each in folders if SIGNS.manifest in names_in(each)), None)


class Folder:
    """What holds in one folder, by its own files and by those of the folders above it."""

    def __init__(self, path: Path, known: dict[Path, "Folder"]) -> None:
        self.path = path
        self._known = known
        self._names = frozenset(names_in(path))

    @staticmethod
    def at(path: Path, known: dict[Path, "Folder"]) -> "Folder":
        """`known` holds the folders that this check has read."""
        if path not in known:
            known[path] = Folder(path, known)
        return known[path]

    @cached_property
    def lineage(self) -> tuple["Folder", ...]:
        """This folder and those above it, as far as the repository's top."""
        if ".git" in self._names or self.path == self.path.parent:
            return (self,)
        return (self, *Folder.at(self.path.parent, self._known).lineage)

    @cached_property
    def manifest(self) -> Manifest | None:
        is_package = SIGNS.manifest in self._names
        return read_manifest(contents_of(self.path / SIGNS.manifest)) if is_package else None

    @cached_property
    def members(self) -> list["Folder"]:
        """The packages of the workspace whose root this is."""
        fields = self.manifest.fields if self.manifest else {}
        listed = table_at(fields, "workspaces").get("packages") or fields.get("workspaces")
        listed = listed or (read_json(self._text("lerna.json")) or {}).get("packages")
        patterns = [str(each) for each in listed] if isinstance(listed, list) else []
        for section in _MEMBERS.findall(self._text("pnpm-workspace.yaml")):
            patterns += map("".join, _MEMBER.findall(section))
        left_out = {
            each for p in patterns if p[:1] == "!" for each in _packages_at(self.path, p[1:])
        }
        found = {each for p in patterns if p[:1] != "!" for each in _packages_at(self.path, p)}
        return [Folder.at(each, self._known) for each in sorted(found - left_out)]

    @cached_property
    def own_names(self) -> frozenset[str]:
        """The packages that are the project's own."""
        packages = (member for each in self.lineage for member in (each, *each.members))
        return frozenset(filter(None, (each.manifest and each.manifest.name for each in packages)))

    @cached_property
    def declared(self) -> list[Requirement]:
        manifests = filter(None, (each.manifest for each in (*self.lineage, *self.members)))
        return [entry for manifest in manifests for entry in manifest.requirements]

    @cached_property
    def locked(self) -> Sequence[Requirement]:
        """By the nearest lock file."""
        for name in sorted(self._names.intersection(LOCK_FILES)):
            return read_lock(name, self._text(name))
        return self.lineage[1].locked if self.lineage[1:] else ()

    @cached_property
    def aliases(self) -> tuple[str, ...]:
        own = (alias for name in sorted(self._names) for alias in aliases_of_file(self.path, name))
        return (*own, *(self.lineage[1].aliases if self.lineage[1:] else ()))

    @cached_property
    def node_version(self) -> int | None:
        """The major version that the project is pinned to."""
        volta = table_at(self.manifest and self.manifest.fields, "volta").get("node", "")
        pinned = self._text(".nvmrc") or self._text(".node-version") or str(volta)
        if major := re.match(r"v?(\d{1,3})\b", pinned):
            return int(major[1])
        return self.lineage[1].node_version if self.lineage[1:] else None

    @cached_property
    def stores(self) -> list[Path]:
        """The `node_modules` folders that Node would search from here."""
        return [each.path / _STORE for each in self.lineage if _STORE in each._names]

    def installed(self) -> Iterator[str]:
        """The packages in those folders, and their programs."""
        for store in self.stores:
            for name in names_in(store):
                if name.startswith("@"):
                    yield from (f"{name}/{each}" for each in names_in(store / name))
                else:
                    yield from names_in(store / name) if name == ".bin" else (name,)

    def _text(self, name: str) -> str:
        return contents_of(self.path / name) if name in self._names else ""


def workspace_roots(projects: Sequence[Path]) -> dict[Path, Path]:
    known: dict[Path, Folder] = {}
    return {
        project: above.path
        for project in projects
        for above in Folder.at(project, known).lineage
        if known[project] in above.members
    }


def declared_packages(project: Path) -> list[str]:
    return [entry.package for entry in Folder.at(project, {}).declared if not entry.source]


def _packages_at(root: Path, pattern: str) -> Iterator[Path]:
    """A `**` is walked by us, since `glob` would go through every `node_modules`."""
    head, is_deep, _ = pattern.partition("**")
    pattern = os.path.normpath(os.path.join(escape(str(root)), pattern, SIGNS.manifest))  # noqa: PTH118
    walked = (str(Path(*each)) for each in own_files(str(root / head), [SIGNS]))
    files = fnmatch.filter(walked, pattern) if is_deep else glob(pattern)  # noqa: PTH207
    return (Path(file).parent for file in files)
