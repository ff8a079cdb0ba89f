"""`audit list`, `show` and `stats`."""

import pytest

from guardrail._reply import Request
from tests.audit import runs
from tests.audit.logs import at
from tests.support.command import guardrail

FILTERS = {
    "": "dcba",
    "--verdict blocked": "b",
    "--verdict failed": "d",
    "--model large": "b",
    "--name fake_one": "ba",
    "--name Fake-Two": "b",
    "--name chrono": "ca",
    "--rule invented-crate": "ba",
    "--tag team=core": "ca",
    "--tag team=core --tag env=ci": "c",
    "--via proxy": "c",
    "--conversation s1": "b",
    "--since 2020-02-01": "dcb",
    "--since 1h": "d",
    "--until 2020-02-01T13:00+02:00": "a",
    "--since 2020-02-01 --name fake_one": "b",
    "--model large --verdict passed": "",
    "--model x'--": "",
}


def test_filters_choose_runs_newest_first(either):
    ids = {}
    with at("2020-01-01T12:00"):
        ids["a"] = either.record("fake_one", "chrono", tags={"team": "core"})
    with at("2020-02-01T12:00"):
        ids["b"] = either.record("fake_one", "fake_two", model="large", conversation="s1")
        ids["c"] = either.record(via="proxy", tags={"team": "core", "env": "ci"})
    failing = either.writer.begin(Request("wrap"), inventory={})
    failing.failed(TimeoutError())
    ids["d"] = failing.id
    letters = {run: letter for letter, run in ids.items()}
    found = {words: "".join(map(letters.get, either.ids(*words.split()))) for words in FILTERS}
    assert found == FILTERS


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("list --since yesterday", "neither an age"),
        ("list --rule invented-crat", "invented-crate"),
        ("list --outcome wouldblock", "would-block"),
        ("stats --language pyton", "python"),
        ("list --tag core", "KEY=VALUE"),
        ("show ffff", "there is no run `ffff`"),
        ("show 0", "more than one run"),
        ("show é%", "there is no run"),
    ],
)
def test_wrong_use_is_explained(log, words, complaint):
    log.record()
    log.record()
    assert complaint in log.run(*words.split(), code=2)


def test_listing_goes_on_past_a_page(log):
    written = [log.record_prose() for _ in range(520)]
    assert log.ids() == written[::-1]
    assert len(log.run("list").splitlines()) == 1 + 20


def test_show_tells_what_was_written_why_it_was_sent_back_and_what_changed(either):
    run = either.record("fake", "chrono", tags={"team": "core"})
    either.record()
    shown = either.run("show", run[:20])
    story = [
        "passed. The code was released.",
        "attempt 1: <reply>:2: `fake` is not in the inventory [invented-crate]",
        "tags          team=core",
        "inventory     snapshot abc",
        "| Parse a date in Rust.",
        "attempt 1: blocked (150 tokens)",
        "| use fake::Date;",
        "crate fake: hallucinated (source: list)",
        "regenerate[invented-crate] <reply>:2:5: `fake` is not in the inventory",
        "| Do not use `fake`.",
        "attempt 2: passed",
        "| -use fake::Date;\n    | +use chrono::Date;",
        "gate cargo passed",
    ]
    places = [shown.index(line) for line in story]
    assert places == sorted(places)


@pytest.mark.parametrize("text", ["line\n" * 100 + "the end", "wide" * 9000 + "the end"])
def test_a_long_text_is_cut_unless_all_is_asked_for(log, text):
    log.record(text=text)
    assert "more characters: --full" in log.run("show")
    assert "the end" in log.run("show", "--full")


def test_a_run_whose_process_died_is_shown_as_unfinished(log):
    rejected = runs.attempt(1, "fake", reprompt="Again.")
    log.writer.begin(Request("wrap"), inventory={}).sent_back(rejected, runs.subjects_of(rejected))
    assert "unfinished. No decision is recorded" in log.run("show")


@pytest.mark.parametrize("command", ["list", "show", "stats"])
def test_a_models_text_cannot_steer_the_terminal_or_forge_a_line(log, command):
    text = "\x1b[2J\x07\u202e\ud800\x0c\nforged"
    log.record(text, "chrono", text=text, model=text, tags={text: text})
    output = log.run(command)
    assert "\\x1b[2J" in output
    assert all(line.isprintable() and not line.startswith("forged") for line in output.split("\n"))


def test_a_terminal_without_unicode_gets_escapes(log):
    log.record(text="größe 🦀")
    shown = guardrail("audit", "show", "--audit", log.address, PYTHONIOENCODING="ascii")
    assert "\\U0001f980" in shown.stdout


def test_a_newcomer_with_no_log_is_told_so():
    listed = guardrail("audit", "list")
    assert (listed.returncode, listed.stdout[:10]) == (0, "No runs in")
    assert "turned off" in guardrail("audit", "list", GUARDRAIL_AUDIT="false").stderr


def test_stats_count_runs_repairs_names_and_cost(either):
    with at("2020-01-01T12:00"):
        either.record()
        either.record("aa", "chrono")
    with at("2020-01-03T12:00"):
        either.record("aa", "bb", "chrono", model="large")
        either.record("aa", "aa")
        either.record_prose()
    stats = either.json("stats")
    assert (stats["runs"], stats["verdicts"]) == (5, {"passed": 4, "blocked": 1})
    assert stats["hallucinated"] == {"count": 3, "of": 4, "rate": 0.75}
    assert {day: each["rate"] for day, each in stats["hallucinated_by_day"].items()} == {
        "2020-01-01": 0.5,
        "2020-01-03": 1,
    }
    assert {name: each["repaired"]["rate"] for name, each in stats["models"].items()} == {
        "small": 0.5,
        "large": 1,
    }
    assert [(each["count"], each["of"]) for each in stats["repaired_by_reprompt"]] == [
        (1, 3),
        (1, 1),
    ]
    assert stats["invented"] == {"aa": 3, "bb": 1}
    assert stats["regeneration"] == {
        "calls": 4,
        "tokens": {"count": 600, "of": 1212, "rate": 600 / 1212},
        "seconds": 2,
    }
    assert "1 of 1 (100%) runs with code" in either.run("stats", "--model", "large")
