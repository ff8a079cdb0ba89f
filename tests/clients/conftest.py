import pytest

from guardrail import Guard
from guardrail_adapters.testing import ScriptedModel


@pytest.fixture(scope="session")
def inventory(tmp_path_factory):
    path = tmp_path_factory.mktemp("inventory") / "crates.txt"
    path.write_text("serde_json\nrand\n")
    return path


@pytest.fixture
def guard(inventory):
    def guard(**settings):
        return Guard(**{"inventory": inventory, "gates": [], "audit": False, **settings})

    return guard


@pytest.fixture
def model():
    with ScriptedModel() as model:
        yield model
