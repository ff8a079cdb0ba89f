"""The real Codex behind the proxy, with no hook, and a scripted model to steer it."""

import json
import subprocess

import pytest

from guardrail_adapters.testing import Raw
from tests.agents.projects import MAIN, MANIFEST, write
from tests.agents.real_agents import Codex, environment
from tests.clients.serving import proxy_in_thread
from tests.support.ecosystem import node_env

pytestmark = pytest.mark.ecosystem
# Codex gives this model one tool, `exec`, whose input is JavaScript that calls the others.
MODEL = "gpt-6.3-astra"


def adding(crate):
    patch = f'*** Update File: Cargo.toml\n@@\n [dependencies]\n+{crate} = "1"\n'
    patch = json.dumps(f"*** Begin Patch\n{patch}*** End Patch\n")
    call = {"type": "custom_tool_call", "call_id": f"call_{crate}", "name": "exec"}
    call["input"] = f"const patch = {patch};\ntext(await tools.apply_patch(patch));"
    events = [
        {"type": "response.output_item.done", "output_index": 0, "item": call},
        {"type": "response.completed", "response": {"id": f"resp_{crate}"}},
    ]
    return Raw("".join(f"data: {json.dumps(each)}\n\n" for each in events), "text/event-stream")


@pytest.fixture
def codex(tmp_path):
    """Runs Codex against a base URL, and gives what it printed and the manifest that it left."""
    binary = node_env("agent-codex", Codex.package) / "node_modules/.bin/codex"
    project = write(tmp_path / "app", {"Cargo.toml": MANIFEST, "src/main.rs": MAIN})

    def run(url):
        settings = Codex.settings(MODEL, f"{url}/v1")
        home = write(tmp_path / "home", {".codex/config.toml": settings})
        # Codex's sandbox cannot start in every container.
        flags = ["--skip-git-repo-check", "--sandbox", "danger-full-access"]
        done = subprocess.run(
            [binary, "exec", *flags, "Go."],
            cwd=project,
            env=environment(home),
            input="",
            capture_output=True,
            text=True,
            timeout=180,
        )
        return done.stdout + done.stderr, (project / "Cargo.toml").read_text()

    return run


def test_an_invented_crate_is_stopped_and_the_correction_is_applied(codex, guard, model):
    model.add(adding("zorblax"), adding("rand"), "Done.")
    with proxy_in_thread(guard(), model.url) as url:
        printed, manifest = codex(url)
    assert ('rand = "1"' in manifest, "zorblax" in manifest) == (True, False), printed
    assert "forbidden" in model.requests[1]["input"][-1]["output"]


def test_codex_retries_a_block_at_no_cost_in_model_calls(codex, guard, model):
    model.add(*[adding("zorblax")] * 12)
    with proxy_in_thread(guard(), model.url) as url:
        printed, manifest = codex(url)
    assert (manifest, len(model.requests)) == (MANIFEST, 2), printed
    assert "zorblax" in printed
