"""What the proxy adds to a call, and how it bears many conversations at once."""

import itertools
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import httpx

from benchmarks._timing import paired, show
from guardrail_adapters.testing import Say, ScriptedModel
from tests.clients.serving import proxy_command

CONVERSATIONS = 200
MODEL_SECONDS = 2.0
numbers = itertools.count()


def reply_to(request):
    name = request["messages"][0]["content"]
    code = f"```rust\nuse serde::Serialize;\nfn {name}() -> u32 {{ {next(numbers)} }}\n```"
    return Say(code, delay=MODEL_SECONDS if request["model"] == "slow" else 0)


def ask(client, url, model, name="task"):
    body = {"model": model, "messages": [{"role": "user", "content": name}]}
    response = client.post(f"{url}/v1/chat/completions", json=body)
    assert name in response.json()["choices"][0]["message"]["content"]


def all_at_once(client, url):
    names = [f"task_{number:03}" for number in range(CONVERSATIONS)]
    with ThreadPoolExecutor(CONVERSATIONS) as pool:
        list(pool.map(partial(ask, client, url, "slow"), names))


def main():
    no_pool = httpx.Limits(max_connections=None, max_keepalive_connections=0)
    with (
        tempfile.TemporaryDirectory() as home,
        ScriptedModel(always=reply_to) as model,
        proxy_command(
            Path(home, "log"),
            model.url,
            "--gates=none",
            GUARDRAIL_HOME=home,
            GUARDRAIL_OFFLINE="1",
        ) as proxy,
        httpx.Client() as one,
        httpx.Client(limits=no_pool, timeout=120) as many,
    ):
        urls = proxy.url, model.url
        seconds = paired(*(partial(ask, one, url, "rust") for url in urls), rounds=500)
        work = "one call with clean code through the proxy, audit on"
        show(work, *seconds, against="direct", at_most=3)
        seconds = paired(*(partial(one.get, f"{url}/v1/models") for url in urls), rounds=500)
        show("the hop alone: a request that the proxy only passes on", *seconds, against="direct")
        seconds = paired(*(partial(all_at_once, many, url) for url in urls), rounds=5)
        work = f"{CONVERSATIONS} calls at once through the proxy, each taking {MODEL_SECONDS:g} s"
        show(work, *seconds, against="direct", at_most=1.15)


if __name__ == "__main__":
    main()
