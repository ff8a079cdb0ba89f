"""Turns scored replies into the study's tables."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any

from guardrail.inventory import key_of
from guardrail.study._anova import size_effect, temperature_effect
from guardrail.study._metrics import Row, contrast, summarise
from guardrail.study._overlap import overlap
from guardrail.study._plan import NO_DEFENCE
from guardrail.study._scoring import Score

CONDITIONS = ("model", "temperature", "variant", "defence")
CONTRASTED = ("chr", "affected", "useful", "build_passed", "tests_passed")
_MOST_NAMES = 25


def analyse(scores: Sequence[Score], sizes: Mapping[str, float]) -> Row:
    arms = _grouped(scores, "variant", "defence")
    # Models are compared as they are: a defence or a planted name would only make them alike.
    variant, defence = min(arms, key=lambda arm: (arm[0] != "plain", arm[1] != NO_DEFENCE))
    baseline = arms[variant, defence]
    models, groups = _table(baseline, "model"), _table(scores, *CONDITIONS)
    rated = [
        row
        for row in groups
        if (row["variant"], row["defence"]) == (variant, defence)
        and None not in (row["chr"], row["temperature"])
    ]
    return {
        **summarise(scores),
        "tasks": len({score.sample.task for score in scores}),
        "baseline": {"variant": variant, "defence": defence},
        "arms": sorted(_table(scores, "variant", "defence"), key=lambda row: row["variant"]),
        "models": models,
        "groups": groups,
        "defence_effects": [
            {"variant": variant, "defence": defence, **effect}
            for (variant, defence), arm in sorted(arms.items(), key=lambda item: item[0][0])
            if defence != NO_DEFENCE and (effect := _effect(arms.get((variant, NO_DEFENCE)), arm))
        ],
        "planted_rise": [
            {"defence": defence, **effect}
            for (variant, defence), arm in arms.items()
            if variant == "planted" and (effect := _effect(arms.get(("plain", defence)), arm))
        ],
        "overlap": overlap(baseline),
        "anova": {
            "size": size_effect(
                {row["model"]: row["chr"] for row in models if row["chr"] is not None}, sizes
            ),
            "temperature": temperature_effect(
                {(row["model"], row["temperature"]): row["chr"] for row in rated}
            ),
        },
        "commonest": _commonest(scores),
        "literal_only": _literal_only(scores),
    }


def _grouped(scores: Iterable[Score], *fields: str) -> dict[tuple[Any, ...], list[Score]]:
    groups = defaultdict(list)
    for score in scores:
        groups[tuple(getattr(score.sample, field) for field in fields)].append(score)
    return dict(groups)


def _table(scores: Iterable[Score], *fields: str) -> list[Row]:
    return [
        {**dict(zip(fields, key, strict=True)), **summarise(group)}
        for key, group in _grouped(scores, *fields).items()
    ]


def _effect(before: Sequence[Score] | None, after: Sequence[Score]) -> Row | None:
    """The change over the cells that were answered on both sides, so a gap biases neither."""
    cell: Callable[[Score], Hashable] = attrgetter(
        *(f"sample.{field}" for field in ("task", "model", "temperature", "repeat"))
    )
    sides = [[score for score in side if score.read] for side in (before or (), after)]
    shared = set(map(cell, sides[0])).intersection(map(cell, sides[1]))
    if not shared:
        return None
    before, after = ([score for score in side if cell(score) in shared] for side in sides)
    return {"pairs": len(shared), **contrast(before, after, CONTRASTED)}


def _commonest(scores: Iterable[Score]) -> list[Row]:
    models = defaultdict(list)
    for score in scores:
        for name in score.hallucinated:
            models[name.key, name.pattern].append(score.sample.model)
    ranked = sorted(models.items(), key=lambda item: (-len(item[1]), item[0]))
    return [
        {"name": name, "pattern": pattern, "replies": len(each), "models": len(set(each))}
        for (name, pattern), each in ranked[:_MOST_NAMES]
    ]


def _literal_only(scores: Iterable[Score]) -> list[Row]:
    """The names that only the literal rule calls hallucinated."""
    replies: Counter[str] = Counter()
    for score in scores:
        ours = {name.key for name in score.hallucinated}
        absent = (root for root, existence in score.literal.items() if existence == "absent")
        replies.update(root for root in absent if key_of(root) not in ours)
    ranked = sorted(replies.items(), key=lambda item: (-item[1], item[0]))
    return [{"name": name, "replies": count} for name, count in ranked[:_MOST_NAMES]]
