"""Times rivals in turn within one run, so that a ratio holds when the machine's speed drifts."""

import statistics
import time
from collections.abc import Callable


def paired(
    *jobs: Callable[[], object], rounds: int = 21, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """The median seconds of each job, after one round of warming up."""
    samples: list[list[float]] = [[] for _ in jobs]
    for _ in range(rounds + 1):
        for job, seconds in zip(jobs, samples, strict=True):
            start = clock()
            job()
            seconds.append(clock() - start)
    return [statistics.median(seconds[1:]) for seconds in samples]


def show(
    work: str,
    ours: float,
    baseline: float,
    *,
    against: str,
    at_most: float | None = None,
    unit: str = "s",
) -> None:
    """Prints a figure beside its baseline, and whether their ratio meets the target."""
    ratio = ours / baseline
    verdict = ""
    if at_most is not None:
        verdict = f" (target {at_most:.3g}: {'met' if ratio <= at_most else 'MISSED'})"
    figures = f"{_amount(ours, unit)}; {against}: {_amount(baseline, unit)}"
    print(f"{work}: {figures}; ratio {ratio:.3g}{verdict}", flush=True)


def _amount(value: float, unit: str) -> str:
    if unit == "s" and abs(value) < 1:
        return f"{value * 1000:.3g} ms"
    return f"{value:,.4g} {unit}"
