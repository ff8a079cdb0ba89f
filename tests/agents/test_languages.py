"""A second language reaches the hook, the tools and a checked folder through its record alone."""

import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest

from guardrail import Guard
from guardrail.edge import RULES, subjects_at
from guardrail.languages import DEFAULT, SIGNS, language_named
from guardrail_adapters.tool import Tools
from tests.agents.events import call
from tests.agents.projects import write


@pytest.fixture(autouse=True)
def _toy(_closed_inventory, tmp_path, monkeypatch):
    """Rust's grammar, under other names."""
    signs = SIGNS[DEFAULT]._replace(
        name="toy",
        title="Toy",
        noun="parcel",
        suffixes=(".toy",),
        manifests=("parcels*.txt",),
        manifest="parcels.txt",
        skipped_folders=("out",),
    )
    rust = language_named(DEFAULT)
    language = replace(
        rust,
        name="toy",
        registry=replace(rust.registry, signs=signs),
        find_project=lambda _: None,
        manifest_fault=lambda *_: None,
    )
    monkeypatch.setitem(SIGNS, "toy", signs)
    for rule in list(RULES.values()):
        monkeypatch.setitem(RULES, rule.id_in("toy"), rule)
    module = SimpleNamespace(LANGUAGE=language, __spec__=None)
    monkeypatch.setitem(sys.modules, "guardrail.languages.toy.language", module)
    (names := tmp_path / "names.lst").write_text("serde\n")
    monkeypatch.setenv("GUARDRAIL_INVENTORY", f"toy={names}")
    monkeypatch.chdir(tmp_path)
    yield
    language_named.cache_clear()


def test_a_folder_is_walked_for_the_languages_that_are_on(tmp_path):
    write(tmp_path, dict.fromkeys(["a.rs", "b.toy", "parcels-dev.txt", "out/c.toy"], ""))

    def found(*languages):
        return [
            [(each.origin.rpartition("/")[2], each.kind, each.language) for each in one.artifacts]
            for one in subjects_at([tmp_path], None, languages)
        ]

    rust = [("a.rs", "source", "rust")]
    toy = [("b.toy", "source", "toy"), ("parcels-dev.txt", "manifest", "toy")]
    assert (found("rust"), found("toy"), found("rust", "toy")) == ([rust], [toy], [rust, toy])


def test_each_language_has_its_tools_in_its_own_words():
    tools = Tools(Guard(languages=["toy"]))
    offered = tools.definitions("anthropic")
    assert [each["name"] for each in offered] == [
        "guardrail_check_toy",
        "guardrail_lookup_toy_parcels",
        "guardrail_find_toy_parcels",
        "guardrail_api",
    ]
    assert not {"Rust", "crates", "Cargo.toml"} & set(str(offered).split())
    answer = tools.run("guardrail_lookup_toy_parcels", {"names": ["serde", "zorblax"]})
    assert [each["status"] for each in answer["crates"]] == ["registry", "hallucinated"]
    assert "guardrail_find_toy_parcels" in answer["next"]


@pytest.mark.parametrize(("languages", "is_denied"), [("toy", True), ("rust", False)])
def test_the_hook_judges_a_language_only_if_it_is_on(tmp_path, monkeypatch, languages, is_denied):
    monkeypatch.setenv("GUARDRAIL_LANGUAGES", languages)
    code = "fn main() { thread::spawn(|| ()); }"
    answer = call("Write", file_path=str(tmp_path / "a.toy"), content=code)
    assert ("deny" in str(answer)) == is_denied
