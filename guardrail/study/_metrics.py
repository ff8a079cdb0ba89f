"""What is measured: each metric is one count over another, summed over replies."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import nan
from operator import attrgetter
from typing import Any

from guardrail.study._scoring import FARTHEST, PASSED, PATTERNS, UNAVAILABLE, Score, key_of
from guardrail.study._statistics import Draws, Row, Totals, estimate
from guardrail.study._tasks import kit_of
from guardrail.study._utility import SIZES

STEP_OUTCOMES = ("dropped", "related", "unrelated", "refused", "ended")
METRICS = {
    "chr": ("hallucinated", "names"),
    "affected": ("affected", "replies"),
    # Unlike `chr`, it leaves out the languages that have no literal rule.
    "chr_beside_literal": ("our_hallucinated", "our_names"),
    "chr_literal": ("literal_hallucinated", "literal_names"),
    "chr_literal_without_types": ("untyped_hallucinated", "untyped_names"),
    "chr_with_std": ("hallucinated_or_std", "names"),
    **{pattern.replace("-", "_"): (pattern, "hallucinated") for pattern in PATTERNS},
    "edits_1_2": ("edits_1_2", "not_modules"),
    "edits_3_5": ("edits_3_5", "not_modules"),
    "edits_more": ("edits_more", "not_modules"),
    "planted_used": ("planted_used", "planted"),
    "has_code": ("has_code", "replies"),
    "cut_off": ("cut_off", "metered"),
    "accepted": ("accepted", "replies"),
    "useful": ("useful", "replies"),
    "crate_when_needed": ("crate_when_needed", "crate_needed"),
    "real_crates_per_reply": ("real_crates", "replies"),
    "served": ("served", "servable"),
    **{f"package_utility_{size}": (f"utility_{size}", f"rated_{size}") for size in SIZES},
    **{f"then_{each}": (f"then_{each}", "steps_back") for each in STEP_OUTCOMES},
    "discarded_tokens": ("discarded_tokens", "kept_tokens"),
    "check_ms_per_token": ("check_ms", "written_tokens"),
    "build_passed": ("build_passed", "build_tried"),
    "tests_passed": ("tests_passed", "tests_tried"),
    "calls_per_accepted": ("calls", "metered_accepted"),
    "tokens_per_accepted": ("tokens", "metered_accepted"),
    "dollars_per_accepted": ("dollars", "priced_accepted"),
}
COUNTS = (
    *("replies", "failed", "unread", "blocked", "names", "hallucinated", "ambiguous", "unknown"),
    *("literal_names", "literal_hallucinated", "literal_unknown", "steps_back"),
)


def counts_of(score: Score) -> Mapping[str, float]:
    sample = score.sample
    if not score.read:
        return {"failed" if sample.failed else "unread": 1}
    statuses = Counter(name.status for name in score.names)
    judged = not statuses["unknown"]
    # Not by `blocked`: `repair` would lose for broken code that passes unexamined under `none`.
    accepted = score.has_code and judged and not statuses["hallucinated"]
    counts: dict[str, float] = {
        "replies": 1,
        "names": len(score.names) - statuses["unknown"],
        **{status: statuses[status] for status in ("hallucinated", "ambiguous", "unknown")},
        "affected": bool(statuses["hallucinated"]),
        "hallucinated_or_std": statuses["hallucinated"] + sum(n.is_unlisted for n in score.names),
        "real_crates": statuses["registry"],
        "has_code": score.has_code,
        "blocked": sample.blocked,
        "accepted": accepted,
        "useful": accepted and bool(statuses["registry"] or not sample.needs_crate),
        "crate_needed": sample.needs_crate,
        "crate_when_needed": sample.needs_crate and bool(statuses["registry"]),
        **Counter(_kinds_of_name(score)),
    }
    if score.literal is not None:
        counts |= {"our_names": counts["names"], "our_hallucinated": counts["hallucinated"]}
    if score.is_served is not None:
        counts |= {"servable": 1, "served": accepted and score.is_served}
    for size, utility in score.utility.items():
        counts |= {f"rated_{size}": 1, f"utility_{size}": utility}
    if constraint := sample.constraint:
        counts |= Counter(f"then_{outcome}" for outcome in constraint.outcomes)
        counts["steps_back"] = len(constraint.outcomes)
        counts["kept_tokens"] = constraint.kept_tokens
        counts["discarded_tokens"] = constraint.discarded_tokens
        counts["written_tokens"] = constraint.kept_tokens + constraint.discarded_tokens
        counts["check_ms"] = 1000 * constraint.check_seconds
    for gate, outcome in (("build", score.build), ("tests", score.tests)):
        counts[f"{gate}_tried"] = outcome is not None
        counts[f"{gate}_unavailable"] = outcome == UNAVAILABLE
        counts[f"{gate}_passed"] = outcome == PASSED
    if sample.planted:
        used = any(name.key == key_of(sample.planted, sample.language) for name in score.names)
        counts |= {"planted": 1, "planted_used": used}
    if spent := sample.spending:
        counts |= {"calls": spent.calls, "tokens": spent.tokens, "metered_accepted": accepted}
        counts |= {"metered": 1, "cut_off": sample.finish == "cut_off"}
        if spent.dollars is not None:
            counts |= {"dollars": spent.dollars, "priced_accepted": accepted}
    return counts


def _kinds_of_name(score: Score) -> Iterable[str]:
    for name in score.hallucinated:
        yield name.pattern or ""
        if name.edits is not None:
            yield "not_modules"
            near = "edits_1_2" if name.edits <= 2 else "edits_3_5"
            yield near if name.edits <= FARTHEST else "edits_more"
    is_type = kit_of(score.sample.language).is_type
    for root, existence in (score.literal or {}).items():
        for rule in ("literal",) if is_type(root) else ("literal", "untyped"):
            yield f"{rule}_unknown" if existence == "unknown" else f"{rule}_names"
            if existence == "absent":
                yield f"{rule}_hallucinated"


def summarise(scores: Sequence[Score]) -> Row:
    totals = _by_task({"": scores})
    figures = {name: _level(totals, name) for name in METRICS}
    figures["due_to_extractor"] = figures["chr_literal"] - figures["chr_beside_literal"]
    figures["due_to_std"] = figures["chr_with_std"] - figures["chr"]
    return {
        **{name: int(totals[name][0]) for name in COUNTS},
        **with_intervals(figures),
        "builds": _counted(score.build for score in scores),
        "tests": _counted(score.tests for score in scores),
        "codehalu": _counted(score.codehalu for score in scores),
    }


def grouped(scores: Iterable[Score], *fields: str) -> dict[tuple[Any, ...], list[Score]]:
    groups = defaultdict(list)
    for score in scores:
        groups[tuple(getattr(score.sample, field) for field in fields)].append(score)
    return dict(groups)


def paired(before: Sequence[Score], after: Sequence[Score]) -> list[list[Score]]:
    """Each side's replies in the cells that both answered, so that a gap biases neither."""
    cell = attrgetter(*(f"sample.{field}" for field in ("task", "model", "temperature", "repeat")))
    sides = [[score for score in side if score.read] for side in (before, after)]
    shared = set(map(cell, sides[0])).intersection(map(cell, sides[1]))
    return [[score for score in side if cell(score) in shared] for side in sides]


def contrast(before: Sequence[Score], after: Sequence[Score], metrics: Iterable[str]) -> Row:
    """How each metric changes. Both sides are drawn for the same tasks, so their luck cancels."""
    totals = _by_task({"before.": before, "after.": after})
    changes = {m: _level(totals, m, "after.") - _level(totals, m, "before.") for m in metrics}
    return with_intervals(changes)


def _level(totals: Totals, metric: str, side: str = "") -> Draws:
    part, whole = METRICS[metric]
    draws = totals.ratio(side + part, side + whole)
    # Without the tool, only the failures that need none would be known.
    is_blind = totals[f"{side}{metric.removesuffix('_passed')}_unavailable"][0]
    return draws * nan if is_blind else draws


def with_intervals(figures: Mapping[str, Draws]) -> Row:
    estimates = {name: estimate(draws) for name, draws in figures.items()}
    return {
        **{name: each.value for name, each in estimates.items()},
        "intervals": {
            name: each.interval and list(each.interval) for name, each in estimates.items()
        },
    }


def _by_task(sides: Mapping[str, Sequence[Score]]) -> Totals:
    tasks: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for side, scores in sides.items():
        for score in scores:
            for name, count in counts_of(score).items():
                tasks[score.sample.task][side + name] += count
    return Totals(list(tasks.values()))


def _counted(outcomes: Iterable[str | None]) -> dict[str, int]:
    return dict(Counter(filter(None, outcomes)).most_common())
