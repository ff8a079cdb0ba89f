"""Runs the proxy: in a thread for speed, or as the real command."""

import asyncio
import os
import re
import subprocess
import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace

import uvicorn

from guardrail.edge import engine_of
from guardrail_adapters.proxy import Access, Proxy, Upstream, listen
from tests.support.command import BIN


@contextmanager
def proxy_in_thread(guard, upstream, *, token=None, keep_alive=30):
    proxy = Proxy(engine_of(guard), Upstream(upstream), Access(token), keep_alive=keep_alive)
    config = uvicorn.Config(
        proxy, interface="asgi3", lifespan="off", ws="none", log_config=None, access_log=False
    )
    server, listener = uvicorn.Server(config), listen("127.0.0.1", 0)

    async def serve():
        await server.serve([listener])
        await proxy.upstream.close()

    threading.Thread(target=asyncio.run, args=(serve(),), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
    finally:
        server.should_exit = True


@contextmanager
def proxy_command(log, upstream, *arguments, **variables):
    command = [BIN / "guardrail", "serve", "--upstream", upstream, "--port", "0", *arguments]
    with log.open("w") as output:
        process = subprocess.Popen(command, stderr=output, env={**os.environ, **variables})
    try:
        port = eventually(lambda: re.search(r" at http://\S+:(\d+)", log.read_text()))[1]
        yield SimpleNamespace(url=f"http://127.0.0.1:{port}", process=process)
    finally:
        process.kill()
        process.wait()


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result
