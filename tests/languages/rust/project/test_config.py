"""Cargo's configuration as we read it, and as the cargo that we start receives it."""

import pytest

from guardrail.gates import Budget
from guardrail.languages.rust.project._config import read_config
from guardrail.languages.rust.project._launch import launch_cargo, root_cause
from tests.gates.checking import script, write
from tests.support.needs import program
from tests.support.registry import Registry

CONFIG = ".cargo/config.toml"
APP = {
    "Cargo.toml": 'package = { name = "app" }\ndependencies = { greet = "1" }\n',
    "src/lib.rs": "",
}
PROVIDER = 'registry.global-credential-providers = ["cargo:token"]\n'


def mirror(address):
    return f'source.crates-io.replace-with = "corp"\nregistries.corp.index = "{address}"\n'


@pytest.fixture(autouse=True)
def users_home(tmp_path, monkeypatch):
    """The user's own registry is on loopback too, and should hear nothing."""
    with Registry() as public:
        monkeypatch.setenv("CARGO_HOME", str(public.cargo_home(tmp_path / "cargo")))
        yield tmp_path / "cargo"
        assert not public.requests


@pytest.mark.parametrize(
    "files",
    [
        {CONFIG: mirror("sparse+mine")},
        {CONFIG: "\ufeff" + mirror("sparse+mine").replace("\n", "\r\n")},
        {".cargo/config": mirror("sparse+mine"), CONFIG: mirror("sparse+other")},
        {CONFIG: mirror("sparse+mine"), f"../{CONFIG}": mirror("sparse+other")},
        {
            CONFIG: 'source = {\n crates-io.replace-with = "m",\n m.registry = "sparse+mine",\n}',
        },
        {CONFIG: 'include = ["a.toml"]', ".cargo/a.toml": mirror("sparse+mine")},
        {
            CONFIG: 'include = ["a.toml", { path = "no.toml", optional = true }, "in/b.toml"]',
            ".cargo/a.toml": mirror("sparse+other"),
            ".cargo/in/b.toml": 'include = [{ path = "c.toml" }]',
            ".cargo/in/c.toml": mirror("sparse+mine"),
        },
        {
            CONFIG: 'include = ["a.toml"]\n' + mirror("sparse+mine"),
            ".cargo/a.toml": mirror("sparse+other"),
        },
    ],
)
def test_the_mirror_is_the_one_that_cargo_would_take(tmp_path, files):
    (tmp_path / "app").mkdir()
    assert read_config(write(tmp_path / "app", files)).index == ("sparse", "sparse+mine")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[source", "is not valid TOML"),
        ('include = ["gone.toml"]', "gone.toml, which is not a file"),
        ('include = ["config.toml"]', "config.toml twice"),
    ],
)
def test_a_file_that_may_name_a_mirror_is_not_passed_over(tmp_path, text, cause):
    assert cause in read_config(write(tmp_path / "app", {CONFIG: text})).fault


def test_names_are_not_looked_up_in_a_vendor_folder(tmp_path):
    text = 'source.crates-io.replace-with = "v"\nsource.v.directory = "vendor"'
    config = read_config(write(tmp_path / "app", {CONFIG: text}))
    assert config.index == read_config().index
    assert config.for_fetching["source"]["v"] == {"directory": str(tmp_path / "app/vendor")}


@pytest.mark.parametrize("place", ["credentials", "variable", "project"])
@pytest.mark.parametrize("fresh_home", [False, True])
def test_a_projects_mirror_gets_its_token(tmp_path, monkeypatch, users_home, place, fresh_home):
    program("cargo")
    token = 'registries.corp.token = "sesame"\n'
    if place == "credentials":
        write(users_home, {"credentials.toml": token})
    elif place == "variable":
        monkeypatch.setenv("CARGO_REGISTRIES_CORP_TOKEN", "sesame")
    with Registry() as corp:
        corp.publish("greet")
        corp.token = "sesame"
        text = mirror(f"sparse+{corp.url}") + PROVIDER + token * (place == "project")
        app = write(tmp_path / "app", {**APP, CONFIG: text})
        config = read_config(app)
        finished = launch_cargo(
            ["generate-lockfile"],
            app / "Cargo.toml",
            Budget(60),
            config=config.for_lookups,
            home=tmp_path / "fresh" if fresh_home else None,
        )
    assert finished.code == 0, finished.stderr
    assert corp.names_asked == ["greet"]
    assert "sesame" not in f"{config} {config.for_building}"


def test_no_program_that_a_project_names_is_run(tmp_path):
    program("cargo")
    helper = script(tmp_path / "helper", f"touch {tmp_path}/ran")
    with Registry() as corp:
        corp.token = "sesame"
        text = (
            f'{mirror(f"sparse+{corp.url}")}registries.corp.credential-provider = "{helper}"\n'
            f'registry.global-credential-providers = ["cargo:token-from-stdout {helper}"]\n'
            f'build.rustc-wrapper = "{helper}"\n'
        )
        app = write(tmp_path / "app", {**APP, CONFIG: text})
        config = read_config(app).for_fetching
        finished = launch_cargo(["fetch"], app / "Cargo.toml", Budget(60), config=config)
    assert "no token found for `corp`" in root_cause(finished.stderr)
    assert not (tmp_path / "ran").exists()
