"""The lockfile gate, and how versions and features are chosen, against a registry on loopback."""

import pytest

from guardrail._artifacts import Artifact, Dependency, Inspection, Subject
from guardrail._config import load_settings
from guardrail.inventory import Inventory
from guardrail.languages.rust.build._gates import RustGates
from tests.gates.checking import check, fenced, gate, manifest, rules, write
from tests.support.command import guardrail
from tests.support.registry import Registry

pytestmark = pytest.mark.slow

HELLO = "pub fn hello() {}"
GREETS = fenced("fn main() { greet::hello(); }")


def test_the_lockfile_gate_runs_first_and_records_what_was_resolved(registry):
    registry.publish("letters", "0.2.0")
    registry.publish("greet", "1.2.0", source=HELLO, dependencies={"letters": "0.2"})
    report = check(GREETS)
    assert [(each.gate, each.status) for each in report.gates[:2]] == [
        ("lockfile", "passed"),
        ("cargo", "passed"),
    ]
    assert gate(report, "lockfile").details["packages"] == ["greet 1.2.0", "letters 0.2.0"]


@pytest.mark.parametrize(
    ("reply", "gates"), [(GREETS, ["lockfile"]), (manifest('greet = "1"'), None)]
)
def test_resolving_alone_downloads_nothing(registry, reply, gates):
    registry.publish("greet", source=HELLO)
    assert gate(check(reply, gates=gates), "lockfile").status == "passed"
    assert registry.downloads == []


@pytest.mark.parametrize("barred_by", ["deny", "advisories"])
def test_a_barred_transitive_crate_fails_and_is_never_fetched(registry, tmp_path, barred_by):
    registry.publish("trojan")
    registry.publish("greet", source=HELLO, dependencies={"trojan": "1"})
    advisory = (
        '```toml\n[advisory]\nid = "RUSTSEC-2000-0001"\npackage = "trojan"\ndate = "2000-01-01"\n'
        'categories = ["malicious"]\n[versions]\npatched = []\n```\n# Malicious\n'
    )
    database = write(tmp_path / "db", {"crates/trojan/RUSTSEC-2000-0001.md": advisory})
    report = check(GREETS, **{barred_by: {"deny": ["trojan"], "advisories": database}[barred_by]})
    assert (gate(report, "lockfile").status, gate(report).status) == ("failed", "skipped")
    assert (rules(report), report.findings[0].name) == (["unsafe-crate"], "greet")
    assert registry.downloads == []


def test_declared_versions_that_conflict_fail(registry):
    registry.publish("letters", "1.0.0")
    registry.publish("letters", "1.1.0")
    registry.publish("greet", source=HELLO, dependencies={"letters": "=1.0.0"})
    report = check(manifest('greet = "1"', 'letters = "=1.1.0"') + GREETS)
    assert (gate(report, "lockfile").status, rules(report)) == ("failed", ["bad-version"])


def test_a_suspect_crate_is_not_fetched_even_if_policy_lets_it_through(registry):
    registry.publish("greet", source=HELLO, published="2999-01-01T00:00:00Z")
    report = check(GREETS, rules={"suspect-crate": "allow"})
    assert (gate(report).status, registry.downloads) == ("inconclusive", [])


def test_a_closed_inventory_keeps_an_unlisted_crate_from_the_registry(registry, tmp_path):
    registry.publish("greet", source=HELLO)
    settings = load_settings(inventory=write(tmp_path, {"list.txt": "other"}) / "list.txt")
    subject = Subject((Artifact("source", "fn main() { greet::hello(); }"),))
    inspection = Inspection(subject, dependencies=(Dependency("greet", "greet"),))
    lockfile = RustGates(settings, Inventory(settings)).run(inspection).results[0]
    assert (lockfile.status, registry.requests) == ("inconclusive", [])


@pytest.mark.parametrize(("fault", "only"), [(503, "/index/"), (503, "/crates/"), (404, "greet")])
def test_an_outage_is_inconclusive_and_is_not_remembered(registry, tmp_path, fault, only):
    registry.publish("greet", source=HELLO)
    inventory = write(tmp_path, {"list.txt": "greet"}) / "list.txt"
    registry.fail(fault, only=only)
    assert check(GREETS, inventory=inventory).verdict == "unverified"
    registry.fail(None)
    assert check(GREETS, inventory=inventory).verdict == "passed"


def test_offline_asks_nothing_and_uses_what_is_there(registry, tmp_path):
    registry.publish("greet", source=HELLO)
    inventory = write(tmp_path, {"list.txt": "greet"}) / "list.txt"
    report = check(GREETS, inventory=inventory, offline=True)
    assert (report.verdict, registry.requests) == ("unverified", [])
    check(GREETS, inventory=inventory)
    registry.requests.clear()
    report = check(GREETS.replace("main()", "main( )"), inventory=inventory, offline=True)
    assert (report.verdict, registry.requests) == ("passed", [])


def test_a_crate_is_fetched_from_the_index_that_vouched_for_it(registry):
    with Registry() as other:
        other.publish("greet", source=HELLO)
        assert check(GREETS, index_url=other.url).verdict == "passed"
    assert registry.requests == []


def test_the_same_version_from_another_registry_is_another_crate(registry):
    registry.publish("greet", source=HELLO)
    assert check(GREETS).verdict == "passed"
    with Registry() as other:
        other.publish("greet", source="pub fn hallo() {}")
        assert rules(check(GREETS, index_url=other.url)) == ["fabricated-api"]


@pytest.mark.parametrize(
    ("function", "declared", "expected"),
    [
        ("in_4", "", "greet 0.4.0"),
        ("in_3", "", "greet 0.3.0"),
        ("in_2", "", "greet 0.2.0"),
        ("in_1", "", "failed"),
        ("in_3", manifest('greet = "0.4"'), "failed"),
        ("in_3", fenced("cargo add greet", "sh"), "failed"),
        ("in_3", manifest('greet = "0.4"') + "or\n" + manifest('greet = "0.3"'), "greet 0.3.0"),
    ],
)
def test_without_a_version_two_earlier_series_are_tried(registry, function, declared, expected):
    for minor in range(1, 5):
        registry.publish("greet", f"0.{minor}.0", source=f"pub fn in_{minor}() {{}}")
    result = gate(check(declared + fenced(f"fn main() {{ greet::{function}(); }}")))
    passed = result.status == "passed"
    assert (result.details["compiled_with"][0] if passed else result.status) == expected


def test_an_older_api_is_not_called_fabricated_when_the_mistake_is_another(registry):
    registry.publish("greet", "1.0.0", source=HELLO)
    registry.publish("greet", "2.0.0", source="")
    report = check(fenced('fn main() { greet::hello(); let _: u8 = ""; }'))
    assert rules(report) == ["build-error"]


def test_the_release_that_comes_closest_names_the_fabricated_method(registry):
    registry.publish(
        "greet", "1.0.0", source="pub struct Greeter;\npub fn old() -> Greeter { Greeter }"
    )
    registry.publish("greet", "2.0.0", source="")
    assert [f.name for f in check(fenced("fn main() { greet::old().fly(); }")).findings] == ["fly"]


def test_an_older_release_is_tried_without_the_features_that_it_lacks(registry):
    registry.publish("tokio", "0.1.0", source=HELLO)
    registry.publish("tokio", "1.0.0", features={"full": []})
    result = gate(check(fenced("fn main() { tokio::hello(); }")))
    assert (result.status, result.details["compiled_with"]) == ("passed", ["tokio 0.1.0"])


def test_a_name_from_an_older_prelude_is_found(registry):
    registry.publish("greet", "1.0.0", source=f"pub mod prelude {{ {HELLO} }}")
    registry.publish("greet", "2.0.0", source="pub mod prelude {}")
    assert check(fenced("use greet::prelude::*;\nfn main() { hello(); }")).verdict == "passed"


def test_a_failure_does_not_stand_while_an_older_series_is_out_of_reach(registry):
    registry.publish("greet", "1.0.0", source=HELLO)
    registry.publish("greet", "2.0.0", source="")
    registry.fail(503, only="/1.0.0/download")
    assert gate(check(GREETS)).status == "inconclusive"


def test_a_mistake_of_ownership_needs_no_older_release(registry):
    for version in ("1.0.0", "2.0.0"):
        registry.publish("greet", version, source="pub fn hello(_: String) {}")
    code = "fn main() { let s = String::new(); greet::hello(s); greet::hello(s); }"
    assert (rules(check(fenced(code))), registry.downloads) == (["build-error"], ["greet"])


def test_a_release_for_a_newer_compiler_is_passed_over(registry):
    registry.publish("greet", "1.0.0", source=HELLO)
    registry.publish("greet", "1.1.0", source=HELLO)
    registry._entries["/index/gr/ee/greet"]["1.1.0"]["rust_version"] = "1.999"
    assert gate(check(GREETS)).details["compiled_with"] == ["greet 1.0.0"]


@pytest.mark.parametrize("call", ["greet::loud::hello()", "greet::Greeter.shout()"])
def test_features_are_inferred_unless_the_reply_declares_the_crate(registry, call):
    source = (
        '#[cfg(feature = "loud")]\npub mod loud { pub fn hello() {} }\npub struct Greeter;\n'
        'impl Greeter {\n    #[cfg(feature = "loud")]\n    pub fn shout(&self) {}\n}'
    )
    registry.publish("greet", source=source, features={"loud": [], "other": []})
    code = fenced(f"fn main() {{ {call}; }}")
    assert gate(check(code)).details["compiled_with"] == ["greet 1.0.0 (loud)"]
    assert rules(check(manifest('greet = "1"') + code)) == ["missing-feature"]


@pytest.mark.parametrize(
    "tables",
    [
        'greet = { version = "1", optional = true }\n[features]\ndefault = ["greet/loud"]',
        'greet = { workspace = true, features = ["loud"] }\n[workspace.dependencies]\ngreet = "1"',
    ],
)
def test_a_feature_may_be_turned_on_from_elsewhere_in_the_manifest(registry, tables):
    registry.publish("greet", source=f'#[cfg(feature = "loud")]\n{HELLO}', features={"loud": []})
    assert check(manifest(tables) + GREETS).verdict == "passed"


def test_a_derive_crate_brings_the_crate_that_its_output_names(registry):
    registry.publish("serde")
    registry.publish("serde_derive", source=HELLO)
    report = check(fenced("fn main() { serde_derive::hello(); }"))
    assert "serde 1.0.0" in gate(report, "lockfile").details["packages"]


def test_variants_and_reexports_are_among_the_nearest(registry):
    source = "mod a { pub fn say_hello() {} }\npub use a::say_hello;\npub enum Mood {\n    Glad,\n}"
    registry.publish("greet", source=source)
    report = check(fenced("fn main() { greet::welcome(); greet::Mood::Happy; }"))
    found = {each.name: each.suggestions for each in report.findings}
    assert found == {"welcome": ["say_hello"], "Happy": ["Glad"]}


def test_a_fabricated_method_comes_with_the_nearest_real_ones(registry):
    methods = "".join(f"    pub fn {name}(&self) {{}}\n" for name in ("wave", "say_hello", "bow"))
    registry.publish("greet", source=f"pub struct Greeter;\nimpl Greeter {{\n{methods}}}")
    [finding] = check(fenced("fn main() { greet::Greeter.hello_to_everyone(); }")).findings
    assert (finding.rule, finding.suggestions[0]) == ("fabricated-api", "say_hello")


@pytest.mark.usefixtures("sandbox")
def test_a_missing_system_library_is_inconclusive(registry):
    build = 'fn main() { panic!("The system library `greeting` was not found by pkg-config"); }'
    registry.publish("greet", source=HELLO, files={"build.rs": build})
    result = gate(check(GREETS))
    assert (result.status, "system library" in result.reason) == ("inconclusive", True)


def test_a_dependency_that_does_not_compile_is_not_the_replys_fault(registry):
    registry.publish("greet", source="pub fn hello() -> u8 {}")
    assert gate(check(GREETS)).status == "inconclusive"


def test_a_models_git_and_patch_entries_are_never_followed(registry):
    registry.publish("greet", source=HELLO)
    address = registry.url.replace("index", "repository")
    patch = f'[patch.crates-io]\ngreet = {{ git = "{address}" }}'
    check(manifest('greet = "1"', f'other = {{ git = "{address}" }}', patch) + GREETS)
    assert not any("repository" in path for path in registry.requests)


def test_warming_builds_ahead_and_cleaning_frees_the_space(registry):
    registry.publish("greet", source=HELLO)
    warmed = guardrail("gates", "warm", "greet", "absent")
    assert (warmed.returncode, registry.downloads) == (3, ["greet"])
    assert "ready: greet" in warmed.stdout
    assert "absent was not built" in warmed.stdout
    registry.fail(503, only="/crates/")
    assert check(GREETS).verdict == "passed"
    assert guardrail("gates", "clean").stdout.startswith("freed")
    assert not gate(check(GREETS)).details["cached"]
