"""Ratios of counts with percentile bootstrap intervals, and analysis of variance.

What is drawn again is a whole unit, such as a task with all of its replies, because replies to one
task are alike and would otherwise make an interval too narrow.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 2_000
_WEIGHTS_AT_ONCE = 2_000_000
# A sum of squared rates below this is rounding error.
_NOTHING = 1e-18


Row = dict[str, Any]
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


def size_effect(rates: Mapping[str, float], sizes: Mapping[str, float]) -> Row:
    """The ANOVA of a line through each model's rate against the logarithm of its size."""
    models = [model for model in rates if model in sizes]
    if len(models) < 3 or len({sizes[model] for model in models}) < 2:
        return _not_tested("it needs three models with a `size`, and two different sizes")
    x, y = np.log([sizes[model] for model in models]), np.array([rates[model] for model in models])
    fitted = np.polyval(np.polyfit(x, y, 1), x)
    return _f_test(np.sum((fitted - y.mean()) ** 2), np.sum((y - fitted) ** 2), 1, len(models) - 2)


def temperature_effect(rates: Mapping[tuple[str, float], float]) -> Row:
    """Two-way ANOVA without replication, over the models that have a rate at every temperature."""
    temperatures = sorted({temperature for _, temperature in rates})
    models = [
        model
        for model in dict.fromkeys(model for model, _ in rates)
        if all((model, temperature) in rates for temperature in temperatures)
    ]
    if len(models) < 2 or len(temperatures) < 2:
        return _not_tested("it needs two models, each at the same two or more temperatures")
    grid = np.array([[rates[model, each] for each in temperatures] for model in models])
    within_model = grid - grid.mean(axis=1, keepdims=True)
    effect = within_model.mean(axis=0)
    return _f_test(
        len(models) * np.sum(effect**2),
        np.sum((within_model - effect) ** 2),
        len(temperatures) - 1,
        (len(temperatures) - 1) * (len(models) - 1),
    )


def _f_test(explained: float, residual: float, effect_df: int, residual_df: int) -> Row:
    if residual < _NOTHING:
        return _not_tested("the rates leave no variation to test against")
    from scipy.special import fdtrc

    ratio = float(explained / effect_df / (residual / residual_df))
    p = float(fdtrc(effect_df, residual_df, ratio))
    return {"f": ratio, "df": [effect_df, residual_df], "p": p, "reason": None}


def _not_tested(reason: str) -> Row:
    return {"f": None, "df": None, "p": None, "reason": reason}
