"""format1/snapshot.db is what the first release made of `dump()`. Never write it again."""

import shutil
from datetime import date
from pathlib import Path

import pytest

from guardrail.edge import load_settings
from tests.inventory.asking import ask, offline, rules
from tests.support.dump import Dump

SNAPSHOT = Path(__file__).parent / "format1/snapshot.db"
HASH = "307ac4595e59b65973612451fa71f19a9adfd59602b2f9781215ca8ad41bfe33"


def dump():
    return (
        Dump()
        .add("helper")
        .add(
            "Zither-Tuner",
            ["0.9.0", "1.0.0", "1.1.0", "2.0.0-rc.1"],
            description="Tunes stringed instruments",
            features={"fast": []},
            optional=["helper"],
            yanked=["1.1.0"],
            downloads=2_000_000,
            created="2019-05-06",
        )
        .delete("gone")
    )


@pytest.fixture(params=["closed", "left in use", "imported"])
def inventory(request, snapshots):
    if request.param == "closed":
        return offline(inventory=SNAPSHOT)
    if request.param == "imported":
        snapshots.add(str(SNAPSHOT))
    else:
        (folder := load_settings().home / "snapshots").mkdir(parents=True)
        shutil.copy(SNAPSHOT, folder / f"{HASH}.db")
        (folder / "current").write_text(f"{HASH}.db")
    return offline()


def test_it_gives_every_fact(inventory):
    about = {"hash": HASH, "kind": "dump", "date": "2026-03-01", "crates": 2, "versions": 5}
    assert inventory.evidence()["snapshot"] == about
    crate = inventory.describe("zither_tuner")
    assert (crate.name, crate.latest.version) == ("Zither-Tuner", "1.0.0")
    assert (crate.features, crate.downloads) == (("fast", "helper"), 2_000_000)
    assert crate.first_published == date(2019, 5, 6)
    assert "was deleted from the registry on 2026-02-01" in ask(inventory, "gone").reason
    assert inventory.search("stringed instruments")[0].name == "Zither-Tuner"


def test_its_indexes_suggest_and_its_yanks_count():
    inventory = offline(inventory=SNAPSHOT)
    assert [each.package for each in ask(inventory, "zither_tunr").nearest] == ["Zither-Tuner"]
    assert rules(ask(inventory, "zither-tuner", requirement="=1.1.0")) == ["bad-version"]


def test_the_same_dump_has_the_same_hash_today(load):
    assert Path(load(dump())).stem == HASH
