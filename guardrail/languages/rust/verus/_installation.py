"""Finds the installed Verus, and all that a sandbox must show of it.

`verus` on PATH is a launcher, or a link or a script that leads to one, and it may go through
rustup. So it is started once with nothing to read, and the verifier that it ends in is asked for
its command, its variables and its libraries.
"""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache
from pathlib import Path

from guardrail.gates import Budget, Undecided, View, run

INSTALL_VERUS = "unpack a release from https://github.com/verus-lang/verus and put it on PATH"
_VERIFIER = "rust_verify"
_VARIABLES = re.compile(r"VERUS_\w+|VSTD_KIND|RUSTUP_HOME|LD_LIBRARY_PATH")
_SECONDS_TO_START = 20
# vstd is published weekly, so the nearest release is no more than this much later.
_HALF_A_WEEK = timedelta(days=3)


@dataclass(frozen=True, slots=True)
class Installation:
    command: tuple[str, ...]
    folder: Path
    """Where the verifier lies, with its own vstd and `cargo-verus`."""
    variables: Mapping[str, str]
    files: tuple[Path, ...]
    programs: tuple[Path, ...]
    version: str

    def view(self, scratch: Path) -> View:
        return View(scratch, self.files, programs=self.programs)

    @property
    def vstd_requirement(self) -> str | None:
        """Both are named by date: Verus 0.2026.07.24 goes with vstd 0.0.0-2026-07-27-0206."""
        with suppress(ValueError):
            year, month, day = map(int, self.version.split(".")[1:4])
            return f"<0.0.0-{date(year, month, day) + _HALF_A_WEEK + timedelta(days=1)}"
        return None


def find_verus() -> Installation:
    if (found := shutil.which("verus")) is None:
        raise Undecided(f"Verus is not installed: {INSTALL_VERUS}", "unavailable")
    launcher = Path(found).resolve()
    settings = tuple(_variables(os.environ).items())
    return _installation(launcher, (launcher.stat().st_ctime, os.environ.get("PATH"), settings))


@lru_cache(maxsize=4)
def _installation(launcher: Path, _stamp: object) -> Installation:
    helpers = [Path(found) for name in ("rustup", "z3") if (found := shutil.which(name))]
    if sys.platform == "linux" and (verifier := _verifier_behind(launcher)):
        command, variables, files = verifier
        folder = next(Path(word) for word in command if Path(word).name == _VERIFIER).parent
        variables["VERUS_USE_RUSTUP"] = "0"
    else:
        command, variables, folder = [str(launcher)], _variables(os.environ), launcher.parent
        files = [Path(variables.setdefault("RUSTUP_HOME", str(Path.home() / ".rustup")))]
    files += [folder, *helpers, *map(Path, command)]
    files += [Path(value) for name, value in variables.items() if name.startswith("VERUS_")]
    shown = [each for each in files if _is_to_show(each)]
    about = run([launcher, "--version"], Budget(_SECONDS_TO_START), env=os.environ)
    version = re.search(r"\d+\.\d+[\w.-]*", about.stdout)
    return Installation(
        tuple(command),
        folder,
        {**variables, "RUSTUP_AUTO_INSTALL": "0"},
        tuple(dict.fromkeys(shown)),
        (folder, *(helper.parent for helper in helpers)),
        version[0] if version else "unknown version",
    )


def _verifier_behind(launcher: Path) -> tuple[list[str], dict[str, str], list[Path]] | None:
    """Its command, its variables and its libraries' folders, read while it waits for input."""
    import psutil

    deadline, nowhere = time.monotonic() + _SECONDS_TO_START, subprocess.DEVNULL
    with (
        suppress(OSError),
        psutil.Popen(
            [launcher, "-"],
            stdin=subprocess.PIPE,
            stdout=nowhere,
            stderr=nowhere,
            env={**os.environ, "RUSTUP_AUTO_INSTALL": "0"},
            start_new_session=True,
        ) as started,
    ):
        try:
            while started.poll() is None and time.monotonic() < deadline:
                with suppress(psutil.Error):
                    for each in (started, *started.children(recursive=True)):
                        if each.name() == _VERIFIER and each.status() == psutil.STATUS_SLEEPING:
                            command = [_plain(word) for word in each.cmdline() if word != "-"]
                            folders = _folders([Path(part.path) for part in each.memory_maps()])
                            return command, _variables(each.environ()), folders
                time.sleep(0.01)
        finally:
            if started.poll() is None:
                os.killpg(started.pid, signal.SIGKILL)
    return None


def _plain(word: str) -> str:
    """The sandbox has no `bin` for `bin/../verus` to go through."""
    return os.path.normpath(word) if word.startswith("/") else word


def _is_to_show(path: Path) -> bool:
    """The system's files are there already, and all of the home folder never is."""
    is_system = any(map(path.is_relative_to, ("/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib")))
    return path.is_absolute() and not is_system and not Path.home().is_relative_to(path)


def _folders(mapped: list[Path]) -> list[Path]:
    """The compiler finds the standard library from its own, in `SYSROOT/lib`."""
    return [
        file.parent.parent if file.name.startswith("librustc_driver") else file.parent
        for file in mapped
        if ".so" in file.suffixes
    ]


def _variables(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if _VARIABLES.fullmatch(name)}
