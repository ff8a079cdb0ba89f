import pytest

from tests.agents.projects import KNOWN, MAIN, MANIFEST, write


@pytest.fixture(autouse=True)
def _closed_inventory(_own_state, tmp_path_factory, monkeypatch):
    """Invented names are judged by a list, and no test takes the id of an agent that runs it."""
    inventory = tmp_path_factory.mktemp("inventory") / "crates.txt"
    inventory.write_text("\n".join(KNOWN))
    monkeypatch.setenv("GUARDRAIL_INVENTORY", str(inventory))
    monkeypatch.setenv("GUARDRAIL_GATES", "none")
    for name in ("CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = write(tmp_path / "app", {"Cargo.toml": MANIFEST, "src/main.rs": MAIN})
    monkeypatch.chdir(folder)
    return folder
