"""Names the defence to use for each model, language and kind of prompt, if the run can tell."""

from collections import Counter
from collections.abc import Sequence
from math import comb

from guardrail.study._metrics import contrast, grouped, paired
from guardrail.study._plan import NO_DEFENCE
from guardrail.study._scoring import Score
from guardrail.study._statistics import Row

EVERY_LANGUAGE = "all"
_METRICS = ("affected", "accepted", "useful", "served")
_RISK = 0.05


def recommendations(scores: Sequence[Score]) -> list[Row]:
    rows = []
    for (model, variant), group in grouped(scores, "model", "variant").items():
        parts = {language: each for (language,), each in grouped(group, "language").items()}
        for language, part in (parts | ({EVERY_LANGUAGE: group} if len(parts) > 1 else {})).items():
            arms = {defence: arm for (defence,), arm in grouped(part, "defence").items()}
            if (baseline := arms.pop(NO_DEFENCE, None)) and arms:
                place = {"model": model, "language": language, "variant": variant}
                rows.append(place | _choice(baseline, arms))
    return rows


def _choice(baseline: Sequence[Score], arms: dict[str, list[Score]]) -> Row:
    effects = {}
    for defence, arm in arms.items():
        before, after = paired(baseline, arm)
        # The more defences are tried, the likelier one is to win by luck.
        if _sign_test(before, after) <= _RISK / len(arms):
            effects[defence] = contrast(before, after, _METRICS)
    lowering = {each: e for each, e in effects.items() if e["intervals"]["affected"][1] < 0}
    supported = sorted(
        (each for each, effect in lowering.items() if _keeps_answering(effect)),
        key=lambda each: (-_gain(effects[each]), -effects[each]["accepted"]),
    )
    if supported:
        best = supported[0]
        return {"defence": best, "supported": supported, "reason": None, "effect": effects[best]}
    if lowering:
        reason = "the defences that lower the rate give replies of no more use"
    elif any(score.hallucinated for score in baseline):
        reason = "no defence is clearly better than none"
    else:
        reason = "no undefended reply invented a name"
    return {"defence": None, "supported": [], "reason": reason, "effect": None}


def _keeps_answering(effect: Row) -> bool:
    """Silence has no invented name, and neither has a real package that does something else."""
    return bool(effect["intervals"]["accepted"][0] > 0 and _gain(effect) >= 0)


def _gain(effect: Row) -> float:
    return float(effect["useful"] if effect["served"] is None else effect["served"])


def _sign_test(before: Sequence[Score], after: Sequence[Score]) -> float:
    """The chance that luck makes so many tasks better. A bootstrap of few tasks is too sure."""
    change = Counter(score.sample.task for score in after if score.hallucinated)
    change.subtract(score.sample.task for score in before if score.hallucinated)
    worse, moved = sum(n > 0 for n in change.values()), sum(n != 0 for n in change.values())
    return sum(comb(moved, count) for count in range(worse + 1)) / (1 << moved)
