import os

import pytest

from tests.support.ecosystem import node_env
from tests.support.npm import NpmRegistry


@pytest.fixture(scope="session")
def compiler():
    """The folder that holds the real `tsc`."""
    return node_env("typescript", "typescript@~7.1", "@types/node") / "node_modules" / ".bin"


@pytest.fixture
def registry(tmp_path, monkeypatch):
    """The only registry that the user's npm knows."""
    for name in [name for name in os.environ if name.lower().startswith("npm_config_")]:
        monkeypatch.delenv(name)
    with NpmRegistry() as registry:
        (tmp_path / "npmrc").write_text(f"registry={registry.url}\n")
        monkeypatch.setenv("npm_config_userconfig", str(tmp_path / "npmrc"))
        monkeypatch.setenv("npm_config_cache", str(tmp_path / "npm-cache"))
        monkeypatch.delenv("GUARDRAIL_OFFLINE")
        yield registry


@pytest.fixture
def with_tsc(compiler, registry, monkeypatch):
    monkeypatch.setenv("PATH", f"{compiler}{os.pathsep}{os.environ['PATH']}")
