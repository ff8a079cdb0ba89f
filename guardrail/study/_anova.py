"""Whether the hallucination rate depends on a model's size, or on the temperature."""

from collections.abc import Mapping

import numpy as np

from guardrail.study._metrics import Row

# A sum of squared rates below this is rounding error.
_NOTHING = 1e-18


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
