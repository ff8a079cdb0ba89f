"""`guardrail ask`, with real LiteLLM against a scripted model on loopback."""

import os
import socket
import sys
from subprocess import CompletedProcess

import pytest

from guardrail_adapters.cli import main
from guardrail_adapters.testing import ScriptedModel
from tests.support.command import guardrail

pytestmark = pytest.mark.usefixtures("registry")

GOOD = "```rust\nfn main() { greet::hello(); }\n```"
INVENTED = "```rust\nuse zorblax::Thing;\nfn main() {}\n```"


@pytest.fixture
def ask(monkeypatch, capfd):
    """Runs the command in this process, so that LiteLLM's slow import is paid for once."""
    monkeypatch.setenv("OPENAI_API_KEY", "none")

    def run(address, *arguments, model="openai/scripted"):
        options = ("--model", model, "--api-base", address, *arguments)
        monkeypatch.setattr(sys, "argv", ["guardrail", "ask", *options, "Greet me in Rust"])
        with pytest.raises(SystemExit) as ended:
            main()
        return CompletedProcess(sys.argv, ended.value.code, *capfd.readouterr())

    return run


def test_an_invented_crate_is_caught_regenerated_compiled_and_logged(ask):
    with ScriptedModel(INVENTED, GOOD) as model:
        done = ask(model.openai_url)
    assert (done.returncode, done.stdout.strip()) == (0, GOOD)
    assert "zorblax" in model.requests[1]["messages"][-1]["content"]
    assert "cargo: passed" in done.stderr
    assert "passed" in guardrail("audit", "list").stdout


def test_a_blocked_reply_is_not_printed(ask):
    with ScriptedModel(always=INVENTED) as model:
        done = ask(model.openai_url)
    assert (done.returncode, done.stdout) == (1, "")
    assert "invented-crate" in done.stderr


def test_repair_sends_the_compilers_error_back(ask):
    with ScriptedModel(GOOD.replace("hello", "helo"), GOOD) as model:
        assert ask(model.openai_url, "--repair").returncode == 0
    assert "helo" in model.requests[1]["messages"][-1]["content"]


def test_an_unreachable_model_gives_one_message(ask):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        done = ask(f"http://127.0.0.1:{deaf.getsockname()[1]}", model="ollama_chat/any")
    [message] = done.stderr.splitlines()
    assert (done.returncode, "cannot reach ollama_chat/any" in message) == (2, True)


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_missing_key_is_named(provider, ask, monkeypatch):
    for name in [name for name in os.environ if name.startswith(provider.upper())]:
        monkeypatch.delenv(name)
    with ScriptedModel() as model:
        done = ask(model.url, model=f"{provider}/any")
    [message] = done.stderr.splitlines()
    assert (done.returncode, f"{provider.upper()}_API_KEY" in message) == (2, True)
