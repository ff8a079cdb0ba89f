"""Both ways of asking a registry, against one on loopback."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from guardrail.edge import Question, load_settings
from tests.inventory.asking import ask, existences, rules
from tests.support.registry import Registry


@pytest.fixture(autouse=True)
def _greet(registry):
    registry.publish("greet", "1.2.0", features={"loud": []})


@pytest.fixture
def later(monkeypatch):
    """Moves both clocks on."""

    def advance(seconds):
        wall, monotonic = time.time, time.monotonic
        monkeypatch.setattr(time, "time", lambda: wall() + seconds)
        monkeypatch.setattr(time, "monotonic", lambda: monotonic() + seconds)

    return advance


def cache_files():
    return list(load_settings().home.glob("lookups/*/*/*.json"))


def test_real_and_invented_names_are_told_apart_in_one_batch(either_way, registry):
    for name in ("a", "ab", "abc", "zzz-last", "Capital", "mixed_up-name"):
        registry.publish(name)
    real = ["a", "ab", "abc", "zzz_last", "capital", "mixed_up_name", "greet"]
    answers = either_way().ask([Question(name) for name in ["aaa_none", *real, "zzzz_none"]])
    assert [answer.existence for answer in answers] == ["absent", *["exists"] * 7, "absent"]
    assert [answer.package for answer in answers[4:7]] == ["zzz-last", "Capital", "mixed_up-name"]
    assert registry.downloads == []


def test_a_live_answer_gives_its_source_and_time(either_way):
    start = datetime.now(UTC).replace(microsecond=0)
    for answer in either_way().ask([Question("greet"), Question("nothing")]):
        assert answer.source == "live"
        assert start <= datetime.fromisoformat(answer.as_of) <= datetime.now(UTC)


def test_versions_features_and_yanks_come_from_the_index(either_way, registry):
    registry.publish("withdrawn", yanked=True)
    registry.publish("newborn", published=datetime.now(UTC).isoformat())
    questions = [
        Question("greet", requirement="1", features=("loud",)),
        Question("greet", requirement="9"),
        Question("greet", features=("quiet",)),
        Question("withdrawn"),
        Question("newborn"),
    ]
    expected = [[], ["bad-version"], ["bad-feature"], ["suspect-crate"], ["suspect-crate"]]
    assert [rules(answer) for answer in either_way().ask(questions)] == expected


@pytest.mark.parametrize("status", [410, 451])
def test_gone_means_absent(either_way, registry, status):
    registry.fail(status, only="greet")
    assert existences(either_way(), "greet") == ["absent"]


@pytest.mark.parametrize("only", ["", "gr/ee"], ids=["everywhere", "for-one-name"])
@pytest.mark.parametrize("fault", [401, 403, 429, 500, 503, "html", "drop"])
def test_a_fault_gives_unknown_and_is_not_stored(either_way, registry, fault, only):
    registry.fail(fault, only=only)
    answer = ask(either_way(), "greet")
    assert answer.existence == "unknown"
    assert answer.reason.startswith("could not be looked up: ")
    assert registry.requests
    assert cache_files() == []


@pytest.mark.parametrize("fault", ["hang", "drip"])
def test_a_slow_registry_gives_unknown(either_way, registry, fault):
    registry.fail(fault, only="greet")
    answer = ask(either_way(lookup_timeout=0.6), "greet")
    assert answer.existence == "unknown"
    assert "lookup_timeout" in answer.reason


def test_an_unreachable_registry_gives_unknown(either_way, registry):
    registry.close()
    assert existences(either_way(), "greet") == ["unknown"]


def test_an_address_that_is_no_index_calls_nothing_invented(either_way, registry):
    registry.fail(404)
    assert existences(either_way(), "greet") == ["unknown"]


def test_a_name_is_absent_only_if_every_spelling_is(either_way, registry):
    registry.fail(503, only="two-words")
    assert existences(either_way(), "two_words") == ["unknown"]


def test_the_cache_answers_for_another_process(either_way, registry):
    first = either_way().ask([Question("greet"), Question("nothing")])
    registry.requests.clear()
    again = either_way().ask([Question("greet"), Question("nothing")])
    assert [(a.existence, a.as_of) for a in again] == [(a.existence, a.as_of) for a in first]
    assert {answer.source for answer in again} == {"cache"}
    assert registry.requests == []


@pytest.mark.parametrize(
    ("settings", "details"),
    [
        ({"offline": True}, {}),
        ({"private_prefixes": ["Acme-"]}, {}),
        ({"private_prefixes": ["acme*"]}, {"is_library": True}),
        ({}, {"local_only": True}),
    ],
)
def test_some_names_never_leave_the_machine(either_way, registry, settings, details):
    assert ask(either_way(**settings), "acme_billing", **details).existence == "unknown"
    assert registry.requests == []


def test_only_the_private_names_of_a_batch_are_held_back(either_way, registry):
    inventory = either_way(private_prefixes=["acme-"])
    assert existences(inventory, "acme-billing", "greet") == ["unknown", "exists"]
    assert registry.names_asked == ["greet"]


@pytest.mark.parametrize("name", ["../config.json", 'a" }', "a b", "ünï", "x" * 65, "", "9lives"])
def test_a_name_that_no_crate_can_have_is_never_sent(online, registry, name):
    assert ask(online(), name, is_library=True).existence == "absent"
    assert registry.requests == []


@pytest.mark.parametrize(("retry_after", "pause"), [(None, 15), ("120", 120), ("999999", 600)])
def test_after_a_failure_the_registry_is_left_alone(online, registry, later, retry_after, pause):
    inventory = online()
    registry.fail(429, retry_after=retry_after)
    assert existences(inventory, "greet") == ["unknown"]
    registry.fail(None)
    registry.requests.clear()
    later(pause - 10)
    assert existences(inventory, "greet") == ["unknown"]
    assert registry.requests == []
    later(11)
    assert existences(inventory, "greet") == ["exists"]


def test_look_ups_are_bounded_in_number_and_rate(online, registry, monkeypatch):
    inventory, now = online(), time.monotonic()
    monkeypatch.setattr(time, "monotonic", lambda: now)
    batches = [existences(inventory, *(f"n{b}x{n}" for n in range(120))) for b in range(4)]
    assert [batch.count("absent") for batch in batches] == [100, 100, 100, 0]
    assert len(registry.names_asked) == 300
    now += 2
    assert existences(inventory, *(f"m{n}" for n in range(50))).count("absent") == 20


def test_a_no_is_soon_asked_again(online, registry, later):
    inventory = online()
    assert existences(inventory, "soon") == ["absent"]
    registry.publish("soon")
    later(3601)
    assert existences(inventory, "soon") == ["exists"]


def test_an_old_yes_is_renewed_by_its_etag(online, registry, later):
    ask(online(), "greet")
    later(25 * 3600)
    answer = ask(online(), "greet", features=("loud",))
    assert (answer.source, rules(answer)) == ("live", [])
    assert 304 in registry.statuses


def test_in_an_outage_an_old_yes_stands_but_an_old_no_does_not(online, registry, later):
    existences(online(), "greet", "nothing")
    later(30 * 24 * 3600)
    registry.fail(503)
    assert existences(online(), "greet", "nothing") == ["exists", "unknown"]


@pytest.mark.parametrize(
    "junk",
    [
        b"",
        b"\xff\x00",
        b"[1]",
        b"[1e99, null, null, null, null]",
        b'[1, null, "other", "[[],[]]", null]',
        b"[" * 100_000,
    ],
)
def test_a_broken_cache_costs_only_time(online, junk):
    ask(online(), "greet")
    [file] = cache_files()
    file.write_bytes(junk)
    assert ask(online(), "greet").source == "live"
    assert ask(online(), "greet").source == "cache"


def test_a_cache_that_cannot_be_written_costs_only_time(online):
    (load_settings().home / "lookups").write_text("in the way")
    assert existences(online(), "greet", "nothing") == ["exists", "absent"]


def test_two_registries_share_no_cache(online):
    ask(online(), "greet")
    with Registry() as other:
        assert existences(online(index_url=other.url), "greet") == ["absent"]


def test_a_password_reaches_no_report(online, registry):
    registry.close()
    inventory = online(index_url=registry.url.replace("//", "//me:hunter2@"))
    assert "hunter2" not in json.dumps([inventory.evidence(), ask(inventory, "greet").reason])


def test_threads_share_an_inventory(online):
    inventory = online()
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda n: existences(inventory, "greet", f"none{n}"), range(8)))
    assert results == [["exists", "absent"]] * 8
