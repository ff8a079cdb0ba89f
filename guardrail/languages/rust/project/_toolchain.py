"""Finds the Rust toolchain. Its programs are then called directly, not through rustup."""

import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from guardrail._errors import GuardrailError
from guardrail.files import read_toml
from guardrail.gates import Undecided
from guardrail.gates._process import Budget, run

INSTALL_RUST = "install Rust from https://rustup.rs"


@dataclass(frozen=True, slots=True)
class Toolchain:
    cargo: Path
    rustc: Path
    sysroot: Path
    version: str
    host: str
    cfg: frozenset[str]
    """The conditions that hold for the host, such as `unix` and `target_os="linux"`."""

    @property
    def files(self) -> list[Path]:
        """What a sandbox must show. A distribution's toolchain is among the system's files."""
        roots = [] if self.sysroot in (Path("/usr"), Path("/usr/local")) else [self.sysroot]
        return roots if self.cargo.is_relative_to(self.sysroot) else [*roots, self.cargo]

    def cfg_for(self, target: str | None, flags: tuple[str, ...]) -> frozenset[str]:
        arguments = (*flags, f"--target={target}") if target else flags
        return _conditions(self, arguments) if arguments else self.cfg


@lru_cache(maxsize=16)
def _conditions(toolchain: Toolchain, arguments: tuple[str, ...]) -> frozenset[str]:
    facts = run([toolchain.rustc, "--print=cfg", *arguments], Budget(30), env=os.environ)
    if facts.code != 0:
        cause = facts.stderr.strip().partition("\n")[0]
        raise Undecided(f"rustc refuses `{' '.join(arguments)}` ({cause})")
    return frozenset(facts.stdout.splitlines())


def find_toolchain(project: Path | None = None) -> Toolchain:
    """The one that the project pins, if it is installed, or else the user's default."""
    cargo, rustc = shutil.which("cargo"), shutil.which("rustc")
    if not cargo or not rustc:
        missing = "rustc" if cargo else "cargo"
        raise Undecided(f"{missing} is not installed: {INSTALL_RUST}", "unavailable")
    chosen = os.environ.get("RUSTUP_TOOLCHAIN")
    if not chosen and project and (pinned := _pinned_channel(project)):
        with suppress(Undecided):
            return _current(cargo, rustc, pinned)
    return _current(cargo, rustc, chosen)


def host_conditions() -> frozenset[str]:
    with suppress(Undecided):
        return find_toolchain().cfg
    return frozenset()


def _current(cargo: str, rustc: str, channel: str | None) -> Toolchain:
    """An update while we run must not leave cached results under the old version."""
    toolchain, stamp = _ask(cargo, rustc, channel)
    if _stamp(toolchain.rustc) != stamp:
        _ask.cache_clear()
        toolchain, _ = _ask(cargo, rustc, channel)
    return toolchain


@lru_cache(maxsize=16)
def _ask(cargo: str, rustc: str, channel: str | None) -> tuple[Toolchain, float]:
    env = {**os.environ, "RUSTUP_AUTO_INSTALL": "0"}
    if channel:
        env["RUSTUP_TOOLCHAIN"] = channel
    facts = run([rustc, "--print=sysroot", "--print=cfg"], Budget(30), env=env)
    if facts.code != 0 or not facts.stdout.strip():
        cause = facts.stderr.strip().partition("\n")[0]
        raise Undecided(f"rustc does not run ({cause}): {INSTALL_RUST}", "unavailable")
    sysroot, *cfg = facts.stdout.splitlines()
    tools = str(Path(sysroot, "bin"))
    real_cargo = Path(shutil.which("cargo", path=tools) or cargo).resolve()
    real_rustc = Path(shutil.which("rustc", path=tools) or rustc).resolve()
    about = run([real_rustc, "-vV"], Budget(30), env=env).stdout
    host = re.search("^host: (.+)", about, re.M)
    if host is None:
        raise Undecided(f"rustc does not say its version: {INSTALL_RUST}", "unavailable")
    version = about.splitlines()[0]
    root = Path(sysroot).resolve()
    toolchain = Toolchain(real_cargo, real_rustc, root, version, host[1].strip(), frozenset(cfg))
    return toolchain, _stamp(real_rustc)


def _stamp(program: Path) -> float:
    return program.stat().st_ctime if program.exists() else 0.0


def _pinned_channel(project: Path) -> str | None:
    """Only a name is taken: the file could also give a path, and so a program to run."""
    for folder in (project, *project.parents):
        if (file := folder / "rust-toolchain.toml").is_file():
            with suppress(GuardrailError, KeyError, TypeError):
                channel = read_toml(file)["toolchain"]["channel"]
                return channel if re.fullmatch(r"\w[\w.-]*", channel) else None
    return None
