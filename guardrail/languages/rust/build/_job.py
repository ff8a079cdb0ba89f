"""What every step of one run of the gates works with."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from guardrail._artifacts import Inspection
from guardrail._settings import Settings
from guardrail.files import FileCache
from guardrail.gates import (
    Budget,
    Sandbox,
    Undecided,
    Workspace,
    find_sandbox,
    lease,
    state_folder,
)
from guardrail.inventory import Inventory
from guardrail.languages.rust.project._config import CargoConfig
from guardrail.languages.rust.project._lockfile import Lockfile
from guardrail.languages.rust.project._model import CargoModel
from guardrail.languages.rust.project._project import MANIFEST
from guardrail.languages.rust.project._toolchain import Toolchain, find_toolchain

PACKAGE = "guardrail-reply"
"""What a reply without a project is compiled as."""
DEFAULT_EDITION = "2021"


@dataclass(frozen=True, slots=True)
class Job:
    settings: Settings
    inventory: Inventory
    inspection: Inspection
    cargo: CargoModel
    budget: Budget
    toolchain: Toolchain
    sandbox: Sandbox
    workspace: Workspace
    cache: FileCache

    @property
    def may_run_anything(self) -> bool:
        return bool(self.sandbox.bubblewrap) or self.settings.trust_unsandboxed


@contextmanager
def open_job(
    settings: Settings, inventory: Inventory, inspection: Inspection, budget: Budget
) -> Iterator[Job]:
    cargo, toolchain = CargoModel.of(inspection), find_toolchain(inspection.subject.project)
    cache = FileCache(state_folder(settings) / "cache", "result")
    try:
        with lease(settings, budget) as workspace:
            sandbox = find_sandbox()
            yield Job(
                settings, inventory, inspection, cargo, budget, toolchain, sandbox, workspace, cache
            )
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        raise Undecided(f"the work folder cannot be used ({place}{error.strerror})") from error


@dataclass(frozen=True, slots=True)
class Layout:
    """A package or a workspace as it lies on disk, ready for cargo."""

    root: Path
    """The folder of its top manifest, from which rustc names its files."""
    visible: Path
    """The folder that holds all of its files."""
    contents: str
    """A digest of those files."""
    requirements: str
    """A digest of all that decides its lockfile; empty when it has no dependency."""
    packages: Sequence[str] = ()
    """Cargo's flags for the packages to build, and for their features."""
    targets: Sequence[str] = ()
    """Its flags for the targets to check."""
    model_code_runs: bool = False
    """Whether building it runs a build script or a macro that is under judgement."""
    is_unchanged: bool = False
    """Whether its code is just what the user's project holds on disk."""
    unvetted: Sequence[str] = ()
    """The public packages that a manifest under judgement adds to the lockfile."""
    area: Path | None = None
    """A project's own place for crates and builds, which other code never sees."""
    lockfile: Lockfile = field(default_factory=Lockfile)
    """The project's own, if it has one."""
    vouched: frozenset[str] = frozenset()
    """The packages that the user's project stands for."""
    config: CargoConfig = field(default_factory=CargoConfig)
    """The harmless part of the project's cargo configuration."""
    original: Path | None = None
    """The user's workspace, of which this is a copy."""
    target: str | None = None
    """The platform to check for, if not this machine. Tests still run here."""
    rustflags: Sequence[str] | None = None
    """These take the place of the configuration's."""

    @property
    def manifest(self) -> Path:
        return self.root / MANIFEST
