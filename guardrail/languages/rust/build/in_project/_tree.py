"""Reads the user's project: its files, packages, lockfile and cargo configuration."""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from guardrail import _limits
from guardrail._errors import GuardrailError
from guardrail.files import read_text
from guardrail.gates import Undecided
from guardrail.languages.rust.build._manifests import Table, as_table, dependency_tables, table_at
from guardrail.languages.rust.project._config import cargo_home, config_in

MANIFEST = "Cargo.toml"
# Other hidden files may hold secrets, which code could copy into a diagnostic.
_WANTED_HIDDEN = (".sqlx",)
_SOURCE_KEYS = (
    "replace-with",
    "registry",
    "directory",
    "local-registry",
    "git",
    "branch",
    "tag",
    "rev",
)


@dataclass(frozen=True)
class SourceTree:
    folder: Path
    """The package or workspace that the user named."""
    state: Path
    """Guardrail's own folder, which may lie inside the project."""

    @cached_property
    def root(self) -> Path:
        return _workspace_root(self.folder)

    @cached_property
    def files(self) -> dict[Path, os.stat_result]:
        """Those of the workspace, and of each package that it depends on by path."""
        files: dict[Path, os.stat_result] = {}
        tops = [self.root]
        for top in tops:
            found = dict(_files_under(top, self.state))
            files |= found
            for manifest in (file for file in found if file.name == MANIFEST):
                for other in _path_dependencies(manifest):
                    if not any(map(other.is_relative_to, tops)) and (other / MANIFEST).is_file():
                        tops.append(_workspace_root(other))
        return files

    @cached_property
    def manifests(self) -> dict[Path, Table]:
        """By folder. One that cannot be read is left for cargo to report, if it matters."""
        manifests = {}
        for file in (file for file in self.files if file.name == MANIFEST):
            with suppress(Undecided):
                manifests[file.parent] = read_manifest(file)
        return manifests

    @cached_property
    def members(self) -> dict[Path, str]:
        """The name of each package of the workspace, by its folder."""
        workspace = table_at(self.manifests.get(self.root, {}), "workspace")
        folders = [self.root, self.folder]
        for pattern in workspace.get("members", ()):
            with suppress(ValueError, TypeError, IndexError, NotImplementedError):
                folders += sorted(self.root.glob(pattern))
        excluded = [self.root / str(path) for path in workspace.get("exclude", ())]
        names = {f: table_at(self.manifests.get(f, {}), "package").get("name") for f in folders}
        return {f: name for f, name in names.items() if isinstance(name, str) and f not in excluded}

    @cached_property
    def lockfile(self) -> str:
        return text_at(self.root / "Cargo.lock") if self.root / "Cargo.lock" in self.files else ""

    @cached_property
    def config(self) -> Table:
        """Where its crates come from, and its `--cfg` flags. The rest can name programs to run."""
        config: Table = {"source": {}, "registries": {}}
        for file in _cargo_configs(self.folder):
            given = read_manifest(file)
            for name in table_at(given, "registries"):
                if index := table_at(given, "registries", name).get("index"):
                    config["registries"][name] = {"index": index}
            if file.parent != cargo_home():
                config["source"] |= _sources(given, file.parent.parent)
            if flags := re.findall(r"--cfg[ ='\",]+(\w+)(?![\w=])", str(given.get("build"))):
                config["build"] = {"rustflags": [f"--cfg={flag}" for flag in flags]}
        return config

    @property
    def conditions(self) -> frozenset[str]:
        """What its configuration adds to `cfg`."""
        flags = table_at(self.config, "build").get("rustflags", ())
        return frozenset(flag.removeprefix("--cfg=") for flag in flags)

    def owner_of(self, file: Path) -> Path | None:
        packages = (f for f in file.parents if "package" in self.manifests.get(f, ()))
        return next(packages, None)

    def used_by(self, folder: Path) -> set[str]:
        return {name for name, _ in dependency_entries(self.manifests[folder])}

    def crate_root(self, package: Path) -> Path | None:
        """The file of its library, or else of its first program."""
        manifest = self.manifests[package]
        programs = [each.get("path") for each in manifest.get("bin", ()) if isinstance(each, dict)]
        paths = (table_at(manifest, "lib").get("path"), "src/lib.rs", "src/main.rs", *programs)
        return next((package / p for p in paths if p and package / p in self.files), None)

    def library_name(self, package: Path) -> str:
        manifest = self.manifests[package]
        name = table_at(manifest, "lib").get("name") or table_at(manifest, "package").get("name")
        return str(name).replace("-", "_")


def dependency_entries(manifest: Table) -> Iterator[tuple[str, Table]]:
    """Each package that the manifest asks for or patches, by its name."""
    patches = (table_at(manifest, "patch", name) for name in table_at(manifest, "patch"))
    for table in (*dependency_tables(manifest), *patches, table_at(manifest, "replace")):
        for key, entry in table.items():
            yield str(as_table(entry).get("package", key)), as_table(entry)


def text_at(file: Path) -> str:
    try:
        return read_text(file)
    except GuardrailError as error:
        raise Undecided(str(error)) from None


def read_manifest(file: Path) -> Table:
    try:
        return tomllib.loads(text_at(file))
    except tomllib.TOMLDecodeError as error:
        raise Undecided(f"{file} is not valid TOML: {error}") from None


def _workspace_root(package: Path) -> Path:
    own = read_manifest(package / MANIFEST)
    if isinstance(named := table_at(own, "package").get("workspace"), str):
        return (package / named).resolve()
    for folder in (package, *package.parents):
        with suppress(Undecided):
            manifest = read_manifest(folder / MANIFEST) if (folder / MANIFEST).is_file() else {}
            excluded = table_at(manifest, "workspace").get("exclude", ())
            is_excluded = any(package.is_relative_to(folder / str(path)) for path in excluded)
            if "workspace" in manifest and not is_excluded:
                return folder
    return package


def _path_dependencies(file: Path) -> Iterator[Path]:
    with suppress(Undecided):
        paths = (entry.get("path") for _, entry in dependency_entries(read_manifest(file)))
        yield from ((file.parent / path).resolve() for path in paths if isinstance(path, str))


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


def _sources(config: Table, base: Path) -> Table:
    return {
        name: {
            key: str(base / value) if key in ("directory", "local-registry") else value
            for key, value in table_at(config, "source", name).items()
            if key in _SOURCE_KEYS and isinstance(value, str)
        }
        for name in table_at(config, "source")
    }


def _cargo_configs(project: Path) -> list[Path]:
    """The settings that apply in a folder, the weakest first."""
    users_home = Path(os.path.expanduser("~"))  # noqa: PTH111
    above = (each for each in (*reversed(project.parents), project) if each != users_home)
    folders = dict.fromkeys([cargo_home(), *(folder / ".cargo" for folder in above)])
    return list(filter(None, map(config_in, folders)))
