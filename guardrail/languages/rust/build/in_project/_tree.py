"""The files of the user's project, and a copy of them, so that theirs are never written to."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from guardrail import _limits
from guardrail._errors import GuardrailError
from guardrail.files import read_text
from guardrail.gates import Undecided, digest, remove, write_source
from guardrail.languages.rust.build._lockfile import readable
from guardrail.languages.rust.project._config import CargoConfig, read_config
from guardrail.languages.rust.project._lockfile import Lockfile
from guardrail.languages.rust.project._project import LOCKFILE, MANIFEST, Package, is_file

# Other hidden files may hold secrets, which code could copy into a diagnostic.
_WANTED_HIDDEN = (".sqlx",)


@dataclass(frozen=True)
class SourceTree:
    package: Package
    """The package or workspace that the user named."""
    state: Path
    """Guardrail's own folder, which may lie inside the project."""

    @property
    def folder(self) -> Path:
        return self.package.folder

    @cached_property
    def root(self) -> Path:
        file = self.folder / MANIFEST
        if not is_file(file):
            raise Undecided(f"cannot read {file}: there is no such file")
        # A build with a salvaged manifest would pass where the user's own cargo fails.
        if error := self.package.manifest.syntax_error:
            raise Undecided(f"{file} is not valid TOML: {error}")
        return self.package.workspace.folder

    @cached_property
    def files(self) -> dict[Path, os.stat_result]:
        """Those of the workspace, and of each package that it depends on by path."""
        files: dict[Path, os.stat_result] = {}
        tops = [self.root]
        for top in tops:
            found = dict(_files_under(top, self.state))
            files |= found
            for package in self._packages_among(found):
                for path in filter(None, (entry.path for entry in package.manifest.mentioned)):
                    folder = (package.folder / path).resolve()
                    if not any(map(folder.is_relative_to, tops)):
                        outside = self._packages_among([folder / MANIFEST])
                        tops += [each.workspace.folder for each in outside]
        return files

    @cached_property
    def packages(self) -> dict[Path, Package]:
        """By folder, bare workspaces too."""
        return {package.folder: package for package in self._packages_among(self.files)}

    @cached_property
    def members(self) -> dict[Path, str]:
        """The name of each package of the workspace, by its folder."""
        return {
            each.folder: each.manifest.package
            for each in (self.package.workspace, self.package, *self.package.members)
            if each.manifest.package and each.folder in self.packages
        }

    @cached_property
    def lockfile(self) -> Lockfile:
        return readable(self.package.lockfile) if self.root / LOCKFILE in self.files else Lockfile()

    @cached_property
    def config(self) -> CargoConfig:
        if (config := read_config(self.folder)).fault:
            raise Undecided(config.fault)
        return config

    def owner_of(self, file: Path) -> Path | None:
        above = filter(None, map(self.packages.get, file.parents))
        return next((each.folder for each in above if each.manifest.package), None)

    def used_by(self, folder: Path) -> set[str]:
        package = self.packages[folder]
        return {entry.package for entry in (*package.entries, *package.manifest.mentioned)}

    def has_feature(self, folder: Path, feature: str) -> bool:
        """`full`, the name of an optional dependency, or `tokio/full`."""
        package = self.packages[folder]
        owner, slash, _ = feature.partition("/")
        keys = {entry.key for entry in package.entries if slash or entry.optional}
        return owner.rstrip("?") in keys | {
            *([package.manifest.package] if slash else package.manifest.features)
        }

    def crate_root(self, folder: Path) -> Path | None:
        """The file of its library, or else of its first program."""
        given = self.packages[folder].manifest.paths_of
        paths = (*given("lib"), "src/lib.rs", "src/main.rs", *given("bin"))
        return next((folder / path for path in paths if folder / path in self.files), None)

    def library_name(self, folder: Path) -> str:
        return self.packages[folder].manifest.library or ""

    def runs_in_build(self, files: Sequence[Path]) -> bool:
        """Whether any of the files is, or may be part of, a build script or a macro."""
        folders = {each.manifest.package: folder for folder, each in self.packages.items()}
        running = [folder for folder, each in self.packages.items() if each.manifest.is_macro]
        for folder, package in self.packages.items():
            script = package.build_script or folder / "build.rs"
            text = file_text(script) if script in self.files else ""
            if any(_may_be_part_of(script, text, file) for file in files):
                return True
            used = {entry.package for entry in package.build_entries}
            running += [folders[name] for name in used & folders.keys()]
        for folder in running:
            below = {folders[name] for name in self.used_by(folder) & folders.keys()}
            running += below.difference(running)
        return any(self.owner_of(file) in running for file in files)

    def _packages_among(self, files: Iterable[Path]) -> Iterator[Package]:
        """A manifest that cannot be read is left for cargo to report, if it matters."""
        for file in (each for each in files if each.name == MANIFEST):
            with suppress(GuardrailError):
                package = self.package.beside(file.parent)
                if package and not package.manifest.syntax_error:
                    yield package


class Mirror(NamedTuple):
    root: Path
    """The copy of the workspace's folder."""
    top: Path
    contents: str
    """A digest of all its files."""


def mirror(project: SourceTree, area: Path, changes: Mapping[Path, str | None]) -> Mirror:
    """Copies only what differs from last time. A change of None takes a file away."""
    base = Path(os.path.commonpath([project.root, *project.packages]))
    top, index = area / "tree", area / "index.json"
    wanted = {
        file: f"{facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns}"
        for file, facts in project.files.items()
        if file not in changes
    } | {file: digest(text) for file, text in changes.items() if text is not None}
    signatures = {file.relative_to(base).as_posix(): mark for file, mark in wanted.items()}

    present: dict[str, list[str]] = {}
    with suppress(OSError, ValueError):
        present = json.loads(index.read_bytes())
    # Without the index, a copy that was interrupted starts afresh.
    index.unlink(missing_ok=True)
    if not present:
        remove(top)
    for name in present.keys() - signatures.keys():
        (top / name).unlink(missing_ok=True)
    for name, mark in signatures.items():
        if present.get(name) != [mark, _state_of(top / name)]:
            text = changes.get(base / name)
            write_source(top / name, (base / name).read_bytes() if text is None else text.encode())
    copied = {name: [mark, _state_of(top / name)] for name, mark in signatures.items()}
    index.write_text(json.dumps(copied), encoding="utf-8")

    root = top / project.root.relative_to(base)
    # The last check may have added to it.
    (root / LOCKFILE).unlink(missing_ok=True)
    if project.lockfile.text:
        (root / LOCKFILE).write_bytes(project.lockfile.text.encode())
    return Mirror(root, top, digest(signatures))


def _state_of(copy: Path) -> str:
    """A copy that was cut short or taken away would be judged in the place of the real file."""
    with suppress(OSError):
        facts = copy.stat()
        return f"{facts.st_size} {facts.st_mtime_ns}"
    return ""


def file_text(file: Path) -> str:
    try:
        return read_text(file)
    except GuardrailError as error:
        raise Undecided(str(error)) from None


def _may_be_part_of(script: Path, text: str, file: Path) -> bool:
    """`include!("src/cli.rs");` or `mod generate;`"""
    module = file.relative_to(script.parent).parts[0] if script.parent in file.parents else ""
    return file == script or file.name in text or f"mod {module.removesuffix('.rs')};" in text


def _files_under(top: Path, state: Path) -> Iterator[tuple[Path, os.stat_result]]:
    """Without build output, hidden files, very large files and links that lead out of `top`."""
    folders, count = [top], 0
    for folder in folders:
        with suppress(OSError):
            for path in sorted(folder.iterdir()):
                is_hidden = path.name.startswith(".") and path.name not in _WANTED_HIDDEN
                if is_hidden or (path.is_symlink() and not _is_inner_link(path, top)):
                    continue
                if path.is_dir():
                    folders += [] if path == state or _is_output(path) else [path]
                elif path.is_file() and (facts := path.stat()).st_size <= _limits.FILE_BYTES:
                    yield path, facts
                if (count := count + 1) > _limits.FILES:
                    raise Undecided(f"the project has over {_limits.FILES:,} files to copy")


def _is_inner_link(link: Path, top: Path) -> bool:
    target = link.resolve()
    if not target.is_relative_to(top) or link.parent.resolve().is_relative_to(target):
        return False
    return not any(part.startswith(".") for part in target.relative_to(top).parts)


def _is_output(folder: Path) -> bool:
    is_target = folder.name == "target" and (folder.parent / MANIFEST).exists()
    marks = ("CACHEDIR.TAG", ".cargo-checksum.json", "pyvenv.cfg")
    return is_target or folder.name == "node_modules" or any((folder / m).exists() for m in marks)
