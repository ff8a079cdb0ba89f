"""The nearest real names, and the crates that suit a task."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import OSA

from benchmarks.inventory import hits_at_five
from guardrail.files import table_rows
from guardrail.inventory import _nearest, _search
from guardrail.languages.rust.registry import REGISTRY
from tests.inventory.asking import ask, days_ago, offline
from tests.support.dump import Dump


def nearest(inventory, name):
    return [neighbour.package for neighbour in ask(inventory, name).nearest]


def found(inventory, task, limit=5):
    return [crate.name for crate in inventory.search(task, limit)]


def slips(name):
    """Every name that is one edit away, where `x` stands for any new letter."""
    for at in range(len(name) + 1):
        head, tail = name[:at], name[at:]
        yield from (head + "x" + tail, head + "x" + tail[1:], head + tail[1:])
        yield head + tail[1:2] + tail[:1] + tail[2:]


@pytest.mark.parametrize("length", range(1, 17))
def test_the_index_loses_no_name_within_two_edits(length):
    name = "abcdefghijklmnop"[:length]
    typos = {twice for once in slips(name) for twice in slips(once) if twice}
    assert [typo for typo in typos if not _nearest.pieces(name) & _nearest.probes(typo)] == []


def test_a_snapshot_finds_what_a_plain_scan_finds(snapshots, tmp_path):
    chance = random.Random(0)
    names = {"".join(chance.choices("kvw", k=chance.randint(2, 12))) for _ in range(800)}
    (tmp_path / "list").write_text("\n".join(names))
    inventory = offline(inventory=snapshots.add(str(tmp_path / "list"))[0]["path"])

    @settings(max_examples=200)
    @given(st.text("kvwy", min_size=4, max_size=13).filter(lambda name: name not in names))
    def compare(name):
        scanned = sorted((OSA.distance(name, other), other) for other in names)
        ours = [(each.distance, each.package) for each in ask(inventory, name).nearest]
        assert ours == [pair for pair in scanned[:3] if pair[0] <= 2]

    compare()


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("serde_jsonn", "serde_json"),
        ("reqwset", "reqwest"),
        ("Tokyo", "tokio"),
        ("json_serde", "serde_json"),
        ("serde_json_helpers", "serde_json"),
        ("qq", None),
        ("wholly_unlike_anything", None),
    ],
)
def test_with_nothing_imported_the_starter_list_suggests(online, name, first):
    assert nearest(online(), name)[:1] == ([first] if first else [])


def test_of_two_as_near_the_more_used_comes_first(load):
    dump = Dump().add("widgeta", downloads=20_000).add("widgetb", downloads=90_000)
    inventory = offline(inventory=load(dump.add("widgetyy", downloads=10**9)))
    assert nearest(inventory, "widgetx") == ["widgetb", "widgeta", "widgetyy"]


def test_nothing_is_offered_that_a_check_would_reject(load):
    dump = Dump().add("widget-a").add("widget-b").add("widget-c", created=days_ago(1))
    dump.add("widget-d", yanked=["1.0.0"]).delete("widget-e")
    inventory = offline(inventory=load(dump), deny=["widget-b"])
    assert nearest(inventory, "widget-x") == found(inventory, "a widget") == ["widget-a"]


def test_retrieval_from_the_starter_list_keeps_its_recall():
    hits = hits_at_five(offline())
    assert len(hits) >= 50
    assert sum(hits) / len(hits) >= 0.8


def test_only_the_most_downloaded_recently_are_searched(load, monkeypatch):
    monkeypatch.setattr(_search, "SEARCHED", 2)
    dump = Dump().add("faded", description="zither", downloads=10**9, recent=1)
    dump.add("second", description="zither", recent=50).add("top", description="zither", recent=99)
    assert found(offline(inventory=load(dump)), "tune a zither") == ["top", "second"]


def test_a_crate_that_the_task_names_comes_first(load):
    load(Dump().add("serde_json").add("serde_yaml").add("serde-odd"))
    assert found(offline(), "Parse JSON or YAML with serde-odd")[0] == "serde-odd"


def test_a_closed_list_offers_only_its_own(tmp_path):
    (tmp_path / "list").write_text("ureq\nregex\n")
    assert found(offline(inventory=tmp_path / "list"), "an HTTP client") == ["ureq"]


@given(st.text() | st.sampled_from(['"', "NEAR(a b) AND NOT *", "key: ^x", "\ud800", "a " * 9999]))
def test_any_text_is_only_words(task):
    assert len(found(offline(), task, 3)) <= 3


def test_the_starter_list_describes_several_hundred_crates_once_each():
    assert len(REGISTRY.starters) == len(table_rows(REGISTRY.starter_list)) > 500
    assert all(crate.description for crate in REGISTRY.starters.values())


def test_the_verb_that_sets_a_task_is_not_searched_for():
    assert found(offline(), "Build a terminal UI") == found(offline(), "terminal UI")
    assert "prost-build" in found(offline(), "a build script")
