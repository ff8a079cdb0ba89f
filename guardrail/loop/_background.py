"""Judges replies that have already been released, for `monitor="background"`."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache

from guardrail import _limits
from guardrail._report import Report

# Builds are bound by the cores, and look-ups by the network.
_WORKERS = 4


class _Backlog:
    def __init__(self) -> None:
        self._process = os.getpid()
        self._places = threading.Semaphore(_limits.BACKGROUND_REPLIES)
        self._workers = ThreadPoolExecutor(_WORKERS, "guardrail-background")
        # `atexit` would be too late: by then no pool takes work, and a look-up needs one.
        threading._register_atexit(self._finish)  # type: ignore[attr-defined]

    def add(self, judge: Callable[[], Report]) -> Future[Report] | None:
        if not self._places.acquire(blocking=False):
            return None
        judged = self._workers.submit(judge)
        judged.add_done_callback(lambda _: self._places.release())
        return judged

    def _finish(self) -> None:
        if self._process == os.getpid():
            self._workers.shutdown()


def later(judge: Callable[[], Report]) -> Future[Report] | None:
    """None if the backlog is full, or the program is ending."""
    try:
        return _backlog(os.getpid()).add(judge)
    except RuntimeError:
        return None


@cache
def _backlog(process: int) -> _Backlog:
    """One for each process: what was waiting at a fork stays the parent's to judge."""
    return _Backlog()
