import os

import pytest

from tests.languages.ruby.gem_server import GemServer


@pytest.fixture
def server(tmp_path, monkeypatch):
    """The user's `gem` is set to install from it, and has no other source."""
    with GemServer() as server:
        (home := tmp_path / "user").mkdir()
        (home / ".gemrc").write_text(f":sources:\n- {server.url}\n")
        for name in [each for each in os.environ if each.startswith(("BUNDLE_", "GEM"))]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("HOME", str(home))
        monkeypatch.delenv("GUARDRAIL_OFFLINE")
        monkeypatch.chdir(home)
        yield server
