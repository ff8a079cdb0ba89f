"""Manifests and cargo commands in a reply, where a name becomes an install."""

import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail.languages.rust.project._model import CargoModel
from guardrail.languages.rust.project._toml import salvage
from tests.languages.rust.judging import fenced, manifest, of_reply, rules, sent, statuses


@pytest.mark.parametrize(
    "text",
    [
        '[dependencies]\nzork = "1"',
        '[dev-dependencies]\nzork = { version = "1", features = ["a"] }',
        '[build-dependencies.zork]\nversion = "1"',
        "[target.'cfg(unix)'.dependencies]\nzork = \"1\"",
        '[workspace.dependencies]\nzork = "1"',
        '[dependencies]\nnice = { package = "zork", version = "1" }',
        '[dependencies]\n"zork".version = "1"',
        '[dependencies]\nzork = { version = "1", registry = "crates-io" }',
        'zork = "1"  # goes in Cargo.toml',
        '[dependencies]\nlog = "0.4"\n...\nzork = "1" // needed',
        '[dependencies]\nlog = "0.4"\n[dependencies]\nzork = "1"',
        '[dependencies]\nzork = {\n  version = "1",\n  features = ["a",],\n}',
        "[dependencies]\nzork = 1.0",
        "[dependencies]\nzork = latest",
        '[dependencies]\nlog = { version = "0.4"\nzork = "1"',
        '[features]\nzork = []\n[dependencies]\nzork = "1"',
    ],
)
def test_an_invented_dependency_is_found_where_it_stands(text):
    reply = fenced(text, "toml")
    [finding] = of_reply(reply).findings
    assert (finding.name, finding.rule) == ("zork", "invented-crate")
    assert reply.split("\n")[finding.line - 1].startswith("zork", finding.column - 1)
    assert "zork = []" not in finding.source_line


@pytest.mark.parametrize(
    "command",
    [
        "cargo add zork",
        "cargo +nightly add log zork@1.2 --dev",
        "cargo add -F fast --rename z zork",
        "cargo add --features=a,b -p member zork",
        "cd app && cargo add 'zork' # needed",
        "$ cargo install --locked --version 1.0 zork",
        "cargo install --bin tool zork",
        "cargo -q add zork",
    ],
)
def test_an_invented_name_in_a_command_is_found_where_it_stands(command):
    [finding] = of_reply(fenced(command, "bash")).findings
    assert (finding.name, finding.line, finding.column) == ("zork", 2, command.index("zork") + 1)


@pytest.mark.parametrize(
    "command",
    [
        "cargo install --path .",
        "cargo add <crate-name>",
        "cargo add --help",
        "cargo new zork --bin",
        "cargo run --bin zork",
        "cargo install ripgrep",
        "cargo add serde -F derive --target 'cfg(unix)'",
    ],
)
def test_other_words_of_a_command_are_no_crates(command):
    assert not of_reply(fenced(command, "sh")).findings


def test_a_profiles_setting_is_no_dependency():
    assert not of_reply("In Cargo.toml:\n" + fenced('opt-level = "3"', "toml")).findings


def test_the_replys_own_manifest_vouches_for_nothing():
    found = of_reply(fenced('[dependencies]\nzork-io = "1"', "toml") + fenced("use zork_io::A;"))
    assert statuses(found) == {"zork_io": "hallucinated"}
    assert [(finding.name, finding.line) for finding in found.findings] == [("zork-io", 3)]


@pytest.mark.parametrize(
    "source", ['path = "../zork"', 'git = "https://example.test/zork"', 'registry = "acme"']
)
def test_a_private_source_in_a_reply_is_neither_trusted_nor_sent(source):
    toml = fenced(f"[dependencies]\nzork = {{ {source} }}", "toml")
    found = of_reply(toml + fenced("use zork::A;"))
    assert (statuses(found), sent(found), found.dependencies) == ({"zork": "ambiguous"}, set(), ())


def test_what_is_inherited_from_an_unseen_workspace_may_be_private():
    toml = fenced("[dependencies]\nlog.workspace = true\nzork.workspace = true", "toml")
    found = of_reply(toml + fenced("use {log::A, zork::B};"))
    assert (rules(found), sent(found)) == ({"zork": "ambiguous-name"}, {"log"})


def test_a_std_module_stays_one_when_the_manifest_lists_its_namesake():
    toml = fenced('[dependencies]\nfs = "0.0.5"\ntime = "0.3"', "toml")
    found = of_reply(toml + fenced("fn f(_: time::Duration) { fs::read_to_string(p); }"))
    assert rules(found) == {"fs": "module-as-crate"}
    assert [dependency.name for dependency in found.dependencies] == ["time"]


def test_the_gates_get_what_the_reply_asks_for():
    listed = """[dependencies]
    json = { package = "serde_json", version = "1", default-features = false }
    md-5 = "0.10"
    """
    found = of_reply(
        fenced(manifest(listed, "dice-box", "2018"), "toml")
        + fenced("cargo add tokio@1 -F rt,net", "sh")
        + fenced("use {dice_box::roll, json::Value, md5::Md5, rand::Rng};")
    )
    cargo = CargoModel.of(found)
    assert (cargo.edition, cargo.own_library) == ("2018", "dice_box")
    assert statuses(found)["dice_box"] == "project"
    assert rules(found) == {"rand": "undeclared-crate"}
    assert {
        (each.name, each.package, each.requirement, each.features, each.declared, each.used_by)
        for each in found.dependencies
    } == {
        ("json", "serde_json", "1", (), True, (2,)),
        ("md5", "md-5", "0.10", (), True, (2,)),
        ("tokio", "tokio", "1", ("rt", "net"), True, ()),
        ("rand", "rand", None, (), False, (2,)),
    }


@pytest.mark.parametrize("command", ["cargo new --lib dice-box", "cargo init --name dice_box"])
def test_cargo_new_names_the_replys_own_library(command):
    found = of_reply(fenced(command, "sh") + fenced("use dice_box::roll;"))
    assert statuses(found) == {"dice_box": "project"}


LINES = [
    *("[package]", "[dependencies]", "[dev-dependencies] # more", "", "# note", 'a = "1"'),
    *('b = { version = "1", features = ["x", "y"] }', 'c = { path = "#" }', "d.workspace = true"),
    *('e = [\n  "[", # ]\n]', "f = '''\n[x]\n'''", "[[bin]]", "[target.'cfg(a)'.dependencies]"),
]


@given(st.lists(st.sampled_from(LINES), max_size=8, unique=True))
def test_salvage_agrees_with_tomllib_on_valid_text(lines):
    text = "\n".join(lines)
    assert salvage(text) == (tomllib.loads(text), True)
