"""A reply is laid over a copy of the user's project."""

import json
import subprocess

import pytest

from tests.gates.checking import check, fenced, gate, manifest, named, rules, script, write
from tests.support.command import guardrail
from tests.support.registry import Registry

pytestmark = pytest.mark.slow

PACKAGE = '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\n'
PRICES = "pub fn net() -> u8 { 1 }\npub fn tax() -> u8 { 2 }\npub fn fee() -> u8 { 3 }\n"
FILES = {
    "Cargo.toml": PACKAGE,
    "src/lib.rs": "pub mod prices;\npub struct Cart;\npub fn total() -> u8 { prices::tax() }\n",
    "src/prices.rs": PRICES,
}
NEW_PRICES = named("src/prices.rs", PRICES.replace("1", "4"))
WRONG = 'pub fn wrong() -> u8 { "" }\n'


@pytest.fixture
def project(tmp_path):
    return write(tmp_path / "shop", FILES)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


REPLIES = {
    "a changed file": (NEW_PRICES, "passed"),
    "a bare file name": (NEW_PRICES.replace("src/", ""), "passed"),
    "a broken file": (named("src/prices.rs", PRICES + WRONG), "failed"),
    "a file that breaks its callers": (NEW_PRICES.replace("tax", "vat"), "failed"),
    "part of a file": (named("src/prices.rs", "pub fn gross() -> u8 { net() + tax() }"), "passed"),
    "a part or a rewrite": (named("src/prices.rs", "pub fn other() {}"), "inconclusive"),
    "a method": (named("src/lib.rs", "fn sum(&self) -> u8 { 1 }"), "inconclusive"),
    "a new module": (named("src/stock.rs", "pub fn f() -> u8 { crate::total() }"), "passed"),
    "a broken new module": (named("src/stock.rs", WRONG), "failed"),
    "a file that nothing includes": (named("src/deep/stock.rs", WRONG), "inconclusive"),
    "a new test": (named("tests/it.rs", "#[test]\nfn t() { shop::totl(); }"), "failed"),
    "an unnamed piece": (fenced("impl Cart { fn sum(&self) -> u8 { total() } }"), "passed"),
    "a broken piece": (fenced("fn f() -> String { crate::total() }"), "failed"),
    "a piece that exists": (fenced("impl Cart { fn a() {} fn a() {} }"), "inconclusive"),
    "an unnamed program": (fenced("fn main() { shop::total(); }"), "passed"),
    "a program inside the crate": (fenced("fn main() { crate::prices::net(); }"), "passed"),
    "statements": (fenced("let sum = shop::total();"), "passed"),
}


@pytest.mark.parametrize(("reply", "status"), REPLIES.values(), ids=REPLIES)
def test_the_change_is_judged_and_the_users_tree_is_untouched(project, reply, status):
    before = contents(project)
    assert gate(report := check(reply, project=project)).status == status, report.gates
    assert contents(project) == before


def test_one_check_leaves_nothing_for_the_next(project):
    broken = named("src/prices.rs", PRICES + WRONG)
    uses_stock = fenced("fn f() { crate::stock::count(); }")
    replies = [NEW_PRICES, broken, named("src/stock.rs", "pub fn count() {}"), uses_stock]
    statuses = [gate(check(reply, project=project)).status for reply in replies]
    assert statuses == ["passed", "failed", "passed", "inconclusive"]


def test_a_change_of_the_users_own_is_seen(project):
    reply = fenced("fn f() -> u8 { crate::prices::net() }")
    assert gate(check(reply, project=project)).status == "passed"
    write(project, {"src/prices.rs": PRICES.replace("net() -> u8", "net() -> i8")})
    assert gate(check(reply, project=project)).status == "failed"


def test_errors_that_were_there_before_are_not_the_replys(project):
    write(project, {"src/lib.rs": FILES["src/lib.rs"] + WRONG})
    result = gate(check(NEW_PRICES, project=project))
    assert (result.status, "an error of its own" in result.reason) == ("inconclusive", True)
    [finding] = check(named("src/prices.rs", PRICES + WRONG), project=project).findings
    assert (finding.file, finding.line) == ("<reply>", 7)


def test_an_error_that_a_repair_brings_to_light_is_not_the_replys(project):
    write(project, {"src/prices.rs": "pub fn net( {", "src/lib.rs": FILES["src/lib.rs"] + WRONG})
    assert gate(check(NEW_PRICES, project=project)).status == "inconclusive"


def test_a_broken_example_does_not_hold_up_the_library(project):
    write(project, {"examples/old.rs": "fn main() { gone(); }"})
    result = gate(check(named("src/prices.rs", PRICES + "pub fn more() {}"), project=project))
    assert (result.status, result.details["earlier_errors"]) == ("passed", 1)


@pytest.mark.parametrize(
    "path", ["../outside.rs", "src/../../outside.rs", "{}/outside.rs", "link/outside.rs"]
)
def test_no_file_name_leads_out_of_the_copy(project, tmp_path, path):
    (project / "link").symlink_to(tmp_path)
    reply = fenced(f"// {path.format(tmp_path)}\n{WRONG}")
    assert check(reply, project=project, home=tmp_path / "home").verdict != "passed"
    assert not (tmp_path / "outside.rs").exists()
    assert all("tree" in file.parts for file in tmp_path.rglob("outside.rs"))


@pytest.mark.usefixtures("sandbox")
@pytest.mark.parametrize("name", [".env", "linked.txt"])
def test_hidden_files_and_links_out_of_the_project_are_not_copied(project, tmp_path, name):
    write(tmp_path, {"secret.txt": "canary", "shop/.env": "canary"})
    (project / "linked.txt").symlink_to(tmp_path / "secret.txt")
    report = check(
        fenced(f'compile_error!(include_str!("../{name}"));\nfn f() {{}}'), project=project
    )
    assert "couldn't read" in gate(report).reason
    assert "canary" not in report.model_dump_json()


def test_a_projects_configuration_cannot_name_a_program(project, tmp_path):
    wrapper = script(tmp_path / "bin/rustc", f'touch {tmp_path}/ran; exec "$@"')
    config = f'[build]\nrustc-wrapper = "{wrapper}"\nrustflags = ["--cfg", "shop_extra"]'
    toolchain = f'[toolchain]\npath = "{tmp_path}"'
    write(project, {".cargo/config.toml": config, "rust-toolchain.toml": toolchain})
    report = check(fenced("#[cfg(shop_extra)]\nfn f() {}\nfn g() { f() }"), project=project)
    assert (gate(report).status, (tmp_path / "ran").exists()) == ("passed", False)


def test_the_projects_lockfile_decides_the_versions(project, registry):
    registry.publish("greet", "1.0.0", source="pub fn old() {}")
    write(project, {"Cargo.toml": PACKAGE + 'greet = "1"'})
    subprocess.run(["cargo", "generate-lockfile", "-q"], cwd=project, check=True)
    registry.publish("greet", "1.1.0", source="pub fn new() {}")
    registry.publish("letters", source="pub fn a() {}")
    before = contents(project)
    report = check(fenced("fn f() { greet::old(); letters::a(); }"), project=project)
    assert gate(report, "lockfile").details["packages"] == ["greet 1.0.0", "letters 1.0.0"]
    assert gate(report).status == "passed"
    assert rules(check(fenced("fn f() { greet::new(); }"), project=project)) == ["fabricated-api"]
    assert contents(project) == before


@pytest.mark.parametrize(
    "wish",
    [
        manifest('greet = { version = "1", features = ["loud"] }'),
        fenced("cargo add greet -F loud", "sh"),
    ],
)
def test_a_reply_may_turn_on_a_feature_of_a_declared_crate(project, registry, wish):
    source = '#[cfg(feature = "loud")]\npub fn shout() {}'
    registry.publish("greet", source=source, features={"loud": []})
    write(project, {"Cargo.toml": PACKAGE + 'greet = "1"'})
    code = fenced("fn f() { greet::shout(); }")
    assert [gate(check(reply, project=project)).status for reply in (code, wish + code)] == [
        "failed",
        "passed",
    ]


def test_a_workspace_and_its_path_dependencies_come_along(tmp_path):
    app = PACKAGE.replace("shop", "app") + 'shop = { path = "../shop" }\nunits.workspace = true'
    files = {
        "all/Cargo.toml": '[workspace]\nmembers = ["crates/*"]\n'
        '[workspace.dependencies]\nunits = { path = "../units" }',
        "all/crates/app/Cargo.toml": app,
        "all/crates/app/src/main.rs": "fn main() { shop::prices::net(); units::cent(); }",
        "units/Cargo.toml": PACKAGE.replace("shop", "units"),
        "units/src/lib.rs": "pub fn cent() {}",
    }
    shop = write(write(tmp_path, files) / "all/crates/shop", FILES)
    assert gate(check(NEW_PRICES, project=shop)).status == "passed"
    [finding] = check(NEW_PRICES.replace("net", "base"), project=shop).findings
    assert finding.file == str(tmp_path / "all/crates/app/src/main.rs")


def test_a_few_lines_that_are_quoted_do_not_stand_for_the_file(project):
    write(project, {"src/prices.rs": f"{PRICES}#[derive(Debug)]\nstruct A;\nfn f() {{ dbg!(A); }}"})
    result = gate(check(named("src/prices.rs", "struct A;"), project=project))
    assert (result.status, "only repeats" in result.reason) == ("inconclusive", True)


def test_a_version_that_a_checked_manifest_invents_fails(project, registry, tmp_path):
    registry.publish("greet")
    write(project, {"Cargo.toml": f'{PACKAGE}greet = "9"'})
    names = write(tmp_path, {"list.txt": "greet"}) / "list.txt"
    done = guardrail("check", project, "--inventory", names, "--format", "json")
    assert [each["rule"] for each in json.loads(done.stdout)["findings"]] == ["bad-version"]


@pytest.mark.parametrize(
    ("use", "hidden", "code"),
    [
        ("fn f() { made::g() }", "", 0),
        ("#[cfg(doc)] fn f() { made::g() }", "", 3),
        ("", "use super::*; fn f() { made::g() }", 3),
    ],
)
def test_a_doubtful_name_is_settled_only_where_it_was_compiled(project, use, hidden, code):
    library = f'include!(concat!("a", ".in"));\n#[cfg(doc)] mod prices;\n{use}'
    files = {
        "src/lib.rs": library,
        "src/prices.rs": hidden,
        "src/a.in": "mod made { pub fn g() {} }",
    }
    assert guardrail("check", write(project, files)).returncode == code


def test_a_folder_is_checked_as_it_is(project):
    assert guardrail("check", project).returncode == 0
    write(project, {"src/prices.rs": PRICES + WRONG})
    [finding] = json.loads(guardrail("check", project, "--format=json").stdout)["findings"]
    assert (finding["file"], finding["line"]) == (str(project / "src/prices.rs"), 4)


@pytest.mark.parametrize("text", ["mod gone;", "fn unfinished() {"])
def test_a_file_on_disk_has_none_of_a_fragments_excuses(project, text):
    write(project, {"src/prices.rs": PRICES + text})
    assert guardrail("check", project).returncode == 1


@pytest.mark.usefixtures("sandbox")
def test_a_folder_with_a_build_script_stays_warm(project, tmp_path):
    for text in (PRICES, PRICES + "\npub fn more() {}"):
        write(project, {"build.rs": "fn main() {}", "src/prices.rs": text})
        assert guardrail("check", project, GUARDRAIL_HOME=tmp_path / "home").returncode == 0
    assert len(list(tmp_path.glob("home/gates/*/workspaces/*/areas/**/target-*"))) == 1


def test_a_manifest_under_judgement_cannot_send_the_fetch_elsewhere(project, registry):
    address = registry.url.replace("index", "repository")
    write(project, {"Cargo.toml": PACKAGE + f'greet = {{ git = "{address}" }}'})
    assert (guardrail("check", project).returncode, registry.requests) == (3, [])


def test_a_manifest_with_a_slip_still_turns_on_its_features(project, registry):
    source = '#[cfg(feature = "loud")]\npub fn shout() {}'
    registry.publish("greet", source=source, features={"loud": []})
    write(project, {"Cargo.toml": PACKAGE + 'greet = {\n  version = "1",\n}'})
    asks = manifest("// as before", 'greet = { version = "1", features = ["loud"] }')
    report = check(asks + fenced("fn f() { greet::shout(); }"), project=project)
    assert gate(report).status == "passed"


def test_the_users_own_manifest_is_not_salvaged_for_a_build(project):
    write(project, {"Cargo.toml": PACKAGE + "[dependencies]\n"})
    result = gate(check(NEW_PRICES, project=project))
    assert (result.status, "is not valid TOML" in result.reason) == ("inconclusive", True)


def test_a_member_by_path_is_checked_with_those_that_use_it(tmp_path):
    app = PACKAGE.replace("shop", "app") + 'shop = { path = "shop" }\n[workspace]'
    write(
        tmp_path / "app", {"Cargo.toml": app, "src/main.rs": "fn main() { shop::prices::net(); }"}
    )
    write(tmp_path / "app/shop", FILES)
    report = check(
        named("shop/src/prices.rs", PRICES.replace("net", "base")), project=tmp_path / "app"
    )
    assert [finding.file for finding in report.findings] == [str(tmp_path / "app/src/main.rs")]


def test_crates_come_from_the_projects_included_mirror_with_its_token(project, registry):
    with Registry() as mirror:
        mirror.publish("greet", source="pub fn hello() {}")
        mirror.token = "sesame"
        files = {
            ".cargo/config.toml": 'include = ["mirror.toml"]',
            ".cargo/mirror.toml": 'source.crates-io.replace-with = "corp"\n'
            f'registries.corp = {{ index = "sparse+{mirror.url}", token = "sesame" }}',
        }
        report = check(fenced("fn f() { greet::hello(); }"), project=write(project, files))
    assert (report.verdict, mirror.downloads, registry.requests) == ("passed", ["greet"], [])
