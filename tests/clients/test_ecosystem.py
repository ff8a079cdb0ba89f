"""The examples, and other projects' programs: old SDKs, frameworks, Node, LiteLLM and Ollama."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from functools import partial

import anthropic
import httpx
import openai
import pytest

from guardrail import report_of
from guardrail_adapters.testing import ScriptedModel
from tests.clients.callers import Refused, Seen, Way, ask_unguarded, openai_client
from tests.clients.replies import ASKED, CLEAN, using, writing
from tests.clients.serving import eventually, proxy_in_thread
from tests.support.command import output_of
from tests.support.ecosystem import node_env, python_env
from tests.support.needs import ROOT, program

EXAMPLES = ROOT / "examples" / "clients"
MASTER_KEY = f"sk-{secrets.token_hex(32)}"


def repairs(python, example):
    output = output_of(
        python, EXAMPLES / f"with_{example}.py", MODEL="scripted", GUARDRAIL_GATES="none"
    )
    return "asking again" in output and "split_whitespace" in output


@pytest.mark.ecosystem
@pytest.mark.parametrize("example", ["openai", "responses", "anthropic", "litellm", "function"])
def test_a_clients_example_repairs_its_reply(example):
    assert repairs(sys.executable, example)


@pytest.mark.ecosystem
@pytest.mark.parametrize("example", ["langchain", "pydantic_ai"])
def test_a_frameworks_example_repairs_its_reply(example):
    folder = python_env("frameworks", ".", "langchain-openai", "pydantic-ai-slim[openai]")
    assert repairs(folder / "python", example)


@pytest.mark.ecosystem
@pytest.mark.parametrize(
    ("name", "requirement", "ways"),
    [
        ("sdks-1-back", "anthropic<2", "openai- or azure- or responses- or anthropic-"),
        ("sdks-2-back", "anthropic<1", "anthropic-"),
    ],
)
def test_the_suite_passes_on_the_sdks_previous_major_versions(name, requirement, ways):
    tools = (".[proxy]", "pytest", "hypothesis", "filelock")
    python = python_env(name, *tools, "openai<3", requirement) / "python"
    files = [f"tests/clients/test_{name}.py" for name in ("behaviours", "sdks")]
    chosen = f"test_sdks or (({ways}) and not proxy_)"
    assert " passed" in output_of(
        python, "-m", "pytest", "-p", "no:cacheprovider", *files, "-k", chosen
    )


@pytest.mark.ecosystem
@pytest.mark.parametrize("mode", ["buffer", "live"])
def test_nodes_openai_package_works_through_the_proxy(mode, guard, model, tmp_path):
    (tmp_path / "node_modules").symlink_to(node_env("node-openai", "openai") / "node_modules")
    command = (program("node"), shutil.copy(EXAMPLES / "through_proxy.mjs", tmp_path))
    model.add(*[using("zorblax"), CLEAN] * 3, using("zorblax"), using("zorblax"))
    with proxy_in_thread(guard(stream=mode), model.url) as url:
        variables = {"PROXY_URL": f"{url}/v1", "MODEL": "m", "OPENAI_API_KEY": "key"}
        repaired, blocked = (output_of(*command, **variables) for _ in range(2))
    assert (repaired.count(CLEAN), "passed" in repaired, "zorblax" in repaired) == (3, True, False)
    assert blocked == "blocked: zorblax\n"


@pytest.fixture(scope="module")
def litellm_proxy(inventory, tmp_path_factory):
    litellm = python_env("litellm-proxy", "litellm[proxy]", ".") / "litellm"
    folder = tmp_path_factory.mktemp("litellm")
    config = EXAMPLES / "litellm_proxy.yaml"
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [litellm, "--config", config, "--host", "127.0.0.1", "--port", str(port)]
    with ScriptedModel() as model, (folder / "log").open("w") as log:
        variables = {
            "OPENAI_BASE_URL": model.openai_url,
            "ANTHROPIC_BASE_URL": model.url,
            "OPENAI_API_KEY": "key",
            "ANTHROPIC_API_KEY": "key",
            "LITELLM_MASTER_KEY": MASTER_KEY,
            "GUARDRAIL_HOME": str(folder),
            "GUARDRAIL_INVENTORY": str(inventory),
            "GUARDRAIL_GATES": "none",
        }
        environment = {**os.environ, **variables}
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)

        def is_up():
            assert process.poll() is None, (folder / "log").read_text()[-2000:]
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                return True

        try:
            eventually(is_up, seconds=400)
            yield model, f"http://127.0.0.1:{port}"
        finally:
            process.kill()
            process.wait()


@pytest.mark.ecosystem
@pytest.mark.parametrize("is_stream", [False, True])
@pytest.mark.parametrize("client", ["openai", "responses", "anthropic"])
def test_the_plug_in_works_in_litellms_proxy(client, is_stream, litellm_proxy):
    model, url = litellm_proxy
    way, name = Way(client, False, is_stream), "claude" if client == "anthropic" else "coder"
    ask = partial(
        ask_unguarded, way, url, model=name, extra_headers={"x-litellm-api-key": MASTER_KEY}
    )
    model.add(using("zorblax"), CLEAN, writing("zorblax"), writing("rand"))
    repaired = ask()
    assert (repaired.text, repaired.usage) == (CLEAN, (20, 10))
    assert "use rand" in ask().arguments
    model.add(*(using(f"zorblax{number}") for number in range(3)))
    seen = Seen()
    with pytest.raises((Refused, openai.APIError, anthropic.APIError)) as caught:
        ask(seen=seen)
    error = caught.value.__cause__ if caught.type is Refused else caught.value
    assert (seen.text, "max_regenerations=2" in str(error.body)) == ("", True)
    model.add(using("zorblax"))
    calls = len(model.requests)
    with pytest.raises((Refused, openai.APIError, anthropic.APIError), match="just blocked"):
        ask()
    assert len(model.requests) == calls + 1


@pytest.mark.skipif("OLLAMA_MODEL" not in os.environ, reason="OLLAMA_MODEL names no model")
@pytest.mark.parametrize("through", ["wrapper", "proxy"])
def test_a_real_models_stream_is_judged(through, guard):
    ollama = "http://127.0.0.1:11434"
    asked = {**ASKED, "content": "Write hello world in Rust, in a code block."}
    arguments = {"model": os.environ["OLLAMA_MODEL"], "max_tokens": 48, "temperature": 0}
    live = guard(stream="live", max_regenerations=0, on_blocked="return")
    with proxy_in_thread(live, ollama, keep_alive=4) as url:
        client = openai_client(url) if through == "proxy" else live.wrap(openai_client(ollama))
        stream = client.chat.completions.create(**arguments, messages=[asked], stream=True)
        text = "".join(chunk.choices[0].delta.content or "" for chunk in stream)
        assert "println!" in text
        if through == "proxy":
            eventually(lambda: '{outcome="passed"} 1.0' in httpx.get(f"{url}/metrics").text)
        else:
            assert (report_of(stream).verdict, report_of(stream).has_code) == ("passed", True)
