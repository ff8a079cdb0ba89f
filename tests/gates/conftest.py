import os

import pytest

from guardrail.gates._sandbox import find_sandbox
from tests.gates.checking import script
from tests.support.needs import missing, program
from tests.support.registry import Registry


@pytest.fixture(autouse=True)
def _cargo():
    program("cargo")


@pytest.fixture
def sandbox():
    if not find_sandbox().bubblewrap:
        missing(find_sandbox().problem)


@pytest.fixture
def first_on_path(tmp_path, monkeypatch):
    """A folder whose programs take the place of the machine's."""
    folder = tmp_path / "programs"
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    return folder


@pytest.fixture
def no_sandbox(first_on_path):
    script(
        first_on_path / "bwrap", "echo 'bwrap: No permissions to create a namespace' >&2; exit 1"
    )


@pytest.fixture
def registry(tmp_path, monkeypatch):
    """Stands in for crates.io, through cargo's own configuration."""
    with Registry() as registry:
        monkeypatch.setenv("CARGO_HOME", str(registry.cargo_home(tmp_path / "cargo")))
        monkeypatch.delenv("GUARDRAIL_OFFLINE")
        yield registry
