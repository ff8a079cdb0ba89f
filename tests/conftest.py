import os

import pytest
from hypothesis import HealthCheck, settings

# LiteLLM would otherwise download a price table on import.
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_state(tmp_path_factory, monkeypatch):
    """Keeps each test from the user's settings and state, and from the real registry."""
    for name in [name for name in os.environ if name.startswith("GUARDRAIL_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GUARDRAIL_HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("GUARDRAIL_OFFLINE", "1")
