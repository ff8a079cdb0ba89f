"""A name that a macro, a glob or a declared package may supply is left to the compiler."""

import pytest

from guardrail import Guard
from tests.languages.rust.judging import (
    fenced,
    inventory_file,
    manifest,
    of_paths,
    of_reply,
    rules,
    write,
)

# `gamma` is a real crate, and `zork` is none.
SIGNS = {
    "a word in a macro": "table! { billing.NAME (id) { id -> Integer } }\nfn f() { NAME::table; }",
    "a macro among statements": "fn f() { table! { #[doc = 1] NAME { id } } NAME::table; }",
    "a path in a macro": "wire!(Console = NAME::Handler);",
    "a path in an attribute": "#[orm(table = NAME::table)]\nstruct Row;",
    "an item under an attribute": "#[app(on = [A])]\nmod app { fn NAME(_: NAME::Context) {} }",
    "a type under a derive": "#[derive(Debug, Query)]\nstruct TYPE;\nuse NAME::Variables;",
    "a derive under cfg": "#[cfg_attr(all(a, b), derive(Query))]\nstruct TYPE;\nuse NAME::V;",
    "a glob": "use alpha::*;\nfn f() { NAME::new(); }",
}
NO_SIGNS = {
    "a plain derive": "#[derive(Debug, serde::Serialize)]\nstruct Zork;\nuse zork::V;",
    "a plain attribute": "#[test]\nfn zork() { zork::f() }",
    "a plain macro": 'fn f() { println!("{}", zork::f()); }',
    "another item under an attribute": "#[app]\nfn run() { zork::f() }",
    "an item after the attribute's": "#[app]\nstruct A;\nfn zork() { zork::f() }",
    "ordinary code in a macro": "cfg_rt! { pub fn f() { zork::f() } }",
    "an extern crate": "#[app]\nfn zork() {}\nextern crate zork;",
}


def in_project(folder, code, dependencies='alpha = "1"\nserde = "1"'):
    files = {"Cargo.toml": manifest(f"[dependencies]\n{dependencies}"), "src/lib.rs": code}
    return of_paths(write(folder, files))


@pytest.mark.parametrize("name", ["zork", "gamma"])
@pytest.mark.parametrize("code", SIGNS.values(), ids=SIGNS)
def test_a_sign_makes_a_name_ambiguous_and_adds_no_crate(tmp_path, code, name):
    inspection = in_project(tmp_path, code.replace("NAME", name).replace("TYPE", name.title()))
    assert (rules(inspection), inspection.dependencies) == ({name: "ambiguous-name"}, ())
    assert "cargo add" not in inspection.findings[0].model_dump_json()


@pytest.mark.parametrize("code", NO_SIGNS.values(), ids=NO_SIGNS)
def test_without_a_sign_a_name_is_rejected(tmp_path, code):
    assert rules(in_project(tmp_path, code)) == {"zork": "invented-crate"}


@pytest.mark.parametrize(
    ("code", "rule"),
    [("use zork::A;", "ambiguous-name"), ("use zork::A;\nuse kam_zork::B;", "invented-crate")],
)
def test_part_of_an_unused_dependencys_name_may_be_its_library(tmp_path, code, rule):
    write(tmp_path, {"Cargo.toml": manifest('[dependencies]\nkam-zork = "1"')})
    assert rules(of_reply(fenced(code), project=tmp_path)) == {"zork": rule}


def test_an_allowed_name_is_not_called_a_real_crate(tmp_path):
    write(tmp_path, {"Cargo.toml": manifest()})
    guard = Guard(inventory=inventory_file(), allow=["zork"], project=tmp_path, gates=[])
    [finding] = guard.check(fenced("use zork::A;")).findings
    assert ("real crate" in finding.message, finding.suggestions) == (False, [])


def test_a_fences_mark_makes_no_name_pass():
    inspection = of_reply(fenced("fn main() { zork::f() }", "rust,compile_fail"))
    assert rules(inspection) == {"zork": "ambiguous-name"}
