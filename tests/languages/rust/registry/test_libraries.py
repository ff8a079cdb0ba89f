"""Packages whose library has another name."""

import pytest

from guardrail.files import table_rows
from guardrail.languages.rust.registry import REGISTRY
from tests.inventory.asking import ask, offline, write_package

RENAMED = '[lib]\nname = "widget"\n'


@pytest.mark.parametrize(
    ("library", "members", "package"),
    [
        ("serde_json", (), "serde_json"),
        ("async_trait", (), "async-trait"),
        ("xml", (), "xml-rs"),
        ("inflector", (), "Inflector"),
        ("md5", ("Md5", "Digest"), "md-5"),
        ("md5", ("compute",), "md5"),
        ("argon2", ("Argon2",), "argon2"),
        ("argon2", ("hash_encoded",), "rust-argon2"),
        ("crypto", ("sha2",), "rust-crypto"),
    ],
)
def test_a_library_leads_to_its_package(library, members, package):
    answer = ask(offline(), library, is_library=True, members=members)
    assert (answer.existence, answer.package, answer.library) == ("exists", package, library)


def test_a_package_leads_to_its_library():
    assert ask(offline(), "rust-ini").library == "ini"


def test_a_manifest_cannot_use_a_librarys_name(online):
    assert ask(online(), "prettytable").existence == "absent"


def test_a_closed_list_settles_which_package_is_meant(tmp_path):
    (tmp_path / "list").write_text("md5\n")
    inventory = offline(inventory=tmp_path / "list")
    assert ask(inventory, "md5", is_library=True).package == "md5"
    assert ask(inventory, "xml", is_library=True).existence == "absent"


def test_the_table_has_no_row_twice():
    pairs = [tuple(row[:2]) for row in table_rows(REGISTRY.alias_table)]
    assert len(set(pairs)) == len(pairs)


@pytest.mark.parametrize("origin", ["127.0.0.1-0123456789abcdef", "public-1949cf8c6b5b557f"])
def test_cargos_cache_is_mined(online, registry, cargo_home, origin):
    write_package(cargo_home / f"registry/src/{origin}/widget-rs-1.0.0", "widget-rs", more=RENAMED)
    registry.publish("widget-rs")
    assert ask(online(), "widget", is_library=True).package == "widget-rs"
    assert ask(online(), "widget-rs").library == "widget"


@pytest.mark.parametrize(
    "folder",
    [
        "cargo/registry/src/private.example-0123456789abcdef/secret-widget-1.0.0",
        "cargo/git/checkouts/repo-0123456789abcdef/abc1234/crates/secret-widget",
        "project/vendor/secret-widget",
    ],
)
def test_a_name_mined_from_elsewhere_is_used_but_never_sent(online, registry, tmp_path, folder):
    write_package(tmp_path / folder, "secret-widget", more=RENAMED)
    (project := tmp_path / "project").mkdir(exist_ok=True)
    assert ask(online(project=project), "widget", is_library=True).existence == "unknown"
    assert registry.names_asked == ["widget"]
    allowing = online(project=project, allow=["secret-widget"])
    assert ask(allowing, "widget", is_library=True).package == "secret-widget"


def test_a_broken_manifest_teaches_nothing(online, cargo_home):
    folder = cargo_home / "registry/src/127.0.0.1-0123456789abcdef"
    write_package(folder / "widget-rs-1.0.0", "widget-rs", more=RENAMED + "[broken")
    (folder / "empty-1.0.0").mkdir()
    assert ask(online(), "widget", is_library=True).existence == "absent"
