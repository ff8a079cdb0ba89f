"""Runs the proxy until a signal, and then until its requests have ended."""

import asyncio
import gc
import signal
import socket

import uvicorn

from guardrail import GuardrailError
from guardrail_adapters.proxy._app import Proxy

_BACKLOG = 2048
_LONGEST_DRAIN = 600
# Longer than a client's or a load balancer's, so that they close an idle connection first.
_IDLE_SECONDS = 75


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        raise GuardrailError(
            f"cannot listen on {host}:{port}: {error.strerror or error}. "
            "Choose another --host or --port."
        ) from None
    # Connections inherit this. asyncio sets it only on sockets that it has made itself.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(proxy: Proxy, listener: socket.socket) -> None:
    config = uvicorn.Config(
        proxy,
        interface="asgi3",
        lifespan="off",
        ws="none",
        log_config=None,
        # Its lines would hold the query and the whole path, where keys and the token may be.
        access_log=False,
        server_header=False,
        backlog=_BACKLOG,
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=_LONGEST_DRAIN,
    )
    server = uvicorn.Server(config)
    # uvicorn raises the signal again once it has drained, which would make a clean stop a failure.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: setattr(server, "should_exit", True))

    async def serve() -> None:
        try:
            await server.serve([listener])
        finally:
            await proxy.upstream.close()

    # What is loaded by now lasts, and looking through it for garbage would pause every caller.
    gc.freeze()
    with asyncio.Runner(loop_factory=config.get_loop_factory()) as runner:
        runner.run(serve())
