"""Runs a program within limits on time, memory, processes and output, and leaves nothing behind."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Literal, Self

from guardrail.gates._outcome import Interrupted, Undecided

Limit = Literal["time", "memory", "processes", "output"]

OUTPUT_BYTES = 32_000_000
PROCESSES = 256
TICK_SECONDS = 0.05
_QUIET_SECONDS = 3.0
# A census reads every process of the machine, and most warm checks are over before the first.
_CENSUS_SECONDS = 0.15
_STATUS_LINE = re.compile(r"^ *(?:Compiling|Checking|Downloaded) (\S+(?: \S+)?)", re.MULTILINE)
# Nothing can be planted above the root, where toolchains look for their configuration.
_ROOT = Path(Path.home().anchor or "/")


@dataclass(slots=True)
class Budget:
    """What one run of the gates may spend."""

    seconds: float
    memory_mb: int = 4096
    cancel: threading.Event | None = None
    progress: Callable[[str], None] | None = None
    started: float = field(default_factory=time.monotonic)
    is_overdue: Callable[[bytearray], bool] | None = None
    """Given what a program has printed so far, whether its time is up early."""

    @property
    def left(self) -> float:
        return self.started + self.seconds - time.monotonic()

    def within(self, seconds: float) -> Self:
        return replace(self, seconds=min(seconds, self.left), started=time.monotonic())

    @contextmanager
    def paused(self) -> Iterator[None]:
        since = time.monotonic()
        yield
        self.started += time.monotonic() - since

    def stop_if_cancelled(self) -> None:
        if self.cancel is not None and self.cancel.is_set():
            raise Interrupted("the check was cancelled")

    def exceeded(self, limit: Limit, doing: str) -> Interrupted:
        bound = {
            "time": f"{self.seconds:g} s (`gate_timeout`); finished build work is kept",
            "memory": f"{self.memory_mb} MB of memory (`gate_memory_mb`)",
            "processes": f"{PROCESSES} processes",
            "output": f"{OUTPUT_BYTES // 1_000_000} MB of output",
        }[limit]
        return Interrupted(f"{doing} passed the limit of {bound}")


@dataclass(frozen=True, slots=True)
class Finished:
    code: int
    stdout: str
    stderr: str
    limit: Limit | None = None
    """The limit at which the program was stopped."""


class _Reader(threading.Thread):
    def __init__(self, pipe: IO[bytes] | None) -> None:
        super().__init__(daemon=True)
        assert pipe is not None
        self._pipe = pipe
        self.data = bytearray()
        self.start()

    def run(self) -> None:
        with self._pipe:
            while chunk := self._pipe.read(65536):
                if len(self.data) <= OUTPUT_BYTES:
                    self.data += chunk


def run(
    argv: Sequence[str | Path],
    budget: Budget,
    *,
    env: Mapping[str, str],
    cwd: Path | None = None,
    stdin: str = "",
    doing: str = "",
) -> Finished:
    """`doing` is what `progress` is told while the program takes long."""
    budget.stop_if_cancelled()
    if budget.left <= 0:
        return Finished(-1, "", "", "time")
    process = _start(argv, env, cwd or _ROOT, stdin)
    out, err = _Reader(process.stdout), _Reader(process.stderr)
    try:
        limit = _watch(process, (out, err), budget, doing)
    finally:
        _kill_group(process)
        process.wait()
        # The pipes close when the last process that holds them has died.
        out.join(1)
        err.join(1)
    stdout, stderr = (reader.data.decode(errors="replace") for reader in (out, err))
    return Finished(process.returncode, stdout, stderr, limit)


def _start(
    argv: Sequence[str | Path], env: Mapping[str, str], cwd: Path, stdin: str
) -> subprocess.Popen[bytes]:
    with ExitStack() as stack:
        source: int | IO[bytes] = subprocess.DEVNULL
        if stdin:
            source = file = stack.enter_context(tempfile.TemporaryFile())
            file.write(stdin.encode(errors="replace"))
            file.seek(0)
        try:
            return subprocess.Popen(
                argv,
                bufsize=0,
                stdin=source,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=cwd,
                env=env,
                start_new_session=True,
            )
        except OSError as error:
            problem = f"{Path(argv[0]).name} could not be started: {error.strerror}"
            raise Undecided(problem, "unavailable") from error


def _watch(
    process: subprocess.Popen[bytes],
    readers: tuple[_Reader, _Reader],
    budget: Budget,
    doing: str,
) -> Limit | None:
    out, err = readers
    next_word, said = time.monotonic() + _QUIET_SECONDS, ""
    next_census = time.monotonic() + _CENSUS_SECONDS
    while True:
        out.join(TICK_SECONDS)
        with suppress(subprocess.TimeoutExpired):
            process.wait(0 if out.is_alive() else TICK_SECONDS)
        if max(len(out.data), len(err.data)) > OUTPUT_BYTES:
            return "output"
        if process.returncode is not None:
            return None
        budget.stop_if_cancelled()
        if budget.left <= 0 or (budget.is_overdue and budget.is_overdue(out.data)):
            return "time"
        if time.monotonic() > next_census:
            if limit := _overuse(process.pid, budget):
                return limit
            next_census = time.monotonic() + _CENSUS_SECONDS
        if doing and budget.progress and time.monotonic() > next_word:
            if said != (said := f"{doing}{_status(err.data)}"):
                budget.progress(said)
            next_word = time.monotonic() + _QUIET_SECONDS


def _status(stderr: bytearray) -> str:
    """What a build tool is at, from a line such as `   Compiling serde v1.0.200`."""
    lines = _STATUS_LINE.findall(stderr[-2000:].decode(errors="replace"))
    return f": {lines[-1]}" if lines and lines[-1].isprintable() else ""


def _overuse(leader: int, budget: Budget) -> Limit | None:
    """Resource limits hold for one process each, and not at all for root's process count."""
    import psutil

    family, used = [], 0
    with suppress(psutil.Error):
        family = [parent := psutil.Process(leader), *parent.children(recursive=True)]
    if len(family) > PROCESSES:
        return "processes"
    for process in family:
        with suppress(psutil.Error):
            used += process.memory_info().rss
    return "memory" if used > budget.memory_mb << 20 else None


def _kill_group(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        if process.poll() is None:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
