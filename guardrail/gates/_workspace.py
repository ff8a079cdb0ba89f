"""Warm folders to build in, each held by one check at a time, within a cap on their size."""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from guardrail._settings import Settings
from guardrail.gates import _queue
from guardrail.gates._process import Budget

WORKERS = min(16, max(4, os.cpu_count() or 1))
_FORMAT = "v1"
_COARSEST_CLOCK_SECONDS = 2


def state_folder(settings: Settings) -> Path:
    return settings.home.resolve() / "gates" / _FORMAT


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()


@dataclass(slots=True)
class Workspace:
    folder: Path
    grew: bool = False
    """Whether packages were added or built, so that the size cap is worth a look."""

    def area(self, name: str) -> Path:
        """A folder that stays warm between checks, until the size cap needs its room."""
        path = self.folder / "areas" / name
        path.mkdir(parents=True, exist_ok=True)
        os.utime(path)
        return path

    def emptied(self, name: str) -> Path:
        path = self.folder / name
        remove(path)
        path.mkdir()
        return path


@contextmanager
def lease(settings: Settings, budget: Budget) -> Iterator[Workspace]:
    """A workspace, in the caller's turn. The wait for it is not taken from the budget."""
    state = state_folder(settings)
    with ExitStack() as stack:
        workspace = _first_free(state, stack) if _queue.is_empty(state / "queue") else None
        if workspace is None:
            with budget.paused(), _queue.first_in(state / "queue", budget):
                while (workspace := _first_free(state, stack)) is None:
                    budget.stop_if_cancelled()
                    time.sleep(_queue.POLL_SECONDS)
        yield workspace
    if workspace.grew:
        trim(settings, settings.workspace_cache_mb << 20)


def _first_free(state: Path, stack: ExitStack) -> Workspace | None:
    """The first is the warmest. It is held until `stack` closes."""
    for number in range(WORKERS):
        folder = state / "workspaces" / str(number)
        if stack.enter_context(_queue.held(folder / "lock")):
            return Workspace(folder)
    return None


def trim(settings: Settings, cap_bytes: int) -> int:
    """Removes the least recently used areas of idle workspaces. Returns the bytes freed."""
    workspaces = state_folder(settings) / "workspaces"
    with ExitStack() as stack:
        sizes = {area: _size(area) for area in workspaces.glob("*/areas/*")}
        excess, freed = sum(sizes.values()) - cap_bytes, 0
        if excess <= 0 < cap_bytes:
            return 0
        folders = workspaces.glob("*")
        idle = [each for each in folders if stack.enter_context(_queue.held(each / "lock"))]
        areas = [area for folder in idle for area in folder.glob("areas/*")]
        for area in sorted(areas, key=lambda area: area.stat().st_mtime):
            if freed < excess:
                remove(area)
                freed += sizes.get(area, 0)
        return freed


def clean(settings: Settings) -> int:
    """Removes all cached results and every idle workspace's builds. Returns the bytes freed."""
    cache = state_folder(settings) / "cache"
    cached = _size(cache)
    remove(cache)
    return cached + trim(settings, 0)


def relative_to(root: Path, name: str | Path) -> str:
    return Path(os.path.relpath(root / name, root)).as_posix()


def write_source(path: Path, data: bytes) -> None:
    """A build skips a file that is no newer than the last build, so this one is dated ahead."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    ahead = time.time() + _COARSEST_CLOCK_SECONDS
    os.utime(path, (ahead, ahead))


def remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    if path.is_dir():
        # Confined code can take away our right to enter a folder that it made.
        path.chmod(0o700)
        for parent, folders, _ in os.walk(path):
            for folder in (Path(parent, name) for name in folders):
                if not folder.is_symlink():
                    folder.chmod(0o700)
        shutil.rmtree(path)


def _size(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        with suppress(OSError):
            total += sum(os.lstat(f"{parent}/{name}").st_size for name in names)
    return total
