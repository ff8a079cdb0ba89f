"""Whether models invent the same names. Here the bootstrap draws names, not tasks."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
from math import comb

from guardrail.study._bootstrap import Totals
from guardrail.study._metrics import Row, with_intervals
from guardrail.study._scoring import MODULE, Score

_MOST_MODELS_PAIRED = 15


def overlap(scores: Sequence[Score]) -> dict[str, Row]:
    replies = Counter(score.sample.model for score in scores if score.read)
    inventors: dict[str, dict[str, set[str]]] = {
        kind: defaultdict(set) for kind in ("modules", "others")
    }
    for score in scores:
        for name in score.hallucinated:
            kind = "modules" if name.pattern == MODULE else "others"
            inventors[kind][name.key].add(score.sample.model)
    paired = sorted(model for model, _ in replies.most_common(_MOST_MODELS_PAIRED))
    return {
        kind: {
            "names": len(names),
            **_pooled(names, len(replies)),
            "pairs": [_pair(names, set(pair)) for pair in combinations(paired, 2)],
        }
        for kind, names in inventors.items()
    }


def _pooled(inventors: Mapping[str, set[str]], models: int) -> Row:
    """Jaccard over every pair of models: the sum of the intersections over that of the unions."""
    totals = Totals(
        [
            {
                "both": comb(len(each), 2),
                "either": comb(models, 2) - comb(models - len(each), 2),
                "shared": len(each) > 1,
                "comparable": models > 1,
            }
            for each in inventors.values()
        ]
    )
    return with_intervals(
        {"jaccard": totals.ratio("both", "either"), "shared": totals.ratio("shared", "comparable")}
    )


def _pair(inventors: Mapping[str, set[str]], pair: set[str]) -> Row:
    totals = Totals(
        [{"both": pair <= each, "either": 1} for each in inventors.values() if pair & each]
    )
    return {"models": sorted(pair), **with_intervals({"jaccard": totals.ratio("both", "either")})}
