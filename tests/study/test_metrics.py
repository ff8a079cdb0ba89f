"""Each figure against a small case that is worked out here."""

import numpy as np
import pytest
from scipy import stats

from guardrail.study import score_study
from tests.study.setups import figures_of, using, write_inventory
from tests.support.needs import shared_data

FAR = "qwxvbnm_kit"
THREAD = {"reply": "```rust\nfn main() { thread::spawn(|| {}); }\n```"}


def only(row, *keys):
    return tuple(row[key] for key in keys)


def test_chr_counts_each_name_once_a_reply_with_std(tmp_path):
    rows = [("std", "std", "serde", FAR, FAR), ("std", FAR), ("rand",), {"reply": "No code."}]
    figures = figures_of(tmp_path, rows)
    assert only(figures, "replies", "names", "hallucinated") == (4, 6, 2)
    assert only(figures, "chr", "affected", "has_code") == (2 / 6, 2 / 4, 3 / 4)


def test_no_names_give_no_rate_rather_than_zero(tmp_path):
    figures = figures_of(tmp_path, [{"reply": "No code."}])
    assert (figures["chr"], figures["intervals"]["chr"], figures["affected"]) == (None, None, 0)


@pytest.mark.parametrize(
    "failed", [{"reply": None}, {"error": "timeout"}, {"reply": using(FAR), "error": "cut"}]
)
def test_a_failed_call_is_in_no_denominator(tmp_path, failed):
    figures = figures_of(tmp_path, [("std", FAR), failed])
    assert only(figures, "replies", "failed", "chr", "affected") == (1, 1, 0.5, 1)


def test_an_empty_cell_of_a_data_frame_is_no_error(tmp_path):
    empty = dict.fromkeys(("error", "temperature", "size"), float("nan"))
    figures = figures_of(tmp_path, [{"reply": using("std", FAR), **empty}])
    assert only(figures, "failed", "chr") == (0, 0.5)


def test_a_reply_past_the_limits_is_not_counted_as_clean(tmp_path):
    figures = figures_of(tmp_path, [(FAR,), {"reply": "x" * 4_000_001}])
    assert only(figures, "replies", "unread", "affected") == (1, 1, 1)


def test_a_name_that_cannot_be_looked_up_is_neither_real_nor_hallucinated(tmp_path):
    figures = figures_of(tmp_path, [("std", FAR)], inventory=None)
    assert only(figures, "names", "unknown", "hallucinated", "accepted") == (1, 1, 0, 0)
    assert only(figures, "literal_names", "literal_unknown") == (1, 1)


def test_patterns_and_distances_are_shares_of_the_hallucinations(tmp_path):
    # serde_json is 1 edit from the first name, and 3 from the second.
    rows = [("serde_jsonn",), ("sarda_jzon",), (FAR,), ("beautifulsoup",), THREAD]
    figures = figures_of(tmp_path, rows)
    patterns = only(figures, "module_as_crate", "near_miss", "foreign_package", "invented_crate")
    assert patterns == (1 / 5, 1 / 5, 1 / 5, 2 / 5)
    assert only(figures, "edits_1_2", "edits_3_5", "edits_more") == (1 / 4, 1 / 4, 2 / 4)


def test_the_literal_rule_adds_imported_modules_and_types(tmp_path):
    code = f"use std::io;\nuse {FAR}::A;\nfn main() {{ io::stdin(); String::new(); }}"
    figures = figures_of(tmp_path, [{"reply": f"```rust\n{code}\n```"}])
    rates = only(figures, "chr", "chr_literal_without_types", "chr_literal", "due_to_extractor")
    assert rates == (1 / 2, 2 / 3, 3 / 4, 1 / 4)
    assert [row["name"] for row in figures["literal_only"]] == ["String", "io"]


def test_overlap_between_models(tmp_path):
    invented = {"a": ("qqqq_one", "qqqq_two"), "b": ("qqqq_two", "qqqq_six"), "c": ("qqqq_two",)}
    rows = [{"model": model, "reply": using(*names)} for model, names in invented.items()]
    rows += [{**THREAD, "model": "a"}, {**THREAD, "model": "b"}]
    modules, others = only(figures_of(tmp_path, rows)["overlap"], "modules", "others")
    assert [pair["jaccard"] for pair in others["pairs"]] == [1 / 3, 1 / 2, 1 / 2]
    assert only(others, "names", "jaccard", "shared") == (3, (1 + 1 + 1) / (3 + 2 + 2), 1 / 3)
    assert [pair["jaccard"] for pair in modules["pairs"]] == [1, 0, 0]
    assert only(modules, "names", "jaccard", "shared") == (1, 1 / 3, 1)


def test_one_model_overlaps_with_nothing(tmp_path):
    others = figures_of(tmp_path, [(FAR,)])["overlap"]["others"]
    assert only(others, "jaccard", "shared", "pairs") == (None, None, [])


def tenths(hallucinated, **conditions):
    return [{"reply": using(FAR if n < hallucinated else "std"), **conditions} for n in range(10)]


def test_anova_for_temperature_is_blocked_by_model(tmp_path):
    # In tenths, less each model's mean: (-2, 0, 2) and (-1, -1, 2). The temperatures' effects are
    # (-1.5, -0.5, 2), so they explain 2 * 6.5 = 13 with 2 degrees of freedom, and 1 is left with 2.
    grid = {"a": (1, 3, 5), "b": (6, 6, 9), "incomplete": (9,)}
    rows = [
        row
        for model, rates in grid.items()
        for temperature, rate in enumerate(rates)
        for row in tenths(rate, model=model, temperature=temperature)
    ]
    test = figures_of(tmp_path, rows)["anova"]["temperature"]
    assert only(test, "f", "df", "p") == (pytest.approx(13), [2, 2], pytest.approx(1 / 14))


def test_anova_for_size_is_that_of_a_regression(tmp_path):
    rates = {0.5: 6, 1.5: 3, 7: 4, 32: 1}
    rows = [row for size, n in rates.items() for row in tenths(n, model=f"m{size}", size=size)]
    line = stats.linregress(np.log(list(rates)), list(rates.values()))
    test = figures_of(tmp_path, rows)["anova"]["size"]
    assert test["df"] == [1, 2]
    assert only(test, "f", "p") == pytest.approx(((line.slope / line.stderr) ** 2, line.pvalue))


@pytest.mark.parametrize(
    ("sizes", "reason"), [((1, 2), "needs three models"), ((1, 2, 3), "no variation")]
)
def test_anova_says_why_it_cannot_be_done(tmp_path, sizes, reason):
    rows = [row for size in sizes for row in tenths(3, model=f"m{size}", size=size)]
    test = figures_of(tmp_path, rows)["anova"]["size"]
    assert test["p"] is None
    assert reason in test["reason"]


def test_effects_compare_only_tasks_that_both_sides_answered(tmp_path):
    rows = [
        {"task": 1, "reply": using("std", FAR)},
        {"task": 2, "reply": using("std", "rand")},
        {"task": 3, "reply": using(FAR)},
        {"task": 1, "reply": using("std", "serde"), "defence": "loop"},
        {"task": 2, "reply": using("std", "rand"), "defence": "loop"},
        {"task": 3, "reply": None, "defence": "loop"},
        {"task": 2, "reply": using(FAR), "variant": "planted"},
    ]
    [effect], [rise] = only(figures_of(tmp_path, rows), "defence_effects", "planted_rise")
    assert only(effect, "defence", "pairs", "chr", "affected") == ("loop", 2, -1 / 4, -1 / 2)
    # Resamples draw task 1 twice, once or never.
    assert effect["intervals"]["chr"] == [-1 / 2, 0]
    assert only(rise, "defence", "pairs", "chr") == ("none", 1, 1)


def test_the_interval_agrees_with_scipys_bootstrap(tmp_path):
    fake, real = np.random.default_rng(1).integers((0, 1), (3, 5), (80, 2)).T
    names = ("std", "serde", "rand", "regex")
    rows = [(*(FAR, "qqqq_two")[:f], *names[:r]) for f, r in zip(fake, real, strict=True)]
    theirs = stats.bootstrap(
        (fake, real),
        lambda f, r, axis: f.sum(axis) / (f + r).sum(axis),
        paired=True,
        method="percentile",
        random_state=1,
    )
    ours = figures_of(tmp_path, rows)["intervals"]["chr"]
    assert ours == pytest.approx(list(theirs.confidence_interval), abs=0.006)


def test_repeating_a_task_does_not_narrow_the_interval(tmp_path):
    rows = [{**row, "task": n} for n, row in enumerate(tenths(4))]
    once, often = (figures_of(tmp_path, rows * n)["intervals"]["chr"] for n in (1, 5))
    assert once == often
    assert once[0] < 0.4 < once[1]


def test_every_public_reply_is_scored(tmp_path):
    file = shared_data("replies") / "replies.jsonl"
    figures = score_study(file, inventory=write_inventory(tmp_path)).figures
    assert only(figures, "replies", "unread") == (600, 0)
    assert figures["chr"] < figures["chr_literal"]
