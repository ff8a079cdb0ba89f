"""Scope explains every name that is no crate, and no name that is one."""

import json
import subprocess
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail.edge import Artifact
from guardrail.languages.rust._parser import parse
from tests.languages.rust.judging import (
    fenced,
    manifest,
    of_artifacts,
    of_paths,
    of_reply,
    rules,
    statuses,
    write,
)
from tests.support.needs import program, shared_data

CASES = tomllib.loads(Path(__file__).with_name("scopes.toml").read_text(encoding="utf-8"))
ONE_FILE = [name for name, case in CASES.items() if case.keys() == {"external", "code"}]
STUB = """
#[derive(Debug)] pub struct Item;
impl Item { pub const fn new() -> Item { Item } }
pub trait Trait { fn g() {} }
impl Trait for Item {}
pub trait Object {}
pub type Word = u8;
pub const N: u8 = 1;
pub fn f() {}
pub mod inner { pub struct Item; }
#[macro_export] macro_rules! nothing { () => {} }
"""
MACROS = """
extern crate proc_macro;
use proc_macro::TokenStream as T;
#[proc_macro_derive(Derive)] pub fn derive(_: T) -> T { T::new() }
#[proc_macro_attribute] pub fn attribute(_: T, item: T) -> T { item }
"""


def write_crate(folder, case):
    files = {"lib.rs": case["code"], **case.get("files", {})}
    write(folder, {"Cargo.toml": manifest(edition=case.get("edition", "2021"))})
    return [write(folder / "src", files) / name for name in files]


def as_real(names):
    return dict.fromkeys(names, "registry")


@pytest.fixture(scope="module")
def stubs(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("stubs"), {"stub.rs": STUB, "derives.rs": MACROS})
    for name, kind in (("stub", "lib"), ("derives", "proc-macro")):
        command = [program("rustc"), f"--crate-type={kind}", "--edition=2021", f"{name}.rs"]
        subprocess.run(command, cwd=folder, check=True)
    return {name: next(folder.glob(f"lib{name}.*")) for name in ("stub", "derives")}


@pytest.mark.parametrize("name", CASES)
def test_rustc_needs_just_the_crates_that_a_case_lists(name, stubs, tmp_path):
    case = CASES[name]
    command = [program("rustc"), "--crate-type=lib", "--emit=metadata", "-Aunused"]
    command += ["-Dunused-crate-dependencies", f"--edition={case.get('edition', '2021')}"]
    command += [f"--extern={each}={stubs.get(each, stubs['stub'])}" for each in case["external"]]
    root = write_crate(tmp_path, case)[0]
    done = subprocess.run([*command, root], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", CASES)
def test_a_folder_gives_the_crates_that_rustc_needs(name, tmp_path):
    write_crate(tmp_path, CASES[name])
    assert statuses(of_paths(tmp_path)) == as_real(CASES[name]["external"])


@pytest.mark.parametrize("name", [name for name in CASES if "files" in CASES[name]])
def test_files_checked_one_by_one_give_the_same(name, tmp_path):
    found = [statuses(of_paths(file)) for file in write_crate(tmp_path, CASES[name])]
    assert {k: v for each in found for k, v in each.items()} == as_real(CASES[name]["external"])


@pytest.mark.parametrize("name", ONE_FILE)
@pytest.mark.parametrize(
    "template",
    [
        pytest.param("{}", id="bare"),
        pytest.param("````rust\n{}````", id="fenced"),
        pytest.param("````rust\n{}\nfn broken( {{ ... ````", id="broken"),
        pytest.param("````rust\nfn broken() {{ ... }} ) }}\n{}````", id="after broken"),
        pytest.param("````rust\nverus! {{\n{}\n}}\n````", id="verus"),
    ],
)
def test_a_reply_gives_the_same(name, template):
    found = of_reply(template.format(CASES[name]["code"]))
    assert statuses(found) == as_real(CASES[name]["external"])


def tokens(code):
    def leaves(node):
        is_whole = not node.children or node.type.endswith(("literal", "comment"))
        is_whole = is_whole or node.type in ("lifetime", "label")
        return [node] if is_whole else [leaf for child in node.children for leaf in leaves(child)]

    return leaves(parse(code).root)


GAPS = st.sampled_from([" ", "\n", "\t\n\n", " /* zeta::f() */ ", " // use zeta::X; \"'\n"])


@given(st.lists(GAPS, min_size=1, max_size=7))
def test_spacing_and_comments_between_tokens_change_nothing(gaps):
    for name in ONE_FILE[len(gaps) % 3 :: 3]:
        code = CASES[name]["code"].encode()
        pieces, done = [], 0
        for index, token in enumerate(tokens(code.decode())):
            is_loose = token.type in ("::", "(", ")", "{", "}", ";", ",", "[", "]")
            gap = gaps[index % len(gaps)].encode() if is_loose else b""
            pieces += [code[done : token.start_byte], gap, token.text, gap]
            done = token.end_byte
        found = of_artifacts(Artifact("source", b"".join(pieces).decode()))
        assert statuses(found) == as_real(CASES[name]["external"]), name


@given(st.sampled_from(ONE_FILE), st.floats(0, 1))
def test_code_that_is_cut_off_has_no_certain_finding(name, share):
    code = CASES[name]["code"]
    found = of_reply(f"````rust\n{code[: int(share * len(code))]}", finish="cut_off")
    assert not [finding for finding in found.findings if finding.certain]


def test_the_shared_cases_give_their_external_sets(tmp_path):
    for line in shared_data("extraction-cases.jsonl").read_text().splitlines():
        case = json.loads(line)
        files = {"Cargo.toml": manifest(edition=case["edition"]), **case["files"]}
        found = statuses(of_paths(write(tmp_path / case["id"], files)))
        assert sorted(found.keys() - {"dice_box"}) == case["external"], case["id"]


@given(st.lists(st.lists(st.integers(0, 7), max_size=3), min_size=8, max_size=8))
def test_globs_bring_in_just_the_modules_that_they_lead_to(globs):
    modules = (
        f"mod m{n} {{ pub mod own{n} {{}} {''.join(f'pub use crate::m{e}::*;' for e in targets)}"
        f" fn f() {{ {''.join(f'own{other}::g();' for other in range(8)) if n == 0 else ''} }} }}"
        for n, targets in enumerate(globs)
    )
    reached = [0]
    for module in reached:
        reached += set(globs[module]) - set(reached)
    missing = {f"own{n}" for n in range(8) if n not in reached}
    assert rules(of_reply(fenced("\n".join(modules)))).keys() == missing
