"""The queue for a workspace: first come, first served, across threads and processes.

Each caller that waits holds the lock of a ticket, a file named after its time of arrival. The
system frees the lock of a caller that dies, so no ticket outlasts its owner.
"""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from guardrail import _limits
from guardrail._errors import Overloaded
from guardrail.gates._process import Budget

POLL_SECONDS = 0.02


@contextmanager
def held(lock_file: Path) -> Iterator[bool]:
    """Takes the lock if it is free, and says whether it was."""
    with ExitStack() as stack:
        with suppress(Timeout):
            stack.enter_context(lock := FileLock(lock_file, blocking=False))
        yield lock.is_locked


def is_empty(queue: Path) -> bool:
    return not any(queue.glob("*"))


@contextmanager
def first_in(queue: Path, budget: Budget) -> Iterator[None]:
    """Waits until all who came earlier have left. Later ones wait until the block ends."""
    ticket = queue / f"{time.time_ns():020}-{os.urandom(4).hex()}"
    try:
        with FileLock(ticket):
            ahead = sorted(each for each in queue.iterdir() if each < ticket)
            if len(ahead) >= (most := _limits.QUEUED_CHECKS) and sum(map(_waits, ahead)) >= most:
                raise Overloaded(f"{most} checks are already waiting for a build. Try again later.")
            if budget.progress:
                budget.progress(f"waiting for a free workspace, behind {len(ahead)} other checks")
            for earlier in reversed(ahead):
                while _waits(earlier):
                    budget.stop_if_cancelled()
                    time.sleep(POLL_SECONDS)
            yield
    finally:
        ticket.unlink(missing_ok=True)


def _waits(ticket: Path) -> bool:
    with held(ticket) as is_free:
        pass
    if is_free:
        ticket.unlink(missing_ok=True)
    return not is_free
