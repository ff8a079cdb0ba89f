"""Times rivals in turn within one run, so that a ratio holds when the machine's speed drifts."""

import random
import statistics
import time
from collections.abc import Callable

HEADING = "| work | Guardrail | baseline | ratio | target |\n|---|---|---|---|---|"


def paired(
    *jobs: Callable[[], object], rounds: int = 21, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """The median seconds of each job, after one round of warming up."""
    samples: list[list[float]] = [[] for _ in jobs]
    turns, chance = list(zip(jobs, samples, strict=True)), random.Random(0)
    for _ in range(rounds + 1):
        # In a fixed order, the collector's pauses can fall on the same job in every round.
        for job, seconds in chance.sample(turns, len(turns)):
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
    """Prints a table's row: a figure, its baseline, and whether their ratio meets the target."""
    ratio = ours / baseline
    target = "" if at_most is None else f"{at_most:.3g}{'' if ratio <= at_most else ', **missed**'}"
    cells = (work, _amount(ours, unit), f"{against}, {_amount(baseline, unit)}", f"{ratio:.3g}")
    print(f"| {' | '.join(cells)} | {target} |", flush=True)


def _amount(value: float, unit: str) -> str:
    if unit == "s" and abs(value) < 1:
        return f"{value * 1000:.3g} ms"
    return f"{value:,.4g} {unit}"
