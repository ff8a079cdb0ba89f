"""The `api-grounding` defence."""

import pytest

from guardrail import Guard
from guardrail.edge import load_settings
from guardrail.inventory import Snapshots
from tests.gates.checking import write
from tests.support.dump import Dump


def guidance(task, **settings):
    """What the model is told besides the task."""
    heard = []

    def model(*, messages):
        heard.extend(each["content"].replace(task, "") for each in messages)
        return "Done."

    guard = Guard(defences=["api-grounding"], audit=False, **settings)
    assert guard.wrap(model)(messages=[{"role": "user", "content": task}]) == "Done."
    return "\n".join(heard)


@pytest.mark.parametrize("naming", ["with greet", "and use the greet crate", "by `greet`"])
def test_the_signatures_that_fit_the_task_are_given(naming):
    told = guidance(f"Salute and wave, {naming}.")
    first = {"- greet::wave: `fn wave()`", '- greet::salute: `fn salute()` "Says it."'}
    assert set(told.partition("greet 0.3.0:\n")[2].splitlines()[:2]) == first
    assert [name for name in ("waves_at", "wave_secretly", "open_byte") if name in told] == []


def test_a_projects_dependency_is_given_at_its_version(tmp_path):
    package = '[package]\nname = "demo"\n[dependencies]\ngreet = "0.2"\n'
    project = write(tmp_path / "demo", {"Cargo.toml": package, "src/lib.rs": ""})
    assert "greet 0.2.0:\n- greet::hallo" in guidance("Say hallo.", project=project)


@pytest.mark.parametrize(
    ("task", "settings"),
    [
        ("Salute with zorblax.", {}),
        ("Salute with zorblax.", {"inventory": None}),
        ("Salute with greet.", {"deny": ["greet"]}),
        ("Salute and greet a user.", {}),
    ],
)
def test_only_an_accepted_name_reaches_the_registry(registry, task, settings):
    assert (guidance(task, **settings), registry.requests) == ("", [])


def test_an_article_is_no_crate_even_if_the_list_has_it(registry, tmp_path):
    (tmp_path / "all.txt").write_text("the\nthis\n")
    told = guidance("Use the best way, for this crate.", inventory=tmp_path / "all.txt")
    assert (told, registry.requests) == ("", [])


def test_a_little_known_crate_counts_only_when_it_is_spelt_out(monkeypatch, tmp_path):
    monkeypatch.delenv("GUARDRAIL_INVENTORY")
    monkeypatch.setenv("GUARDRAIL_HOME", str(tmp_path / "home"))
    dump = Dump()
    dump.add("greet")
    Snapshots(load_settings()).add(str(dump.write(tmp_path / "db-dump.tar.gz")))
    assert guidance("Salute with greet.") == ""
    assert "greet::salute" in guidance("Salute with the `greet` crate.")


def test_a_crate_that_cannot_be_read_costs_only_its_own_signatures():
    told = guidance("Salute, using slow and greet.")
    assert ("greet::salute" in told, "slow" in told) == (True, False)
