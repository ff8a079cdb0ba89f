"""Ratios of counts, with percentile bootstrap intervals.

What is drawn again is a whole unit, such as a task with all of its replies, because replies to one
task are alike and would otherwise make an interval too narrow.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 2_000
_WEIGHTS_AT_ONCE = 2_000_000

Counts = Mapping[str, float]
Draws = NDArray[np.float64]
"""A figure as observed, and then as it came out in each resample."""


class Estimate(NamedTuple):
    value: float | None
    interval: tuple[float, float] | None = None


class Totals:
    """The sum of each count over the units."""

    def __init__(self, units: Sequence[Counts]) -> None:
        keys = sorted({key for unit in units for key in unit})
        self._columns = {key: at for at, key in enumerate(keys)}
        counts = np.zeros((len(units), len(self._columns)))
        for row, unit in zip(counts, units, strict=True):
            row[[self._columns[key] for key in unit]] = list(unit.values())
        self._sums = np.vstack([counts.sum(axis=0), *_resampled_sums(counts)])

    def __getitem__(self, key: str) -> Draws:
        at = self._columns.get(key)
        return np.zeros(len(self._sums)) if at is None else self._sums[:, at]

    def ratio(self, part: str, whole: str) -> Draws:
        return self[part] / np.where(self[whole] == 0, np.nan, self[whole])


def estimate(draws: Draws) -> Estimate:
    """The figure with its 95% interval. A resample in which it is undefined is left out."""
    if np.isnan(draws[0]):
        return Estimate(None)
    resampled = draws[1:][~np.isnan(draws[1:])]
    if not resampled.size:
        return Estimate(float(draws[0]))
    low, high = np.percentile(resampled, (2.5, 97.5))
    return Estimate(float(draws[0]), (round(float(low), 6), round(float(high), 6)))


def _resampled_sums(counts: NDArray[np.float64]) -> list[NDArray[np.float64]]:
    if len(counts) < 2:
        return []
    # Units that are alike are drawn as one kind, so a large file costs little more than a small.
    kinds, times = np.unique(counts, axis=0, return_counts=True)
    random, step = np.random.default_rng(0), max(_WEIGHTS_AT_ONCE // len(kinds), 1)
    return [
        random.multinomial(len(counts), times / len(counts), min(step, RESAMPLES - done)) @ kinds
        for done in range(0, RESAMPLES, step)
    ]
