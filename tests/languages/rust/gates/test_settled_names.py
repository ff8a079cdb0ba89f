"""The compiler has the last word on a name in source, and no crate is fetched for one."""

import json

import pytest

from tests.gates.checking import check, fenced, gate, manifest, named, rules, write
from tests.support.command import guardrail

pytestmark = pytest.mark.usefixtures("sandbox")

PACKAGE = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'
# Nothing in its input shows which modules it makes.
MACRO = """#[proc_macro_attribute]
pub fn app(_: proc_macro::TokenStream, _: proc_macro::TokenStream) -> proc_macro::TokenStream {
    "mod hidden_parts { pub fn f() {} } mod users { pub fn f() {} }".parse().unwrap()
}"""
APP = "#[maker::app]\nstruct Ledger;\n"


@pytest.fixture
def project(tmp_path, registry):
    registry.publish("users", source="pub fn f() {}")
    files = {
        "Cargo.toml": PACKAGE.format("shop") + '[dependencies]\nmaker = { path = "maker" }',
        "src/lib.rs": APP,
        "maker/Cargo.toml": PACKAGE.format("maker") + "[lib]\nproc-macro = true",
        "maker/src/lib.rs": MACRO,
    }
    (tmp_path / "crates.txt").write_text("users")
    return {"project": write(tmp_path / "shop", files), "inventory": tmp_path / "crates.txt"}


def edit(code):
    return named("src/lib.rs", APP + code)


def test_a_build_clears_a_name_that_showed_no_sign(project, registry):
    reply = edit(
        "pub fn g() { hidden_parts::f(); users::f() }\n#[cfg(all())]\nuse hidden_parts::f;"
    )
    assert check(reply, gates=[], **project).verdict == "blocked"
    report = check(reply, **project)
    assert (report.verdict, report.findings, gate(report).status) == ("passed", [], "passed")
    assert registry.downloads == []


def test_the_check_of_a_folder_is_cleared_too(project):
    write(project["project"], {"src/lib.rs": APP + "pub fn g() { hidden_parts::f() }"})
    options = ["--inventory", project["inventory"], "--format", "json"]
    report = json.loads(guardrail("check", project["project"], *options).stdout)
    assert (report["verdict"], report["findings"]) == ("passed", [])


@pytest.mark.parametrize(
    "reply",
    [
        edit("pub fn g() { zorvex::f() }"),
        edit('#[cfg(target_os = "redox")]\npub fn g() { zorvex::f() }'),
        edit("macro_rules! never { () => { zorvex::f() } }"),
        edit("pub fn g() { hidden_parts::f() }") + manifest('hidden_parts = "1"'),
    ],
    ids=["unresolved", "behind cfg", "in a macro that is not called", "in a manifest"],
)
def test_a_name_that_the_compiler_did_not_resolve_stays_rejected(project, reply):
    report = check(reply, **project)
    assert (rules(report), gate(report).status) == (["invented-crate"], "skipped")


def test_no_build_clears_a_denied_dependency(project, registry):
    with (project["project"] / "Cargo.toml").open("a") as file:
        file.write('\nusers = "1"')
    report = check(named("src/lib.rs", "pub fn g() { users::f() }"), deny=["users"], **project)
    assert (rules(report), registry.downloads) == (["unsafe-crate"], [])


def test_a_suspicion_that_the_compiler_confirms_blocks(project):
    reply = edit("pub fn g() { ledger::f() }")
    assert check(reply, gates=[], **project).verdict == "unverified"
    report = check(reply, **project)
    assert rules(report) == ["build-error"]
    assert "cargo add" not in report.model_dump_json()


def test_a_library_with_another_name_is_found_in_its_package(registry, tmp_path):
    registry.publish("kam-photo", source="pub fn read() {}", library="photo")
    (tmp_path / "crates.txt").write_text("kam-photo")
    reply = manifest('kam-photo = "1"') + fenced("fn main() { photo::read() }")
    assert check(reply, inventory=tmp_path / "crates.txt").verdict == "passed"


def test_a_word_in_code_does_not_settle_a_dependency_of_that_name():
    reply = manifest('engine = { git = "https://example.invalid/engine" }')
    assert check(reply + fenced("fn main() { let engine = 1; }")).verdict == "unverified"
