"""Outlines a large project on several cores.

The helpers are fresh interpreters: a fork is unsafe in a program that has threads, and
`multiprocessing` would run the caller's main module again.
"""

import os
import pickle
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from typing import IO, TYPE_CHECKING

from guardrail.languages.rust.names._outline import Outline
from guardrail.languages.rust.names._reader import outline_of

if TYPE_CHECKING:
    from subprocess import Popen

# Starting a helper takes about as long as outlining this many characters.
_START_UP = 400_000
_MOST_HELPERS = 7
_HELPER = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


def outlines_of(texts: Sequence[str]) -> list[Outline]:
    size = sum(map(len, texts))
    helpers = min(size // (2 * _START_UP), len(texts) - 1, _MOST_HELPERS)
    if helpers <= 0 or not sys.executable or getattr(sys, "frozen", False):
        return [outline_of(text) for text in texts]
    own, *others = _shares(texts, min(helpers, _cores() - 1))
    with ExitStack() as stack:
        started = [_start([texts[index] for index in share], stack) for share in others]
        outlines = {index: outline_of(texts[index]) for index in own}
        for share, helper in zip(others, started, strict=True):
            # Whatever stopped a helper shows here, when its share is done again.
            done = _results(helper) or [outline_of(texts[index]) for index in share]
            outlines.update(zip(share, done, strict=True))
    return [outlines[index] for index in range(len(texts))]


def serve() -> None:
    texts = pickle.load(sys.stdin.buffer)
    pickle.dump([outline_of(text) for text in texts], sys.stdout.buffer)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _shares(texts: Sequence[str], helpers: int) -> list[list[int]]:
    loads = [0, *[_START_UP] * helpers]
    shares: list[list[int]] = [[] for _ in loads]
    for index in sorted(range(len(texts)), key=lambda each: -len(texts[each])):
        lightest = loads.index(min(loads))
        loads[lightest] += len(texts[index])
        shares[lightest].append(index)
    return shares


def _start(texts: list[str], stack: ExitStack) -> "tuple[Popen[bytes], IO[bytes]] | None":
    import subprocess
    from tempfile import TemporaryFile

    try:
        work, results = (stack.enter_context(TemporaryFile()) for _ in range(2))  # noqa: SIM115
        pickle.dump(texts, work)
        work.seek(0)
        # With -I, nothing is imported from the folder under check.
        command = [sys.executable, "-I", "-c", _HELPER, *filter(os.path.isabs, sys.path)]
        process = subprocess.Popen(command, stdin=work, stdout=results, stderr=subprocess.DEVNULL)
    except OSError:
        return None
    stack.enter_context(process)
    stack.callback(process.kill)
    return process, results


def _results(helper: "tuple[Popen[bytes], IO[bytes]] | None") -> list[Outline]:
    if helper is None or helper[0].wait():
        return []
    helper[1].seek(0)
    outlines: list[Outline] = pickle.load(helper[1])
    return outlines
