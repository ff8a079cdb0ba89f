"""Starts the user's own cargo, with their mirrors and proxies, for work that builds nothing."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import tomli_w

from guardrail.files import Table, printable
from guardrail.gates import Budget, Finished, Undecided, run
from guardrail.inventory import without_secrets
from guardrail.languages.rust.project._config import cargo_home, config_in
from guardrail.languages.rust.project._toolchain import INSTALL_RUST, Toolchain


def launch_cargo(
    arguments: Sequence[str | Path],
    manifest: Path,
    budget: Budget,
    *,
    config: Table | None = None,
    home: Path | None = None,
    toolchain: Toolchain | None = None,
    doing: str = "",
) -> Finished:
    """Runs at the root of the disk, where cargo and rustup find no project's files to obey.

    `config` outranks the user's own. `home` is an empty folder to use as cargo's, which borrows
    the user's configuration and tokens. Raises `Undecided` if cargo cannot be started.
    """
    if not (cargo := toolchain.cargo if toolchain else shutil.which("cargo")):
        raise Undecided(f"cargo is not installed: {INSTALL_RUST}", "unavailable")
    command = [Path(cargo).absolute(), *arguments, f"--manifest-path={manifest}", "--color=never"]
    if home:
        command += _borrowing_from_the_user(home)
    # A file, since a token on a command line is there for every user to read.
    with TemporaryDirectory(prefix="guardrail-cargo-") as private:
        file = Path(private, "config.toml")
        file.write_text(tomli_w.dumps(config or {}), encoding="utf-8")
        env = _environment(home, toolchain)
        return run([*command, f"--config={file}"], budget, env=env, doing=doing)


def complaint_in(stderr: str) -> str:
    """Cargo's error, without the progress before it or any secret in an address."""
    return without_secrets(stderr[max(stderr.find("error:"), 0) :]).strip()[:2000]


def root_cause(stderr: str) -> str:
    """One line, fit to print. The body of a server's answer is left out."""
    chain = complaint_in(stderr.partition("  body:")[0][-2000:])
    cause = re.split(r"Caused by:|^error:", chain, flags=re.MULTILINE)[-1]
    return printable(cause.strip().partition("\n")[0][:200]) or "no message"


def _borrowing_from_the_user(home: Path) -> list[str]:
    """Cargo reads the user's tokens through a link; Guardrail never opens that file."""
    home.mkdir(exist_ok=True)
    for name in ("credentials", "credentials.toml"):
        # Windows allows links only to some users.
        with suppress(OSError):
            (home / name).symlink_to(cargo_home() / name)
    return [f"--config={file}"] if (file := config_in(cargo_home())) else []


def _environment(home: Path | None, toolchain: Toolchain | None) -> Mapping[str, str]:
    return {
        **os.environ,
        **({"RUSTC": str(toolchain.rustc)} if toolchain else {}),
        "CARGO_HOME": str(home or cargo_home()),
        "CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS": "fallback",
        "CARGO_CACHE_RUSTC_INFO": "0",
        "CARGO_TERM_QUIET": "false",
    }
