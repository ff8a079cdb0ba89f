"""Version requirements, as we read them and as cargo does."""

import subprocess

from tests.inventory.asking import ask, offline, rules, write_package
from tests.support.dump import Dump
from tests.support.needs import program

VERSIONS = ["0.0.3", "0.2.5", "1.2.3+build", "1.9.0", "2.0.0", "3.0.0-beta.2", "3.0.0-beta.10"]
MATCHED = [
    *["1", "1.2", "^1.2.3", "~1.2", "=1.2.3", "= 1.2", "1.*", "1.2.x", "*", "0", "0.2", "0.0.3"],
    *[">=1.3, <2", "<=0.2", ">1.2", "<0.1", "3.0.0-beta.3", "=3.0.0-beta.2", "~1", "0.0"],
]
UNMATCHED = [
    *["9", "1.10", "0.1", "0.0.2", "~1.3", "=1.2.4", "1.3.*", ">1", ">=1.3, <1.9", "3", "2"],
    *["3.0.0-beta.11", "3.0.0-rc", "latest", "1.2.3.4", "v1", "1 || 2", ">=1 <2"],
    *["*.*", "*.*.*", "01.2", "1.02", "1.2.03"],
]


def test_requirements_are_read_as_cargo_reads_them(load):
    inventory = offline(inventory=load(Dump().add("many", VERSIONS, yanked=["2.0.0"])))
    judged = {r: rules(ask(inventory, "many", requirement=r)) for r in MATCHED + UNMATCHED}
    assert judged == {r: [] for r in MATCHED} | {r: ["bad-version"] for r in UNMATCHED}
    [concern] = ask(inventory, "many", requirement="2").concerns
    assert "only yanked versions" in concern.message
    assert concern.suggestions == ("1.9.0",)


def test_cargo_itself_agrees_with_those_cases(registry, cargo_home, tmp_path):
    for version in VERSIONS:
        registry.publish("many", version, yanked=version == "2.0.0")
    registry.cargo_home(cargo_home)

    def resolves(at, requirement):
        wants = f'[lib]\npath = "lib.rs"\n[dependencies]\nmany = "{requirement}"'
        project = write_package(tmp_path / str(at), "app", more=wants)
        command = [program("cargo"), "generate-lockfile"]
        return subprocess.run(command, cwd=project, capture_output=True).returncode == 0

    assert [r for at, r in enumerate(MATCHED + UNMATCHED) if resolves(at, r)] == MATCHED
