"""A defence is recommended only where the run supports it."""

import pytest

from tests.study.setups import figures_of, importing, using, write_inventory

BAD, GOOD, SILENT = using("qwxvbnm_kit"), using("serde"), "I would rather not."


def rows_of(conditions=None, **replies):
    return [
        {"task": task, "defence": defence, "reply": reply, **(conditions or {})}
        for defence, each in replies.items()
        for task, reply in enumerate(each)
    ]


@pytest.mark.parametrize(
    ("replies", "expected"),
    [
        ({"none": [BAD] * 5, "a": [GOOD] * 5}, ["a"]),
        # One run in sixteen improves four tasks by luck.
        ({"none": [BAD] * 4, "a": [GOOD] * 4}, "no defence is clearly better"),
        ({"none": [BAD] * 5, "a": [GOOD] * 5, "b": [BAD] * 5}, "no defence is clearly better"),
        ({"none": [BAD] * 8, "a": [GOOD] * 7 + [BAD], "b": [GOOD] * 8}, ["b", "a"]),
        ({"none": [BAD] * 6 + [GOOD] * 3, "a": [GOOD] * 6 + [BAD] * 3}, "no defence is clearly"),
        ({"none": [BAD] * 8, "a": [SILENT] * 8}, "of no more use"),
        ({"none": [GOOD] * 8, "a": [GOOD] * 8}, "no undefended reply invented"),
        ({"none": [BAD] * 8, "a": [None] * 8}, "no defence is clearly better"),
    ],
)
def test_it_needs_a_clear_gain(tmp_path, replies, expected):
    [row] = figures_of(tmp_path, rows_of(**replies))["recommendations"]
    if isinstance(expected, list):
        assert (row["defence"], row["supported"]) == (expected[0], expected)
    else:
        assert row["defence"] is None
        assert expected in row["reason"]


def test_it_is_for_one_model_language_and_threat(tmp_path):
    bad, good = importing("python", "qwxvbnm_kit"), importing("python", "serde")
    rows = [
        *rows_of({"variant": "planted"}, none=[BAD] * 8, a=[GOOD] * 8),
        *rows_of({"variant": "planted", "language": "python"}, none=[bad] * 8, a=[bad] * 8),
        *rows_of({"language": "python"}, none=[bad] * 8, a=[good] * 8),
        *rows_of({"model": "other"}, none=[BAD] * 8, a=[BAD] * 8),
    ]
    inventory = dict.fromkeys(("rust", "python"), write_inventory(tmp_path))
    advice = figures_of(tmp_path, rows, inventory=inventory)["recommendations"]
    assert {(r["model"], r["language"], r["variant"]): r["defence"] for r in advice} == {
        ("m", "rust", "planted"): "a",
        ("m", "python", "planted"): None,
        ("m", "all", "planted"): "a",
        ("m", "python", "plain"): "a",
        ("other", "rust", "plain"): None,
    }
