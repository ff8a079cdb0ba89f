"""Confines a program with bubblewrap, where bubblewrap works."""

import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path

from guardrail.gates._outcome import Undecided
from guardrail.gates._process import Budget, Finished, run

# The linker, the C compiler and their libraries. Not all of /usr: images keep applications there.
_SYSTEM = (
    "/bin /lib /lib64 /usr/bin /usr/lib /usr/lib64 /usr/libexec /usr/include /usr/share "
    "/usr/local/bin /usr/local/lib /usr/local/include /etc/alternatives /etc/ld.so.cache /nix/store"
)
_ISOLATION = ("--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--hostname", "sandbox")
_FILE_BLOCKS = 4_000_000
_THREADS = 4096
# Without these, no program starts on Windows and no linker is found on macOS.
_PLATFORM_VARIABLES = ("SYSTEMROOT", "PROGRAMDATA", "PROGRAMFILES(X86)", "DEVELOPER_DIR", "SDKROOT")


@dataclass(frozen=True, slots=True)
class View:
    """What a confined program sees beside the system's programs and libraries."""

    scratch: Path
    """Its home and its temporary folder."""
    readable: Sequence[Path] = ()
    writable: Sequence[Path] = ()
    programs: Sequence[Path] = ()
    """Folders to put on its PATH."""
    cwd: Path | None = None
    replaced: Mapping[Path, Path] = field(default_factory=dict)
    """At each of these paths it reads another folder. Only bubblewrap can do that."""


@dataclass(frozen=True, slots=True)
class Sandbox:
    bubblewrap: str | None
    problem: str = ""
    """Why there is none. Limits and the cleared environment still apply then."""

    @property
    def description(self) -> str:
        return "bubblewrap" if self.bubblewrap else f"none: {self.problem}"

    def refusal(self, risk: str) -> Undecided:
        return Undecided(
            f"{risk}, and there is no sandbox ({self.problem}); "
            "set `trust_unsandboxed` to go ahead without one",
            "unavailable",
        )

    def run(
        self,
        argv: Sequence[str | Path],
        view: View,
        budget: Budget,
        *,
        env: Mapping[str, str] | None = None,
        stdin: str = "",
        doing: str = "",
    ) -> Finished:
        command = [*self._limits(budget), *argv]
        if self.bubblewrap:
            command = [*_confinement(self.bubblewrap, view), *command]
        cleared = {**self._environment(view), **(env or {})}
        return run(command, budget, env=cleared, cwd=view.cwd, stdin=stdin, doing=doing)

    def _limits(self, budget: Budget) -> list[str | Path]:
        """A shell sets them, because code between fork and exec is not safe beside threads."""
        if sys.platform == "win32":
            return []
        limits = f"ulimit -c 0; ulimit -f {_FILE_BLOCKS}; ulimit -d {budget.memory_mb << 10}"
        if self.bubblewrap:
            limits += f"; ulimit -u {_THREADS} || ulimit -p {_THREADS}"
        return ["/bin/sh", "-c", f'{{ {limits}; }} 2>/dev/null; exec "$@"', "sh"]

    def _environment(self, view: View) -> dict[str, str]:
        system = "/usr/local/bin:/usr/bin:/bin" if self.bubblewrap else os.environ.get("PATH", "")
        return {
            **{name: os.environ[name] for name in _PLATFORM_VARIABLES if name in os.environ},
            **dict.fromkeys(("HOME", "TMPDIR", "TEMP"), str(view.scratch)),
            "PATH": os.pathsep.join([*map(str, view.programs), system]),
        }


def find_sandbox() -> Sandbox:
    if sys.platform != "linux":
        return Sandbox(None, "bubblewrap needs Linux")
    program = shutil.which("bwrap")
    return _tried(program) if program else Sandbox(None, "bubblewrap is not installed")


@lru_cache(maxsize=8)
def _tried(program: str) -> Sandbox:
    """Containers and security modules often forbid what bubblewrap needs, so only a run tells."""
    command = [*_confinement(program, None), "/bin/sh", "-c", "echo confined"]
    try:
        trial = run(command, Budget(20), env={})
    except Undecided as error:
        return Sandbox(None, str(error))
    if trial.stdout.strip() == "confined":
        return Sandbox(program)
    cause = trial.stderr.strip().partition("\n")[0] or f"exit code {trial.code}"
    return Sandbox(None, f"bubblewrap does not start here ({cause})")


def _confinement(program: str, view: View | None) -> list[str | Path]:
    words: list[str | Path] = [program, *_ISOLATION, *_system_mounts()]
    words += ["--proc", "/proc", "--dev", "/dev", "--remount-ro", "/dev"]
    if view is not None:
        words += ["--bind", view.scratch, "/tmp"]
        for path, folder in view.replaced.items():
            words += ["--ro-bind", folder, path]
        for path in view.readable:
            words += ["--ro-bind-try", path, path]
        for path in (view.scratch, *view.writable):
            words += ["--bind", path, path]
        words += ["--chdir", view.cwd or "/"]
    return [*words, "--remount-ro", "/", "--"]


@cache
def _system_mounts() -> tuple[str, ...]:
    words: list[str] = []
    for path in map(Path, _SYSTEM.split()):
        if path.is_symlink() and path.is_dir():
            words += ["--symlink", str(path.readlink()), str(path)]
        elif path.exists():
            words += ["--ro-bind", str(path), str(path)]
    return tuple(words)
