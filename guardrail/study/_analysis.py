"""Scores a run or a file of replies, with no model, and turns the scores into figures."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import comb
from pathlib import Path

from guardrail._settings import join_language
from guardrail._version import __version__
from guardrail.languages import DEFAULT, SIGNS
from guardrail.study._corpus import read_corpus
from guardrail.study._metrics import contrast, grouped, paired, summarise, with_intervals
from guardrail.study._plan import NO_DEFENCE
from guardrail.study._recommendation import recommendations
from guardrail.study._scoring import MODULE, Score, Scorer, key_of, with_outcomes
from guardrail.study._settings import Inventories, machine_settings
from guardrail.study._statistics import Row, Totals, size_effect, temperature_effect

_FORMAT = 1
_BUILDS_A_MESSAGE = 20
_CONDITIONS = ("model", "temperature", "variant", "defence", "language")
_CONTRASTED = ("chr", "affected", "useful", "served", "build_passed", "tests_passed")
_MOST_NAMES = 25
_MOST_MODELS_PAIRED = 15


@dataclass(frozen=True, slots=True)
class Results:
    figures: Row
    """The JSON document."""
    scores: list[Score]


def score_study(
    path: Path,
    *,
    inventory: Inventories | None = None,
    gates: Sequence[str] | None = None,
    on_progress: Callable[[str], None] = lambda message: None,
) -> Results:
    """`inventory` and `gates` replace those that the run was planned with."""
    corpus = read_corpus(path)
    languages = {sample.language for sample in corpus.samples}
    machine = machine_settings(inventory, corpus.inventories, languages)
    gates = corpus.gates if gates is None else gates
    scorers = {language: Scorer(machine, language) for language in SIGNS if language in languages}
    scores = []
    for done, sample in enumerate(corpus.samples):
        if gates and done % _BUILDS_A_MESSAGE == 0:
            on_progress(f"building: {done} of {len(corpus.samples)} replies")
        scorer = scorers[sample.language]
        inspection = scorer.inspect(sample)
        score = scorer.score(sample, inspection) if inspection else Score(sample)
        if inspection and gates:
            score = with_outcomes(score, inspection, gates, machine, scorer.inventory, on_progress)
        scores.append(score)
    evidence = {language: scorer.inventory.evidence() for language, scorer in scorers.items()}
    header = {
        "format": _FORMAT,
        "guardrail": __version__,
        "source": path.resolve().name,
        # As in a report, each language but the default has a key of its own.
        "inventory": evidence.pop(DEFAULT, {}) | evidence,
        "planned": corpus.planned,
    }
    return Results(header | _analyse(scores, corpus.sizes), scores)


def _analyse(scores: Sequence[Score], sizes: Mapping[str, float]) -> Row:
    arms = grouped(scores, "variant", "defence")
    # Models are compared as they are: a defence or a planted name would only make them alike.
    variant, defence = min(arms, key=lambda arm: (arm[0] != "plain", arm[1] != NO_DEFENCE))
    baseline = arms[variant, defence]
    models, groups = _table(baseline, "model"), _table(scores, *_CONDITIONS)
    temperatures = _table(baseline, "model", "temperature")
    rated = [row for row in temperatures if None not in (row["chr"], row["temperature"])]
    order = list(SIGNS).index
    languages = _table(scores, "language", "variant", "defence")
    return {
        **summarise(scores),
        "tasks": len({score.sample.task for score in scores}),
        "baseline": {"variant": variant, "defence": defence},
        "arms": sorted(_table(scores, "variant", "defence"), key=lambda row: row["variant"]),
        "models": models,
        "temperatures": temperatures,
        "languages": sorted(languages, key=lambda row: (order(row["language"]), row["variant"])),
        "groups": groups,
        "recommendations": recommendations(scores),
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
        "overlap": _overlap(baseline),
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


def _table(scores: Iterable[Score], *fields: str) -> list[Row]:
    return [
        {**dict(zip(fields, key, strict=True)), **summarise(group)}
        for key, group in grouped(scores, *fields).items()
    ]


def _effect(before: Sequence[Score] | None, after: Sequence[Score]) -> Row | None:
    before, after = paired(before or (), after)
    return {"pairs": len(before), **contrast(before, after, _CONTRASTED)} if before else None


def _commonest(scores: Iterable[Score]) -> list[Row]:
    models = defaultdict(list)
    for score in scores:
        for name in score.hallucinated:
            models[join_language(score.sample.language, name.key), name.pattern].append(
                score.sample.model
            )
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
        absent = (
            root for root, existence in (score.literal or {}).items() if existence == "absent"
        )
        replies.update(root for root in absent if key_of(root, score.sample.language) not in ours)
    ranked = sorted(replies.items(), key=lambda item: (-item[1], item[0]))
    return [{"name": name, "replies": count} for name, count in ranked[:_MOST_NAMES]]


def _overlap(scores: Sequence[Score]) -> dict[str, Row]:
    replies = Counter(score.sample.model for score in scores if score.read)
    inventors: dict[str, dict[str, set[str]]] = {
        kind: defaultdict(set) for kind in ("modules", "others")
    }
    for score in scores:
        for name in score.hallucinated:
            kind = "modules" if name.pattern == MODULE else "others"
            inventors[kind][join_language(score.sample.language, name.key)].add(score.sample.model)
    compared = sorted(model for model, _ in replies.most_common(_MOST_MODELS_PAIRED))
    return {
        kind: {
            "names": len(names),
            **_pooled(names, len(replies)),
            "pairs": [_pair(names, set(pair)) for pair in combinations(compared, 2)],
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
