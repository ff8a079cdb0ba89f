"""Look-ups through the user's own cargo."""

import json
import subprocess

import pytest

from tests.inventory.asking import ask, existences, write_package
from tests.support.needs import program
from tests.support.registry import Registry


@pytest.fixture(autouse=True)
def _mirror(registry, cargo_home):
    program("cargo")
    registry.cargo_home(cargo_home)
    registry.publish("greet")


@pytest.fixture
def inventory(online):
    return online(index_url=None)


def test_offline_cargo_calls_nothing_invented(inventory, monkeypatch):
    monkeypatch.setenv("CARGO_NET_OFFLINE", "true")
    answer = ask(inventory, "greet")
    assert answer.existence == "unknown"
    assert "offline" in answer.reason


def test_no_cargo_says_what_to_do(inventory, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "cargo is not installed" in ask(inventory, "greet").reason


def test_a_mirror_gets_its_token(inventory, registry, cargo_home):
    registry.token = "made-up"
    (cargo_home / "credentials.toml").write_text('[registries.loopback]\ntoken = "made-up"\n')
    assert existences(inventory, "greet", "nothing") == ["exists", "absent"]


def test_a_broken_config_gives_unknown(inventory, cargo_home):
    (cargo_home / "config.toml").write_text("[source")
    assert ask(inventory, "greet").reason.startswith("could not be looked up: cargo failed")


def test_settings_in_the_working_folder_run_nothing(inventory, tmp_path, monkeypatch):
    (tmp_path / ".cargo").mkdir()
    (tmp_path / ".cargo/config.toml").write_text('build.rustc = "/no/such/program"')
    monkeypatch.chdir(tmp_path)
    assert existences(inventory, "greet") == ["exists"]


def test_a_projects_mirror_comes_before_the_users(online, registry, tmp_path):
    with Registry() as mirror:
        mirror.publish("mirrored")
        mirror.cargo_home(tmp_path / "workspace/.cargo")
        project = write_package(tmp_path / "workspace/member", "member")
        inventory = online(index_url=None, project=project)
        assert existences(inventory, "mirrored", "greet") == ["exists", "absent"]
    assert registry.requests == []


def test_a_git_index_says_whether_a_name_exists(inventory, cargo_home, tmp_path):
    (bucket := tmp_path / "index/tw/o-").mkdir(parents=True)
    entry = {
        "name": "two-words",
        "vers": "1.0.0",
        "deps": [],
        "features": {},
        "cksum": "0" * 64,
    }
    (bucket / "two-words").write_text(json.dumps(entry))
    (tmp_path / "index/config.json").write_text('{"dl": "http://127.0.0.1:1"}')
    git = [program("git"), "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Publish"]):
        subprocess.run([*git, *step], cwd=tmp_path / "index", check=True, capture_output=True)
    address = (tmp_path / "index").as_uri()
    (cargo_home / "config.toml").write_text(
        f'source.crates-io.replace-with = "g"\nsource.g.registry = "{address}"'
    )
    assert ask(inventory, "two_words").package == "two-words"
    assert existences(inventory, "nothing") == ["absent"]


def test_a_folder_in_the_registrys_place_never_says_no(inventory, cargo_home, tmp_path):
    package = write_package(tmp_path / "vendor/kept", "kept", more='[lib]\npath = "lib.rs"')
    (package / ".cargo-checksum.json").write_text('{"files": {}}')
    (cargo_home / "config.toml").write_text(
        f'source.crates-io.replace-with = "v"\nsource.v.directory = "{package.parent}"'
    )
    assert existences(inventory, "kept", "greet") == ["exists", "unknown"]


def test_a_projects_broken_config_may_name_a_mirror_so_nobody_is_asked(online, registry, tmp_path):
    project = write_package(tmp_path / "project", "app")
    (project / ".cargo").mkdir()
    (project / ".cargo/config.toml").write_text("[source")
    answer = ask(online(index_url=None, project=project), "greet")
    assert (answer.existence, "is not valid TOML" in answer.reason) == ("unknown", True)
    assert registry.requests == []
