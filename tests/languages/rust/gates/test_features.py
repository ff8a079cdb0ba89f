"""`features` and `target` decide what `cfg` shows the compiler. A hidden change is no pass."""

import json
import subprocess

import pytest

from guardrail import Guard, GuardrailError
from guardrail.languages.rust.project._toolchain import find_toolchain
from tests.gates.checking import check, fenced, gate, named, write
from tests.support.command import guardrail

PACKAGE = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n[features]\n{} = []\n'
LIBRARY = """pub fn plain() -> u8 { 10 }
#[cfg(feature = "full")]
#[inline]
pub fn full() -> u8 {
    // Eleven.
    let _ = 11;
    12
}
pub fn arms(n: u8) -> u8 {
    match n {
        #[cfg(target_os = "none")]
        0 => 13,
        _ => 14,
    }
}
#[test]
fn tested() { let _ = 15; }
macro_rules! either { (if #[$a:meta] { $b:item } else { $c:item }) => { #[$a] $b } }
either! {
    if #[cfg(debug_assertions)] {
        const _: u8 = 16;
    } else {
        const _: u8 = 17;
    }
}
cfg_select! {
    target_os = "none" => { const _: u8 = 18; }
    _ => { const _: u8 = 19; }
}
macro_rules! same { ($($a:item)*) => { $($a)* } }
same! {
    #[cfg(target_os = "none")]
    fn generic<A, B>() -> u8 {
        20
    }
    const _: u8 = 21;
}
"""


@pytest.fixture
def project(tmp_path):
    files = {"Cargo.toml": PACKAGE.format("shop", "full"), "src/lib.rs": LIBRARY}
    write(folder := tmp_path / "shop", files)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init"], ["add", "."], [*author, "commit", "-m", "Start"]):
        subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True)
    return folder


def edited(project, text, *flags, **variables):
    write(project, {"src/lib.rs": text})
    done = guardrail("check", project, "--diff=HEAD", "--format=json", *flags, **variables)
    [result] = [each for each in json.loads(done.stdout)["gates"] if each["gate"] == "cargo"]
    return result["status"], result["details"].get("unchecked_lines")


def test_each_changed_line_that_cfg_hides_is_listed(project):
    text = LIBRARY.replace("Eleven", "Twelve")
    for number in range(10, 22):
        text = text.replace(str(number), str(number + 30))
    lines = [f"src/lib.rs:{line}" for line in (6, 7, 12, 23, 27, 34)]
    assert edited(project, text) == ("inconclusive", lines)


def test_a_hidden_deletion_is_a_change_and_a_hidden_comment_is_none(project):
    assert edited(project, LIBRARY.replace("    12\n", "")) == ("inconclusive", ["src/lib.rs:6"])
    assert edited(project, LIBRARY.replace("Eleven", "So").replace("10", "9")) == ("passed", None)


def test_a_feature_brings_its_code_before_the_compiler(project):
    assert edited(project, LIBRARY.replace("12", "true"), "--features=full") == ("failed", None)
    assert edited(project, LIBRARY.replace("12", "2"), GUARDRAIL_FEATURES="full")[0] == "passed"


def test_a_feature_belongs_to_its_own_member(tmp_path):
    files = {
        "Cargo.toml": '[workspace]\nmembers = ["a", "b"]',
        "a/Cargo.toml": PACKAGE.format("a", "full"),
        "a/src/lib.rs": "",
        "b/Cargo.toml": PACKAGE.format("b", "other"),
        "b/src/lib.rs": "pub fn f() {}",
    }
    reply, project = named("b/src/lib.rs", "pub fn f() { }"), write(tmp_path / "all", files)
    assert gate(check(reply, project=project, features=["full"])).status == "passed"
    result = gate(check(reply, project=project, features=["ful"]))
    assert (result.status, "ful" in result.reason) == ("inconclusive", True)


def test_the_target_is_what_is_checked_for(project):
    host = find_toolchain().host
    for settings in ({}, {"project": project}):
        result = gate(check(fenced("fn f() {}"), target=host, **settings))
        assert (result.status, result.details["target"]) == ("passed", host)
        result = gate(check(fenced("fn f() {}"), target="m68k-unknown-linux-gnu", **settings))
        assert (result.status, "rustup target add" in result.reason) == ("unavailable", True)


@pytest.mark.parametrize("settings", [{"target": "../own.json"}, {"features": ["--config=x"]}])
def test_only_names_are_taken(settings):
    with pytest.raises(GuardrailError, match="'s name, such as"):
        Guard(**settings)
