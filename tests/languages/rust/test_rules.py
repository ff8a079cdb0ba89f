"""Each kind of mistake gets its own rule, and what the text cannot decide is left open."""

# ruff: noqa: E501
import pytest

from guardrail import Guard, report_of
from guardrail.edge import Artifact, Reply, Subject, engine_of
from guardrail.languages.rust.names._inspect import inspect
from guardrail.languages.rust.names._knowledge import is_built_in, misused_std_modules
from guardrail.replies import artifacts_in
from tests.languages.rust.judging import (
    fenced,
    inventory_file,
    of_artifacts,
    of_reply,
    rules,
    sent,
    statuses,
)

# fmt: off
MISTAKES = [
    ("use hyperflux::Client;", "hyperflux", "invented-crate", None),
    ("extern crate hyperflux;", "hyperflux", "invented-crate", None),
    ("#[hyperflux::main]\nfn main() {}", "hyperflux", "invented-crate", None),
    ("use FastJson::Parser;\nfn main() {}", "FastJson", "invented-crate", None),
    ("use rustc_imaginary::Item;", "rustc_imaginary", "invented-crate", None),
    ("use serde_json_helpers::Value;", "serde_json_helpers", "invented-crate", "serde_json"),
    ("use rand::prelude::*;\nuse hyperflux::Client;", "hyperflux", "invented-crate", None),
    ('#[cfg(feature = "x")]\nuse hyperflux::Client;', "hyperflux", "invented-crate", None),
    ('struct S { #[serde(with = "hyperflux")] a: u8 }', "hyperflux", "invented-crate", None),
    ('struct S { #[serde(default = "hyperflux::f")] a: u8 }', "hyperflux", "invented-crate", None),
    ("use vstd::prelude::*;\nverus! { proof fn p() { hyperflux::lemma(); } }", "hyperflux", "invented-crate", None),
    ("use serde_jsonn::Value;", "serde_jsonn", "near-miss", "serde_json"),
    ("use json_serde::Value;", "json_serde", "near-miss", "serde_json"),
    ("use reqwests::get;", "reqwests", "near-miss", "reqwest"),
    ("use bevy::prelude::*;\nuse serde_jsonn::Value;", "serde_jsonn", "near-miss", "serde_json"),
    ("use Serde::Serialize;\nfn main() {}", "Serde", "near-miss", "serde"),
    ("use serde-json::Value;", "serde-json", "near-miss", "serde_json"),
    ("extern crate hyper-flux;", "hyper-flux", "invented-crate", None),
    ("use std::fs::metadata;\nfn f() { metadata::read(); }", "metadata", "invented-crate", None),
    ("use as x;\nuse hyperflux::Client;", "hyperflux", "invented-crate", None),
    ("fn f() { <T as A>::u64x2::f(); ::hyperflux::g(); }", "hyperflux", "invented-crate", None),
    ("use md_5::Md5;", "md_5", "near-miss", "md5"),
    ("use beautifulsoup::Soup;", "beautifulsoup", "foreign-package", "scraper"),
    ("use winuser::MessageBoxW;", "winuser", "foreign-package", "windows-sys"),
    ("use axios::get;", "axios", "foreign-package", "reqwest"),
    ("fn f() { strconv::atoi(); }", "strconv", "foreign-package", "std::str"),
    ("use PIL::Image;", "PIL", "foreign-package", "image"),
    ("fn f() { os::getcwd(); }", "os", "foreign-package", "std::env"),
    ("fn f() { thread::spawn(|| {}); }", "thread", "module-as-crate", "std::thread"),
    ("use collections::HashMap;", "collections", "module-as-crate", "std::collections"),
    ("extern crate collections;", "collections", "module-as-crate", "std::collections"),
    ("use std::io::Write;\nfn f() { io::stdin(); }", "io", "module-as-crate", "std::io"),
    ('fn f() { fs::read_to_string("a"); }', "fs", "module-as-crate", "std::fs"),
    ("fn f() { mpsc::channel(); }", "mpsc", "module-as-crate", "std::sync::mpsc"),
    ("fn f() { time::SystemTime::now(); }", "time", "module-as-crate", "std::time"),
    ("use f64::consts::PI;", "f64", "module-as-crate", "std::f64"),
    ("use rayon::prelude::*;\nfn f() { thread::current(); }", "thread", "module-as-crate", "std::thread"),
    ("use tokio::net::TcpStream;\nfn f() { mpsc::channel(1); }", "mpsc", "module-as-crate", "tokio::sync::mpsc"),
    ("use tokio::net::TcpStream;\nfn f() { oneshot::channel(); }", "oneshot", "module-as-crate", "tokio::sync::oneshot"),
    ("fn f() { time::sleep(d); }", "time", "module-as-crate", "tokio::time"),
    ("use alpha::widgets::A;\nfn f() { widgets::B::new(); }", "widgets", "module-as-crate", "alpha::widgets"),
    ("mod utils { pub fn g() {} }\nmod m { use utils::g; }", "utils", "module-as-crate", "crate::utils"),
    ("fn main() { handler::run(); }", "handler", "invented-crate", "mod handler;"),
    ("use my_crate::Thing;", "my_crate", "ambiguous-name", None),
    ("use your_library_name::Pool;", "your_library_name", "ambiguous-name", None),
    ("fn f() { time::Duration::new(1, 0); }", "time", "ambiguous-name", "std::time"),
    ("fn f() { fs::no_such_thing(); }", "fs", "ambiguous-name", "std::fs"),
    ("use alpha::*;\nfn f() { widgets::new(); }", "widgets", "ambiguous-name", None),
    ("use alpha::*;\nfn f() { thread::spawn(g); }", "thread", "ambiguous-name", "std::thread"),
    ("use super::*;\nfn f() { helpers::g(); }", "helpers", "ambiguous-name", None),
    ("mod unseen;\nuse unseen::*;\nfn f() { helpers::g(); }", "helpers", "ambiguous-name", None),
    ("diesel::table! { users (id) {} }\nuse users::dsl;", "users", "ambiguous-name", None),
    ('include!(concat!(env!("OUT_DIR"), "/a.rs"));\nfn f() { pb::g(); }', "pb", "ambiguous-name", None),
    ("extern crate rustc_ast;\nextern crate thin_vec;\nuse thin_vec::V;", "thin_vec", "ambiguous-name", None),
    ("use Direction::*;", "Direction", "ambiguous-name", None),
]
CORRECT = [
    ("use time::OffsetDateTime;\nfn f() { time::Duration::ZERO; }", {"time"}),
    ("extern crate time;\nfn f() { time::Duration::ZERO; }", {"time"}),
    ("use numpy::PyArray;", {"numpy"}),
    ("use md5::Md5;", {"md5"}),
    ("use tokio::*;\nfn f() { time::sleep(d); }", {"tokio"}),
    ("use bevy::prelude::*;\nfn f() { rand::random(); }", {"bevy", "rand"}),
    ("extern crate rustc_middle;\nextern crate test;\nextern crate proc_macro;", set()),
    ("fn f() { quote! { ::absent::Item #name::new() }; }", set()),
    ('#[rstest]\n#[case::empty("")]\nfn f() {}', set()),
    ("#![register_tool(mine)]\n#[mine::note]\nfn f() {}", set()),
    ("#[cfg(kani)]\n#[kani::proof]\nfn f() { use kani::Arbitrary; kani::any(); }", set()),
    ('struct S { #[serde(default = "zero", rename(serialize = "a::b"))] a: u8 }', set()),
    ("use builtin::*;\nuse builtin_macros::*;\nverus! { fn f() {} }", set()),
    ("use vstd::prelude::*;\nverus! {\nbroadcast use group_seq, vstd::seq::axioms;\n"
     "#[verifier::opaque]\nspec fn f(s: Seq<int>) -> bool { forall|i: int| #![trigger s[i]] "
     "0 <= i ==> s[i] > int::from(0) }\n}", set()),
    ("fn f() {\n    ...\n    Now use this to finish; or use the other one.\n}", set()),
]
# fmt: on


@pytest.mark.parametrize(("code", "name", "rule", "suggestion"), MISTAKES)
def test_a_mistake_gets_its_rule(code, name, rule, suggestion):
    found = of_reply(fenced(code))
    [finding] = [each for each in found.findings if each.name != "diesel"]
    assert (finding.name, finding.rule) == (name, rule)
    assert finding.suggestions[:1] == ([suggestion] if suggestion else [])
    assert statuses(found)[name] == ("ambiguous" if rule == "ambiguous-name" else "hallucinated")
    assert name not in [dependency.name for dependency in found.dependencies]
    assert finding.source_line.startswith(name, finding.column - 1)


@pytest.mark.parametrize(("code", "crates"), CORRECT)
def test_correct_code_is_left_alone(code, crates):
    found = of_reply(fenced(code))
    assert not found.findings
    assert statuses(found) == dict.fromkeys(crates, "registry")


def test_a_foreign_name_is_told_with_its_origin():
    [finding] = of_reply("use pandas::DataFrame;").findings
    assert finding.message == "`pandas` is not in the inventory: the name is from Python"


def test_one_name_gets_one_finding_at_its_first_use():
    found = of_reply("Here:\n" + fenced("fn é() { zork::a() }") + fenced("use zork::b;"))
    assert [(f.name, f.line, f.column) for f in found.findings] == [("zork", 3, 10)]


def test_an_outage_is_unknown_but_a_std_module_needs_no_registry():
    code = "use hyperflux::A;\nuse pandas::B;\nuse serde::C;\nfn f() { thread::spawn(g); }"
    found = inspect(Subject(artifacts_in(Reply(code))), engine_of(Guard(audit=False)).inventory.ask)
    assert statuses(found) == {
        "hyperflux": "unknown",
        "pandas": "unknown",
        "serde": "registry",
        "thread": "hallucinated",
    }
    assert rules(found) == {"thread": "module-as-crate"}


def test_a_denied_crate_is_unsafe_and_is_not_given_to_the_gates():
    inventory = engine_of(Guard(inventory=inventory_file(), deny=["rand"], audit=False)).inventory
    found = inspect(Subject(artifacts_in(Reply("use rand::A;\nuse log::B;"))), inventory.ask)
    assert rules(found) == {"rand": "unsafe-crate"}
    assert [dependency.name for dependency in found.dependencies] == ["log"]


@pytest.mark.parametrize(
    ("reply", "is_source_only"),
    [
        (fenced("use zork::A;"), True),
        (fenced("use zork::A;") + fenced('[dependencies]\nzork = "1"', "toml"), False),
        (fenced("use zork::A;") + fenced("cargo install zork", "sh"), False),
        (fenced("fn f() { mem::swap(a, b) }") + fenced("cargo add mem", "sh"), False),
    ],
)
def test_a_finding_is_source_only_unless_a_manifest_or_command_shares_it(reply, is_source_only):
    [finding] = of_reply(reply).findings
    assert finding.source_only == is_source_only


def test_the_inventory_is_asked_once():
    ask, calls = engine_of(Guard(inventory=inventory_file(), audit=False)).inventory.ask, []
    text = fenced('[dependencies]\nmd-5 = "0.10"', "toml") + fenced("use md5::A;\nuse zork::B;")
    inspect(Subject(artifacts_in(Reply(text))), lambda asked: calls.append(asked) or ask(asked))
    assert len(calls) == 1


PASTED = fenced("use acme_billing::Invoice;\nuse std::fs;\nmod helpers;\nfn main() {}")


@pytest.mark.parametrize(
    ("prompt", "reply", "expected"),
    [
        (PASTED, "use acme_billing::Total;", {"acme_billing": "ambiguous-name"}),
        (PASTED, "fn f() { fs::read(helpers::path()); }", {}),
        (PASTED, "use std::io;\nfn main() { fs::read(p); }", {"fs": "module-as-crate"}),
        (fenced("fn f() -> io::Result<()> {}"), "fn g(_: io::Error) {}", {"io": "ambiguous-name"}),
        (PASTED, "Run `cargo add acme_billing`.", {"acme_billing": "invented-crate"}),
        ("Use the acme_billing crate.", "use acme_billing::A;", {"acme_billing": "invented-crate"}),
        (
            fenced('[dependencies]\nacme-billing = "1"', "toml"),
            "use acme_billing::Total;",
            {"acme_billing": "ambiguous-name"},
        ),
    ],
)
def test_the_users_own_code_casts_doubt_but_their_words_do_not(prompt, reply, expected):
    assert rules(of_reply(reply, prompt=prompt)) == expected


def test_a_name_that_the_prompt_has_from_a_path_is_neither_sent_nor_fetched():
    prompt = fenced('[dependencies]\nutils = { path = "../utils" }', "toml")
    found = of_reply("use utils::Thing;", prompt=prompt)
    assert (statuses(found), sent(found), found.dependencies) == ({"utils": "ambiguous"}, set(), ())


def test_a_fragment_may_have_its_imports_elsewhere():
    code = "use zork::A;\nlet text = fs::read(helpers::path());"
    assert rules(of_artifacts(Artifact("source", code, fragment=True))) == {
        "zork": "invented-crate",
        "fs": "ambiguous-name",
        "helpers": "ambiguous-name",
    }


PROGRAM = "use std::io;\nfn main() { %s::spawn(f); }"


@pytest.mark.parametrize(
    ("so_far", "is_certain"),
    [
        ("```rust\nextern crate zork;\n", True),
        ('```toml\n[dependencies]\nzork = "1"\n', True),
        ("```sh\ncargo add zork\n", True),
        (fenced(PROGRAM % "thread"), True),
        (fenced(PROGRAM % "serde_jsonn"), True),
        ('```toml\n[dependencies.zork]\nversion = "1"\n', False),
        ("```rust\nuse zork::A;\n", False),
        ("```rust\n" + PROGRAM % "thread", False),
        (fenced(PROGRAM % "zork"), False),
    ],
)
def test_a_finding_is_certain_only_if_later_code_cannot_declare_the_name(so_far, is_certain):
    [finding] = of_reply(so_far, finish="cut_off").findings
    assert finding.certain == is_certain


def test_a_name_that_is_still_arriving_is_not_judged():
    assert not of_reply("```rust\nuse std::io;\nuse serde_js", finish="cut_off").findings


def fixed(code):
    guard = Guard(
        inventory=inventory_file(),
        gates=[],
        rules={"module-as-crate": "fix"},
        max_regenerations=0,
        on_blocked="return",
    )
    response = guard.wrap(lambda messages: code)(messages=[{"role": "user", "content": "Go"}])
    return response, report_of(response)


def test_policy_can_have_a_missing_std_put_in_with_no_second_call():
    code = "1. Code:\n   ```rust\n   use {fmt::Debug};\n   fn é() { %sthread::spawn(%smpsc::channel); }\n   ```"
    response, report = fixed(code % ("", ""))
    assert response == code.replace("{fmt", "{std::fmt") % ("std::", "std::sync::")
    assert (report.verdict, report.model_calls) == ("passed", 1)


@pytest.mark.parametrize(
    "code",
    [
        "fn f() -> f64 { consts::PI }",
        "use tokio::net::TcpStream;\nfn f() { mpsc::channel(1); }",
        "#![no_std]\nfn f() { mem::swap(a, b); }",
        "fn f() { thread::spawn(g); thread::no_such_thing(); }",
    ],
)
def test_nothing_is_fixed_where_there_is_a_choice(code):
    response, report = fixed(fenced(code))
    assert (response, report.verdict) == (fenced(code), "blocked")


def test_every_often_misused_module_is_caught():
    for name in misused_std_modules():
        assert is_built_in("std") != is_built_in(name)
        assert name == "time" or rules(of_reply(f"use {name};")) == {name: "module-as-crate"}
