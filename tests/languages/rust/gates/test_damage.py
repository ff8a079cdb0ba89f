"""Whatever a crash or a full disk left in a workspace, the next verdict is the right one."""

import shutil

import pytest

from tests.gates.checking import check, fenced, rules, write

PACKAGE = '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\n'
SCRIPT = """fn main() {
    let folder = std::env::var("OUT_DIR").unwrap();
    std::fs::write(folder + "/made.rs", "pub fn hello() {}").unwrap();
}"""


def halve(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def empty(path):
    path.write_bytes(b"")


def delete(path):
    shutil.rmtree(path) if path.is_dir() else path.unlink()


DAMAGE = [
    ("**/store/*/src/lib.rs", halve),
    ("**/store", delete),
    ("**/crates/**/*.toml", halve),
    ("**/home/config.toml", empty),
    ("**/libgreet*.rmeta", halve),
    ("**/libgreet*.rmeta", empty),
    ("**/target-*/**/*", halve),
    ("**/Cargo.lock", halve),
]


@pytest.fixture
def greet(registry):
    source = 'include!(concat!(env!("OUT_DIR"), "/made.rs"));'
    registry.publish("greet", source=source, files={"build.rs": SCRIPT})


def spoil(home, pattern, damage):
    found = [
        p for p in home.glob(f"gates/*/workspaces/{pattern}") if p.is_file() or damage is delete
    ]
    assert found
    for path in found:
        damage(path)


@pytest.mark.usefixtures("greet", "sandbox")
def test_a_damaged_workspace_is_rebuilt(tmp_path):
    home = tmp_path / "home"
    assert check(fenced("fn main() { greet::hello() }"), home=home).verdict == "passed"
    for number, (pattern, damage) in enumerate(DAMAGE):
        spoil(home, pattern, damage)
        report = check(fenced(f"fn main() {{ greet::hello(); {number}; }}"), home=home)
        assert report.verdict == "passed", (pattern, report.findings, report.unchecked)


@pytest.mark.parametrize("damage", [halve, empty, delete])
def test_a_damaged_copy_of_the_project_is_not_what_is_judged(tmp_path, damage):
    files = {
        "Cargo.toml": PACKAGE,
        "src/lib.rs": "pub mod a;",
        "src/a.rs": "pub fn f() -> u8 { 1 }",
    }
    settings = {"project": write(tmp_path / "shop", files), "home": tmp_path / "home"}
    assert check(fenced("fn g() { a::f(); }"), **settings).verdict == "passed"
    spoil(settings["home"], "**/tree/src/a.rs", damage)
    assert check(fenced("fn h() -> u8 { a::f() }"), **settings).verdict == "passed"
    assert rules(check(fenced("fn h() -> bool { a::f() }"), **settings)) == ["build-error"]


def test_a_crate_that_cannot_be_built_does_not_cost_the_warm_builds(registry, tmp_path):
    registry.publish("broken", source="pub fn f() -> u8 {}")
    home = tmp_path / "home"
    check(fenced("fn main() { broken::f(); }"), home=home)
    [target] = home.glob("gates/*/workspaces/*/areas/target-*")
    (target / "kept").touch()
    assert check(fenced("fn main() { broken::f(); 1; }"), home=home).verdict == "unverified"
    assert (target / "kept").exists()
