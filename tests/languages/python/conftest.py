import os

import pytest

from tests.languages.checking import guard_for
from tests.languages.python.index import Index


@pytest.fixture
def index(monkeypatch, tmp_path):
    """The only index that the installers' settings name."""
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    monkeypatch.delenv("GUARDRAIL_OFFLINE")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
    with Index() as index:
        (tmp_path / "pip.conf").write_text(f"[global]\nindex-url = {index.url}\n")
        monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
        yield index


@pytest.fixture(scope="session")
def guard(tmp_path_factory):
    """Knows the well-known packages and a few namesakes, and runs no gate."""
    folder = tmp_path_factory.mktemp("python")
    others = ["sklearn", "attr", "jwt", "utils", "asyncio", "python-frob", "obscure-thing"]
    return guard_for(folder, "python", others, with_starters=True, home=folder)
