import pytest

from tests.support.needs import program
from tests.support.registry import Registry


@pytest.fixture
def registry(tmp_path, monkeypatch):
    """An empty working folder, and a cargo whose registry holds the one crate `greet`."""
    program("cargo")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GUARDRAIL_OFFLINE")
    with Registry() as registry:
        registry.publish("greet", source="pub fn hello() {}")
        monkeypatch.setenv("CARGO_HOME", str(registry.cargo_home(tmp_path / "cargo")))
        yield registry
