"""What can be wrong with a crate that exists."""

import json

import pytest

from guardrail import GuardrailError
from tests.inventory.asking import ask, days_ago, offline, rules
from tests.support.dump import Dump


@pytest.mark.parametrize(
    ("feature", "real"),
    [
        ("derive", True),
        ("default", True),
        ("helper", True),
        ("alias", True),
        ("helper/anything", True),
        ("hidden", False),
        ("original", False),
        ("rich", False),
        ("Derive", False),
    ],
)
def test_features_include_optional_dependencies_that_no_feature_hides(load, feature, real):
    dump = Dump().add("helper").add("hidden").add("original")
    optional = ["helper", "hidden", ("original", "alias")]
    dump.add("rich", features={"derive": ["dep:hidden"]}, optional=optional)
    answer = ask(offline(inventory=load(dump)), "rich", features=(feature,))
    assert rules(answer) == ([] if real else ["bad-feature"])


def test_a_feature_counts_if_any_matching_release_has_it(online, registry):
    registry.publish("shrunk", "1.0.0", features={"derive": []})
    registry.publish("shrunk", "1.1.0")
    inventory = online()
    assert rules(ask(inventory, "shrunk", requirement="1", features=("derive",))) == []
    assert rules(ask(inventory, "shrunk", requirement="1.1", features=("derive",))) != []
    [concern] = ask(inventory, "shrunk", requirement="=1.0.0", features=("derives",)).concerns
    assert concern.suggestions == ("derive",)


@pytest.mark.parametrize(
    ("age", "yanked", "suspect"),
    [(29, [], True), (30, [], False), (99, ["1.0.0", "1.1.0"], True), (99, ["1.1.0"], False)],
)
def test_very_new_or_wholly_yanked_is_suspect_unless_somebody_vouches(load, age, yanked, suspect):
    facts = {"created": days_ago(age), "versions": ["1.0.0", "1.1.0"], "yanked": yanked}
    path = load(Dump().add("doubtful", **facts))
    assert rules(ask(offline(), "doubtful")) == ["suspect-crate"] * suspect
    assert rules(ask(offline(), "doubtful", vouched=True)) == []
    assert rules(ask(offline(allow=["doubtful"]), "doubtful")) == []
    assert rules(ask(offline(allow=["doubtful"], inventory=path), "doubtful")) == []


def test_an_index_without_times_makes_nothing_new(online, registry):
    registry.publish("old", "1.0.0", published=None)
    registry.publish("old", "1.1.0", published=f"{days_ago(1)}T00:00:00Z")
    assert rules(ask(online(), "old")) == []


@pytest.mark.parametrize(
    ("name", "downloads", "twins"),
    [
        ("gigantik", 50, ("gigantic",)),
        ("gigantik", 50_000, None),
        ("gigantxx", 50, None),
        ("modesty", 50, None),
        ("serde_jsom", 50, ("serde_json",)),
        ("rant", 50, None),
    ],
)
def test_an_obscure_crate_one_edit_from_a_popular_one_looks_alike(load, name, downloads, twins):
    dump = Dump().add("gigantic", downloads=5_000_000).add("modest", downloads=20_000)
    load(dump.add(name, downloads=downloads))
    found = [(concern.rule, concern.suggestions) for concern in ask(offline(), name).concerns]
    assert found == ([("look-alike", twins)] if twins else [])
    assert rules(ask(offline(allow=[name]), name)) == []


def test_with_no_snapshot_obscurity_is_judged_by_the_index(online, registry):
    registry.publish("serde_jsom")
    for minor in range(5):
        registry.publish("serde_json5", f"1.{minor}.0")
    assert rules(ask(online(), "serde_jsom")) == ["look-alike"]
    assert rules(ask(online(), "serde_json5")) == []


@pytest.fixture
def advisories(tmp_path):
    def write(package, facts='categories = ["malicious"]', **versions):
        file = tmp_path / f"advisory-db/crates/{package}/RUSTSEC-2099-0001.md"
        file.parent.mkdir(parents=True)
        ranges = "".join(f"{kind} = {json.dumps(each)}\n" for kind, each in versions.items())
        front = f'[advisory]\nid = "{file.stem}"\npackage = "{package}"\n{facts}\n'
        file.write_text(f"```toml\n{front}[versions]\n{ranges}```\n\n# It was malicious\n")
        return file.parents[2]

    return write


@pytest.mark.parametrize(
    ("facts", "unsafe"),
    [
        ('categories = ["code-execution", "malicious"]', True),
        ("expect-deleted = true", True),
        ("expect-deleted = false", False),
        ('categories = ["memory-corruption"]', False),
        ('categories = ["malicious"]\nwithdrawn = "2099-02-01"', False),
    ],
)
def test_only_standing_reports_of_malice_count(advisories, facts, unsafe):
    inventory = offline(advisories=advisories("bad-one", facts, patched=[]), allow=["bad-one"])
    assert rules(ask(inventory, "bad_one")) == ["unsafe-crate"] * unsafe


@pytest.mark.parametrize(
    ("requirement", "unsafe"),
    [(None, False), ("1", False), ("=1.0.0", False), ("~1.1", True), ("=1.1.7", True)],
)
def test_a_good_crate_with_bad_releases_is_judged_by_version(advisories, load, requirement, unsafe):
    path = load(Dump().add("mixed", ["1.0.0", "1.1.0", "1.2.0"]))
    checkout = advisories("mixed", patched=[">= 1.2.0"], unaffected=["< 1.1.0"])
    answer = ask(offline(advisories=checkout, inventory=path), "mixed", requirement=requirement)
    assert ("unsafe-crate" in rules(answer)) is unsafe


def test_the_gates_can_ask_about_one_release(advisories):
    inventory = offline(advisories=advisories("mixed", unaffected=["< 1.1.0", "> 1.1.0"]))
    assert inventory.concerns_for("mixed", "1.0.0") == []
    [concern] = inventory.concerns_for("mixed", "1.1.0")
    assert concern.message == "`mixed` 1.1.0 was reported as malicious (RUSTSEC-2099-0001)"


def test_a_malicious_crate_that_the_registry_removed_is_still_named_so(advisories, online):
    answer = ask(online(advisories=advisories("removed")), "removed")
    assert (answer.existence, rules(answer)) == ("absent", ["unsafe-crate"])


def test_the_evidence_says_whether_advisories_were_loaded(advisories):
    assert offline().evidence()["advisories"] == {"loaded": False}
    loaded = offline(advisories=advisories("bad")).evidence()["advisories"]
    assert (loaded["loaded"], loaded["count"]) == (True, 1)
    assert offline(advisories=advisories("worse")).evidence()["advisories"] != loaded


def test_a_wrong_checkout_is_an_error_not_a_silence(advisories, tmp_path):
    with pytest.raises(GuardrailError, match="holds no advisories"):
        offline(advisories=tmp_path).prepare()
    with pytest.raises(GuardrailError, match=r"RUSTSEC-2099-0001.md is not an advisory"):
        offline(advisories=advisories("bad", patched=["soon"])).prepare()
    (tmp_path / "advisory-db/crates/bad/RUSTSEC-2099-0001.md").write_text("")
    with pytest.raises(GuardrailError, match="does not begin with a block of TOML"):
        offline(advisories=tmp_path / "advisory-db").prepare()
