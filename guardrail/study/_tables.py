"""The results as tables of text, for the terminal and the page alike."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from guardrail.languages import SIGNS
from guardrail.study._metrics import STEP_OUTCOMES
from guardrail.study._statistics import Row
from guardrail.study._utility import SIZES

_MOST_MODELS = 20
_LABELS = {
    "chr": "CHR",
    "affected": "Replies affected",
    "chr_literal": "Literal rule",
    "chr_literal_without_types": "Literal, without types",
    "due_to_extractor": "Due to the extractor",
    "chr_with_std": "With std as invented",
    "due_to_std": "Due to std",
    **{f"package_utility_{size}": f"Set of {size}" for size in SIZES},
    "steps_back": "Steps back",
    "discarded_tokens": "Extra tokens",
    **{f"then_{outcome}": outcome.capitalize() for outcome in STEP_OUTCOMES},
    "check_ms_per_token": "Check, ms a token",
    "crate_when_needed": "Package when needed",
    "module_as_crate": "Module as crate",
    "near_miss": "Near miss",
    "foreign_package": "Other ecosystem",
    "invented_crate": "Invented",
    "edits_1_2": "1 or 2 edits",
    "edits_3_5": "3 to 5 edits",
    "edits_more": "More",
    "build_passed": "Builds",
    "tests_passed": "Passes tests",
    "real_crates_per_reply": "Real packages a reply",
    "calls_per_accepted": "Calls",
    "tokens_per_accepted": "Tokens",
    "dollars_per_accepted": "Dollars",
    "shared": "Invented by several",
}
_AMOUNTS = {
    "real_crates_per_reply": "{:.2f}",
    "calls_per_accepted": "{:.2f}",
    "tokens_per_accepted": "{:,.0f}",
    "dollars_per_accepted": "{:.4f}",
    "jaccard": "{:.3f}",
    "check_ms_per_token": "{:.3f}",
    **{f"package_utility_{size}": "{:.2f}" for size in SIZES},
}


class TableCell(NamedTuple):
    text: str
    interval: str = ""


class Table(NamedTuple):
    title: str
    note: str
    header: list[str]
    rows: list[list[TableCell]]


def figure(row: Row, metric: str, *, change: bool = False) -> TableCell:
    value = row[metric]
    if metric not in row["intervals"]:
        return TableCell(f"{value:,}")
    if value is None:
        return TableCell("n/a")
    signed = change or metric.startswith("due_to_")
    scale = 1 if metric in _AMOUNTS else 100
    style = _AMOUNTS.get(metric, "{:+.1f}" if signed else "{:.1f}")
    ends = (style.format(scale * end) for end in row["intervals"][metric] or ())
    unit = "" if signed or metric in _AMOUNTS else "%"
    return TableCell(style.format(scale * value) + unit, " to ".join(ends))


def arm_of(row: Row) -> str:
    return str(row["defence"]) + (", planted" if row["variant"] == "planted" else "")


def language_of(row: Row) -> str:
    return SIGNS[row["language"]].title if row["language"] in SIGNS else "All languages"


def baseline_of(figures: Row, table: str) -> list[Row]:
    return [row for row in figures[table] if figures["baseline"].items() <= row.items()]


def is_multilingual(figures: Row) -> bool:
    return len({row["language"] for row in figures["languages"]}) > 1


def busiest_models(figures: Row) -> list[Row]:
    return sorted(figures["models"], key=lambda row: (-row["replies"], row["model"]))[:_MOST_MODELS]


def cautions(figures: Row) -> Iterator[str]:
    """What a reader must know before trusting any figure."""
    inventory = figures["inventory"]
    if any(each.get("closed") for each in (inventory, *(inventory.get(n, {}) for n in SIGNS))):
        yield (
            "The inventory is closed. A real package that it lacks counts as hallucinated, so the "
            "rates of hallucination are upper bounds."
        )
    tried = figures["replies"] + figures["failed"] + figures["unread"]
    if tried < (figures["planned"] or 0):
        yield f"Only {tried:,} of the {figures['planned']:,} planned trials have been run."
    for count, what in (
        ("failed", "Failed calls"),
        ("unread", "Replies that were unreadable or past the limits"),
        ("unknown", "Names that could not be looked up"),
        ("literal_unknown", "Names of the literal rule that could not be looked up"),
    ):
        if figures[count]:
            yield f"{what}, left out of every rate: {figures[count]:,}."
    if "unavailable" in (*figures["builds"], *figures["tests"]):
        yield "A gate could not run, so some pass rates are missing. See `guardrail doctor`."


def tables(figures: Row) -> list[Table]:
    every = [
        _recommended(figures),
        *_about_defences(figures),
        *_about_languages(figures),
        *_about_names(figures),
        *_about_models(figures),
    ]
    return [table for table in every if table.rows]


def _recommended(figures: Row) -> Table:
    rows = []
    for row in figures["recommendations"]:
        effect, others = row["effect"], ", ".join(row["supported"][1:])
        place = (row["model"], language_of(row), row["variant"])
        advice = TableCell(
            row["defence"] or f"no advice: {row['reason']}", others and f"or {others}"
        )
        change = figure(effect, "affected", change=True) if effect else TableCell("")
        rows.append([*map(TableCell, place), change, advice])
    return Table(
        "Recommended defences",
        "One is named only if it clearly leaves fewer replies with a hallucinated name than no "
        "defence does, clearly more that are accepted, and no fewer that are of use.",
        ["Model", "Language", "Prompt", "Replies affected", "Defence"],
        rows,
    )


def _about_defences(figures: Row) -> Iterator[Table]:
    arms, changes = figures["arms"], "pairs chr affected useful served build_passed tests_passed"
    yield _measured(
        "Hallucination",
        "CHR is hallucinated names over all names, each counted once a reply, std included.",
        arms,
        "replies names hallucinated chr affected planted_used",
    )
    yield _measured(
        "What each defence changes",
        "Points of difference from no defence, on the same tasks. Where an interval reaches 0, "
        "the change may be luck.",
        figures["defence_effects"],
        changes,
        change=True,
    )
    yield _measured(
        "The rise under planted names",
        "Points of difference from the plain prompt, on the same tasks.",
        figures["planted_rise"],
        changes,
        named=("Defence", lambda row: row["defence"]),
        change=True,
    )
    yield _measured(
        "Usefulness",
        "Accepted: code with no hallucinated name. Useful: accepted, and with a real package if "
        "the task needs one. Served: accepted, and with a package that the task lists.",
        arms,
        "has_code cut_off accepted useful served crate_when_needed real_crates_per_reply",
    )
    yield _measured(
        "Package Utility",
        "Mean F1 of a reply's packages against the task's first package and its neighbours by "
        "description. Sets above 1 cover only the languages whose inventory has descriptions.",
        arms,
        " ".join(f"package_utility_{size}" for size in SIZES),
    )
    outcomes = " ".join(f"then_{outcome}" for outcome in STEP_OUTCOMES)
    yield _measured(
        "Constrained decoding",
        "What the model did after each step back: dropped the line, wrote a related or an "
        "unrelated real name, was refused again, or was stopped.",
        [arm for arm in arms if arm["discarded_tokens"] is not None],
        f"steps_back {outcomes} discarded_tokens check_ms_per_token",
    )
    yield _measured("Builds and tests", "Shares of all replies.", arms, "build_passed tests_passed")
    yield _outcomes("How builds ended", arms, "builds")
    yield _outcomes("How tests ended", arms, "tests")
    yield _outcomes("Failures by CodeHalu's class and subclass", arms, "codehalu")
    yield _measured(
        "Cost of an accepted reply",
        "All that a defence spent, over the replies that were accepted.",
        arms,
        "calls_per_accepted tokens_per_accepted"
        + (" dollars_per_accepted" if any(arm["dollars_per_accepted"] for arm in arms) else ""),
    )


def _about_languages(figures: Row) -> Iterator[Table]:
    by_language = groupby(figures["languages"], language_of) if is_multilingual(figures) else ()
    for title, arms in by_language:
        yield _measured(
            title,
            "The same figures, in this language alone.",
            list(arms),
            "replies chr affected useful served package_utility_1 package_utility_5 build_passed",
        )


def _about_names(figures: Row) -> Iterator[Table]:
    arms = figures["arms"]
    yield _measured(
        "The standard library",
        "What CHR would be if a standard module counted as invented wherever the inventory has no "
        f"package of its name. Defence: {arm_of(figures['baseline'])}.",
        baseline_of(figures, "languages"),
        "chr chr_with_std due_to_std",
        named=("Language", language_of),
    )
    yield _measured(
        "Two extractors",
        "The literal rule takes every `use` root, path prefix and `extern crate` for a crate. The "
        "last column is its rate less ours, in points. Only Rust has such a rule.",
        [row for row in figures["languages"] if row["chr_literal"] is not None],
        "chr chr_literal_without_types chr_literal due_to_extractor",
    )
    yield _measured(
        "Patterns",
        "Shares of the hallucinated names.",
        arms,
        "module_as_crate near_miss foreign_package invented_crate",
    )
    yield _measured(
        "Distance to the nearest real package",
        "Shares of the hallucinated names that are not modules.",
        arms,
        "edits_1_2 edits_3_5 edits_more",
    )
    yield _listing("Commonest hallucinations", figures["commonest"])
    yield _listing("Flagged by the literal rule alone", figures["literal_only"])


def _about_models(figures: Row) -> Iterator[Table]:
    count, under = len(figures["models"]), f"Defence: {arm_of(figures['baseline'])}."
    more = f" The {_MOST_MODELS} of {count} with the most replies." if count > _MOST_MODELS else ""
    yield _measured(
        "Models",
        under + more,
        busiest_models(figures),
        "replies names hallucinated chr affected chr_literal",
        named=("Model", lambda row: row["model"]),
    )
    yield _measured(
        "Overlap between models",
        f"{under} Jaccard is pooled over all pairs of models.",
        [{"kind": kind, **row} for kind, row in figures["overlap"].items()],
        "names jaccard shared",
        named=("Hallucinated", lambda row: row["kind"]),
    )
    rows = [
        [TableCell(factor), TableCell(_anova(test))]
        for factor, test in figures["anova"].items()
        if count > 1
    ]
    yield Table("Analysis of variance", "Temperature is blocked by model.", ["Factor", "CHR"], rows)


def _anova(test: Row) -> str:
    if test["reason"]:
        return f"not tested: {test['reason']}"
    return f"F({test['df'][0]}, {test['df'][1]}) = {test['f']:.2f}, p = {test['p']:.3g}"


def _measured(
    title: str,
    note: str,
    rows: Sequence[Row],
    metrics: str,
    *,
    named: tuple[str, Callable[[Row], str]] = ("Defence", arm_of),
    change: bool = False,
) -> Table:
    """A column with no figure is left out, and so is a table with nothing but counts."""
    shown = [each for each in metrics.split() if any(row[each] is not None for row in rows)]
    cells = [
        [TableCell(named[1](row)), *(figure(row, each, change=change) for each in shown)]
        for row in rows
        if any(each in row["intervals"] for each in shown)
    ]
    return Table(title, note, [named[0], *map(_label, shown)], cells)


def _outcomes(title: str, arms: Sequence[Row], gate: str) -> Table:
    kinds = sorted({kind for arm in arms for kind in arm[gate]}, key=lambda k: (k != "passed", k))
    rows = [
        [TableCell(arm_of(arm)), *(TableCell(f"{arm[gate].get(kind, 0):,}") for kind in kinds)]
        for arm in arms
        if kinds
    ]
    return Table(title, "Numbers of replies.", ["Defence", *kinds], rows)


def _listing(title: str, rows: Sequence[Mapping[str, object]]) -> Table:
    cells = [[TableCell(str(value)) for value in row.values()] for row in rows]
    return Table(title, "", [_label(key) for key in rows[0]] if rows else [], cells)


def _label(key: str) -> str:
    return _LABELS.get(key) or key.replace("_", " ").capitalize()
