"""Which layer answers, and when the registry is asked."""

import subprocess
import sys

import pytest

from guardrail.languages.rust.registry import is_starter
from tests.inventory.asking import ask, days_ago, existences, offline, rules
from tests.support.dump import Dump


def test_each_layer_answers_without_the_next(online, registry, load):
    load(Dump().add("stored"))
    inventory = online(allow=["ours"])
    answers = [
        ask(inventory, "locked", vouched=True),
        *(ask(inventory, name) for name in ("ours", "stored", "serde")),
    ]
    assert [answer.source for answer in answers] == ["project", "allow", "snapshot", "starter"]
    assert {answer.existence for answer in answers} == {"exists"}
    assert registry.requests == []


def test_a_name_that_the_snapshot_lacks_is_confirmed_live(online, registry, load):
    load(Dump().add("stored"))
    registry.publish("since")
    assert existences(online(), "since", "nothing") == ["exists", "absent"]


def test_without_the_registry_a_name_that_the_snapshot_lacks_is_unknown(load):
    load(Dump().add("stored"))
    answer = ask(offline(), "since")
    assert answer.existence == "unknown"
    assert answer.reason.startswith("is not in the snapshot, and could not be looked up")


@pytest.mark.parametrize("details", [{"requirement": "2"}, {"features": ("new",)}])
def test_a_release_that_the_snapshot_lacks_is_confirmed_live(online, registry, load, details):
    path = load(Dump().add("stored"))
    registry.publish("stored", "2.0.0", features={"new": []})
    doubtful = ask(offline(), "stored", **details)
    assert (doubtful.existence, rules(doubtful)) == ("unknown", [])
    confirmed = ask(online(), "stored", **details)
    assert (confirmed.source, rules(confirmed)) == ("live", [])
    assert rules(ask(online(inventory=path), "stored", **details))[0].startswith("bad-")


def test_a_closed_inventory_asks_nobody_and_has_no_starters(online, registry, load):
    registry.publish("since")
    inventory = online(inventory=load(Dump().add("stored")))
    assert existences(inventory, "stored", "since", "serde") == ["exists", "absent", "absent"]
    assert ask(inventory, "since").reason == "is not in the inventory"
    assert registry.requests == []


def test_a_deleted_crate_is_absent_until_it_is_registered_again(online, load):
    path = load(Dump().add("again").delete("again").delete("gone", "2026-02-03"))
    for inventory in (online(), online(inventory=path)):
        assert existences(inventory, "again", "gone") == ["exists", "absent"]
        assert ask(inventory, "gone").reason == "was deleted from the registry on 2026-02-03"


def test_a_deletion_outranks_what_the_registry_said_before_it(online, registry, load):
    registry.publish("gone")
    assert existences(online(), "gone") == ["exists"]
    load(Dump().add("other").delete("gone", days_ago(-1)))
    assert ask(offline(), "gone").reason.startswith("was deleted from the registry")


def test_the_starter_list_only_ever_says_exists():
    assert is_starter("Serde-JSON")
    assert existences(offline(), "serde_json", "not_a_starter") == ["exists", "unknown"]
    assert rules(ask(offline(), "serde", requirement="9", features=("none",))) == []


def test_a_mirror_that_lacks_a_well_known_crate_does_not_make_it_invented(online):
    assert ask(online(), "serde", requirement="1").existence == "exists"


def test_a_starters_version_is_checked_live(online, registry):
    registry.publish("serde", "1.0.200")
    [concern] = ask(online(), "serde", requirement="9").concerns
    assert (concern.rule, concern.suggestions) == ("bad-version", ("1.0.200",))


@pytest.mark.parametrize(("age", "in_force"), [(-1, True), (0, True), (1, False)])
def test_an_entry_lasts_through_its_last_day(age, in_force):
    inventory = offline(
        allow=[{"name": "ours", "expires": days_ago(age)}],
        deny=[{"name": "regex", "expires": days_ago(age)}],
    )
    assert (ask(inventory, "ours").existence == "exists") is in_force
    assert bool(ask(inventory, "regex").concerns) is in_force


@pytest.mark.parametrize("details", [{}, {"vouched": True}, {"is_library": True}])
def test_a_denial_gives_its_reason_and_outranks_everything(details):
    inventory = offline(allow=["serde_json"], deny=[{"name": "Serde-Json", "reason": "too big"}])
    [concern] = ask(inventory, "serde_json", **details).concerns
    assert concern.rule == "unsafe-crate"
    assert concern.message.endswith("denied by policy: too big")


def test_a_denied_package_is_denied_under_its_library_name():
    assert rules(ask(offline(deny=["xml-rs"]), "xml", is_library=True)) == ["unsafe-crate"]


def test_describe_takes_a_package_or_a_library(online, registry):
    registry.publish("xml-rs", "0.8.0")
    inventory = online()
    crate = inventory.describe("xml")
    assert (crate.name, crate.library, crate.latest.version) == ("xml-rs", "xml", "0.8.0")
    assert "XML" in crate.description
    assert inventory.describe("xml-rs") == crate
    assert inventory.describe("nothing") is None


def test_names_holds_the_starters_unless_the_inventory_is_closed(load):
    path = load(Dump().add("Stored-One").delete("gone"))
    assert offline(inventory=path).names() == {"stored_one"}
    assert offline().names() > {"stored_one", "serde"}


def test_a_guard_starts_without_importing_a_registry():
    code = "from guardrail import Guard; Guard(); import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "guardrail.inventory" in loaded
    assert [name for name in loaded if "rust.registry" in name] == []
