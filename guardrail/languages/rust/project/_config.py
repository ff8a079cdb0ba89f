"""Cargo's configuration: the user's, and the harmless part of a project's.

A project's `.cargo/config.toml` can name programs to run, so cargo is never started where it
would read one. What says where crates come from is picked out here, and handed to it.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from guardrail._errors import GuardrailError
from guardrail.files import Table, list_at, read_toml, table_at, text_at
from guardrail.languages.rust.project._manifest import PUBLIC_REGISTRY

_FOLDER_KEYS = ("directory", "local-registry")
_SOURCE_KEYS = ("replace-with", "registry", "git", "branch", "tag", "rev", *_FOLDER_KEYS)
# Any other provider is a program, or starts one.
_BUILT_IN_PROVIDERS = ("cargo:token", "cargo:wincred", "cargo:macos-keychain", "cargo:libsecret")
# rustflags = ["--cfg", "tokio_unstable"]
_CFG_FLAG = re.compile(r"--cfg[ ='\",]+(\w+)(?![\w=])")
# No flag that names a program or a file, or that makes an error of a warning.
_HARMLESS_FLAG = re.compile(
    r"(?:--cfg|--check-cfg)[=\0][^\0@][^\0]*|(?:-[AW]\0?|--(?:allow|warn)[=\0])[\w:-]+"
    r"|-C\0?(?:target-cpu|target-feature|force-frame-pointers|debuginfo|split-debuginfo|opt-level"
    r"|debug-assertions|overflow-checks|codegen-units|symbol-mangling-version)=[\w.,+-]+"
)
_FLAG = re.compile(r"(?:(?:-[A-Z]|--cfg|--check-cfg|--allow|--warn)\0)?[^\0]+")
_PROFILE_KEYS = frozenset(
    {"opt-level", "debug", "split-debuginfo", "strip", "debug-assertions", "overflow-checks"}
    | {"lto", "panic", "codegen-units"}
)
_TRIPLE = re.compile(r"\w[\w.-]*(?<!\.json)")


class Replacement(NamedTuple):
    """What stands in for crates.io. The address is empty if nothing does."""

    kind: Literal["sparse", "git", "folder"] = "sparse"
    address: str = ""


@dataclass(frozen=True)
class CargoConfig:
    users: Table = field(default_factory=dict, repr=False)
    """Cargo reads these by itself."""
    projects: Table = field(default_factory=dict, repr=False)
    fault: str = ""
    """Why one of the project's files cannot be read. It may name a mirror, so nothing is asked."""

    @property
    def index(self) -> Replacement:
        """Where names are looked up. A project's vendor folder holds too few to be of use."""
        return _replacement(_merged(self.users, self.for_lookups))

    @property
    def for_lookups(self) -> Table:
        is_vendored = _replacement(_merged(self.users, self.projects)).kind == "folder"
        return {} if is_vendored else self.for_fetching

    @property
    def for_fetching(self) -> Table:
        """Each registry keeps its name, by which cargo finds its token."""
        return {key: table for key, table in self.projects.items() if key != "build"}

    @property
    def for_building(self) -> Table:
        """What a sandbox may see, which is no token."""
        registries = table_at(_merged(self.users, self.projects), "registries").items()
        indexes = {name: {"index": each["index"]} for name, each in registries if "index" in each}
        flags = [f"--cfg={condition}" for condition in sorted(self.conditions)]
        return {"registries": indexes, "build": {"rustflags": flags}}

    @property
    def profile(self) -> Table:
        """What the configuration says of the `dev` profile."""
        return table_at(self._build, "profile")

    @property
    def target(self) -> str | None:
        target = os.environ.get("CARGO_BUILD_TARGET") or self._build.get("target", "")
        return target if _TRIPLE.fullmatch(target) and target != "host-tuple" else None

    def rustflags(self, applies: Callable[[str], bool]) -> tuple[str, ...]:
        """The harmless ones, from the first place that has any. `applies` picks the targets."""
        if (encoded := os.environ.get("CARGO_ENCODED_RUSTFLAGS")) is not None:
            flags = encoded.split("\x1f")
        elif (spaced := os.environ.get("RUSTFLAGS")) is not None:
            flags = spaced.split()
        else:
            by_target = table_at(self._build, "target-rustflags")
            keys = sorted(filter(applies, by_target), key=lambda key: (key[:4] == "cfg(", key))
            flags = [flag for key in keys for flag in by_target[key]] or [
                *list_at(self._build, "rustflags"),
                *os.environ.get("CARGO_BUILD_RUSTFLAGS", "").split(),
            ]
        kept = filter(_HARMLESS_FLAG.fullmatch, _FLAG.findall("\0".join(flags)))
        return tuple(word for flag in kept for word in flag.split("\0"))

    def build_folder(self, workspace: Path) -> str:
        """Where the user's cargo keeps what it compiles. It may be a template."""
        places = (
            os.environ.get("CARGO_BUILD_BUILD_DIR"),
            self._build.get("build-dir"),
            os.environ.get("CARGO_TARGET_DIR"),
            os.environ.get("CARGO_BUILD_TARGET_DIR"),
            self._build.get("target-dir"),
        )
        return _anchored(next(filter(None, places), "target"), workspace)

    @property
    def _build(self) -> Table:
        return table_at(_merged(self.users, self.projects), "build")

    @property
    def conditions(self) -> frozenset[str]:
        """What `rustflags` adds to `cfg`."""
        return frozenset(list_at(_merged(self.users, self.projects), "build", "cfg"))


def cargo_home() -> Path:
    return Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo").absolute()


def config_in(folder: Path) -> Path | None:
    """Where there are both, cargo reads only the file without an extension."""
    return next(filter(os.path.isfile, (folder / "config", folder / "config.toml")), None)


def read_config(project: Path | None = None) -> CargoConfig:
    """What cargo would obey if it were started in that folder."""
    users: Table = {}
    # Cargo will read the user's own, and has the better message if it is broken.
    with suppress(GuardrailError):
        users = _read([cargo_home()])
    above = [*reversed(project.absolute().parents), project.absolute()] if project else []
    homes = (cargo_home(), Path(os.path.expanduser("~/.cargo")))  # noqa: PTH111
    folders = [each / ".cargo" for each in above if each / ".cargo" not in homes]
    try:
        return CargoConfig(users, _read(folders))
    except GuardrailError as error:
        return CargoConfig(users, fault=str(error))


def _read(folders: Sequence[Path]) -> Table:
    config: Table = {}
    for file in filter(None, map(config_in, folders)):
        for included, tables in _with_includes(file, set()):
            config = _merged(config, _harmless(tables, included.parent.parent))
    return config


def _with_includes(file: Path, seen: set[str]) -> Iterator[tuple[Path, Table]]:
    """The weakest first: `include = ["mirror.toml", { path = "mine.toml", optional = true }]`."""
    if not os.path.isfile(file):  # noqa: PTH113  (It takes any name.)
        raise GuardrailError(f"cargo's configuration includes {file}, which is not a file")
    if (identity := os.path.realpath(file)) in seen:
        raise GuardrailError(f"cargo's configuration includes {file} twice")
    seen.add(identity)
    tables = read_toml(file)
    for item in list_at(tables, "include"):
        include = item if isinstance(item, dict) else {"path": item}
        other = file.parent / str(include.get("path"))
        if not include.get("optional") or os.path.exists(other):  # noqa: PTH110
            yield from _with_includes(other, seen)
    yield file, tables


def _harmless(tables: Table, base: Path) -> Table:
    config: Table = {"source": {}, "registries": {}, "registry": {}, "build": {}}
    for name in table_at(tables, "source"):
        config["source"][name] = {
            key: str(base / value) if key in _FOLDER_KEYS else value
            for key, value in table_at(tables, "source", name).items()
            if key in _SOURCE_KEYS and isinstance(value, str)
        }
    for name in table_at(tables, "registries"):
        given = table_at(tables, "registries", name)
        kept = {key: given[key] for key in ("index", "token") if isinstance(given.get(key), str)}
        for provider in _BUILT_IN_PROVIDERS:
            if given.get("credential-provider") in (provider, [provider]):
                kept["credential-provider"] = given["credential-provider"]
        config["registries"][name] = kept
    providers = list_at(tables, "registry", "global-credential-providers")
    if built_in := [each for each in providers if each in _BUILT_IN_PROVIDERS]:
        config["registry"]["global-credential-providers"] = built_in
    if conditions := _CFG_FLAG.findall(str(table_at(tables, "build").get("rustflags"))):
        config["build"]["cfg"] = conditions
    config["build"] |= _how_it_builds(tables, base)
    return {key: table for key, table in config.items() if table}


def _how_it_builds(tables: Table, base: Path) -> Table:
    """What our build must share with the user's. Cargo never sees it in this form."""
    build = table_at(tables, "build")
    settings = {
        "target": text_at(build, "target"),
        "rustflags": _rustflags_in(build),
        "target-rustflags": {
            key: flags
            for key in table_at(tables, "target")
            if (flags := _rustflags_in(table_at(tables, "target", key)))
        },
        "profile": _profile(table_at(tables, "profile", "dev")),
    }
    for key in ("target-dir", "build-dir"):
        settings[key] = _anchored(folder, base) if (folder := text_at(build, key)) else None
    return {key: value for key, value in settings.items() if value}


def _rustflags_in(table: Table) -> list[str]:
    return (text_at(table, "rustflags") or "").split() or [*map(str, list_at(table, "rustflags"))]


def _profile(table: Table) -> Table:
    """With its `build-override` and `package` tables."""
    return {
        key: _profile(value) if isinstance(value, dict) else value
        for key, value in table.items()
        if key in _PROFILE_KEYS or isinstance(value, dict)
    }


def _anchored(folder: str, base: Path) -> str:
    return folder if folder.startswith("{") else str(base / folder)


def _merged(weaker: Table, stronger: Table) -> Table:
    """As cargo does it: tables are merged, lists are joined and other values are replaced."""
    merged = weaker | stronger
    for key in weaker.keys() & stronger.keys():
        match weaker[key], stronger[key]:
            case dict() as first, dict() as second:
                merged[key] = _merged(first, second)
            case list() as first, list() as second if key != "credential-provider":
                merged[key] = first + second
    return merged


def _replacement(config: Table) -> Replacement:
    name = PUBLIC_REGISTRY
    # A chain is no longer than the table, so a loop ends too.
    for _ in table_at(config, "source"):
        name = table_at(config, "source", name).get("replace-with", name)
    source = table_at(config, "source", name)
    if folder := next((source[key] for key in _FOLDER_KEYS if key in source), None):
        return Replacement("folder", folder)
    address = (
        source.get("registry")
        or os.environ.get(f"CARGO_REGISTRIES_{name.upper().replace('-', '_')}_INDEX")
        or table_at(config, "registries", name).get("index", "")
    )
    is_git = address and not address.startswith("sparse+")
    return Replacement("git" if is_git else "sparse", address)
