"""`guardrail api`, and the tools that answer for a version."""

import json
import subprocess

import pytest

from guardrail import Guard
from guardrail.edge import ApiItem, ApiScope, engine_of
from guardrail.languages._api import most_relevant
from guardrail_adapters.tool import Tools
from tests.gates.checking import write
from tests.support.command import guardrail


def ask(path, project=None, **arguments):
    tools = Tools(Guard(project=project, audit=False))
    return tools.run("guardrail_api", {"path": path, **arguments})


@pytest.fixture
def project(tmp_path):
    """It has locked the release before the newest, under another name."""
    manifest = (
        '[package]\nname = "demo"\n[dependencies]\nhey = { package = "greet", version = "0.2" }'
    )
    write(tmp_path, {"Cargo.toml": manifest, "src/lib.rs": ""})
    subprocess.run(["cargo", "generate-lockfile", "-q"], cwd=tmp_path, check=True)
    return tmp_path


def test_the_command_prints_the_item_and_its_members(tmp_path):
    done = guardrail("api", "greet::Speak", "--format", "json", cwd=tmp_path)
    answer = json.loads(done.stdout)
    assert (done.returncode, answer["package"], answer["version"]) == (0, "greet", "0.3.0")
    assert answer["items"][0] == {
        "path": "greet::Speak",
        "kind": "trait",
        "signature": "trait Speak",
        "features": [],
        "deprecated": None,
        "doc": "Something with a `Voice`.",
    }
    members = [each["path"] for each in answer["items"][1:]]
    assert members == ["greet::Speak::speak", "greet::Speak::speak_twice"]


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["greet::hi", "--version", "0.1"], 0, "greet 0.1.0\ngreet::hi\nfn hi()"),
        (["greet::Greeter"], 1, "`greet::Host` is `struct Host`"),
        (["greet", "--version", "9"], 3, "cannot be read"),
        (["greet", "--version", "new"], 2, "not a version"),
        (["../greet"], 2, "not a path"),
    ],
)
def test_the_exit_code_tells_absent_from_unknown(tmp_path, arguments, code, words):
    done = guardrail("api", *arguments, cwd=tmp_path)
    assert (done.returncode, words in done.stdout + done.stderr) == (code, True), done


@pytest.mark.parametrize(
    ("path", "key", "expected"),
    [
        (
            "greet::Host::invite",
            "signature",
            "fn invite<'a, T, const N: usize>(&'a mut self, all: &'a [(T,); N], each: impl Fn(u8)"
            " -> u8) -> Box<dyn Iterator<Item = u8> + Send> where T: Sized + Clone + ?Sized",
        ),
        ("greet::Host::speak_twice", "signature", "fn speak_twice(&self) -> String"),
        ("greet::Voice.pitch", "signature", "pitch: u8"),
        ("greet::Holder::<u8>::open_byte()", "kind", "method"),
        ("greet::waves_at", "deprecated", "since 0.3.0: use `wave`"),
        ("greet::Host::shout", "features", ["loud"]),
        ("greet::choir::Tenor", "features", ["choir"]),
        ("std::mem::swap", "signature", "fn swap<T>(x: &mut T, y: &mut T)"),
        ("Vec::first", "signature", "fn first(&self) -> Option<&T>"),
        ("str::trim_left", "deprecated", "since 1.33.0: superseded by trim_start"),
        ("std::fs::File::read_exact", "kind", "method"),
        ("std::io::ErrorKind::NotFound", "kind", "variant"),
    ],
)
def test_an_item_is_as_rustdoc_has_it(path, key, expected):
    assert ask(path)["items"][0][key] == expected


def test_a_type_lists_its_conversions_and_nothing_private():
    assert "impl From<Card> for Host" in [each["signature"] for each in ask("greet::Host")["items"]]
    assert "items" not in ask("greet::Voice::secret")
    assert "wave_secretly" not in str(ask("greet"))


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("greet::Greeter", ["greet::Host"]),
        ("greet::Host::with_name", ["greet::Host::title"]),
        ("greet::Card::value_of", ["greet::Card::get_one"]),
        ("greet::hallo", ["greet::salute"]),
        ("greet::hi", ["greet::salute"]),
        ("greet::styles", ["greet::manners"]),
        ("greet::styles::Formal", ["greet::manners::Formal"]),
        ("greet::Casual", ["greet::manners::Casual"]),
        ("greet::Hosts::new", ["greet::Host::new"]),
        ("greet::Card::is_blank", []),
        ("greet::Post", []),
        ("greet::hello_mars", []),
    ],
)
def test_a_missing_item_gets_its_successor_and_no_look_alike(path, expected):
    answer = ask(path)
    assert ("items" in answer, answer.get("suggestions", [])) == (False, expected)


def test_a_project_is_answered_for_its_locked_version(project):
    for name in ("hey", "greet"):
        answer = ask(f"{name}::hallo", project)
        assert (answer["version"], answer["is_dependency"]) == ("0.2.0", True)
    assert ask("greet::salute", project, version="0.3")["version"] == "0.3.0"


def test_a_look_up_of_names_answers_for_the_version_in_use(project, registry, monkeypatch):
    monkeypatch.delenv("GUARDRAIL_INVENTORY")
    tools = Tools(Guard(project=project, index_url=registry.url, audit=False))
    answer = tools.run("guardrail_lookup_crates", {"names": ["greet", "greet@0.1", "greet-core"]})
    facts = [[e.get(key) for key in ("version", "latest", "in_project")] for e in answer["crates"]]
    assert facts == [
        ["0.2.0", "0.3.0", "0.2.0"],
        ["0.1.0", "0.3.0", "0.2.0"],
        ["1.0.0", None, None],
    ]
    assert "already depends on greet" in answer["next"]


def test_only_what_the_inventory_accepts_is_fetched(registry):
    assert ask("greete::hi")["suggestions"] == ["greet"]
    for settings in ({"deny": ["greet"]}, {"private_prefixes": ["gre"]}):
        answer = Tools(Guard(audit=False, **settings)).run("guardrail_api", {"path": "greet::wave"})
        assert "items" not in answer
    assert registry.requests == []


def test_a_denied_dependency_bars_even_a_kept_index():
    assert ask("greet::wave")["items"]
    answer = Tools(Guard(deny=["greet-core"], audit=False)).run("guardrail_api", {"path": "greet"})
    assert "greet-core" in answer["unavailable"]


def test_a_kept_index_needs_no_program_and_no_registry(registry, monkeypatch):
    first = ask("greet::Greeter")
    registry.requests.clear()
    monkeypatch.setattr(subprocess, "Popen", None)
    assert (ask("greet::Greeter"), registry.requests) == (first, [])


def test_the_signatures_for_a_task_can_be_picked():
    items = engine_of(Guard()).api_of("rust").every_item("greet", ApiScope()).items
    picked = most_relevant(items, "Stamp the card, and wave", 3)
    assert {each.path for each in picked} == {"greet::Card::stamp", "greet::wave", "greet::Card"}
    assert most_relevant([ApiItem("a::b", "function")], "nothing alike", 3) == []
