"""Offers the tools over the Model Context Protocol."""

import json
import os
import socket
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anyio
import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from guardrail import Guard, GuardrailError, __version__
from guardrail.edge import engine_of, limits
from guardrail.languages import SIGNS
from guardrail_adapters.hook import conversation_that_asked, surrounding_conversation
from guardrail_adapters.tool import Tools

_HOST = "127.0.0.1"
_INSTRUCTIONS = (
    "Use these tools when you write {titles}. Look a {nouns} up before you depend on it, and check "
    "code before you present it as working. Each answer's `next` says what to do."
)
_Context = ServerRequestContext[Any, Any]


def serve_stdio(guard: Guard, root: Path | None) -> None:
    # The agent starts a server of its own, so one process is one conversation.
    server = _server(guard, root, surrounding_conversation() or f"mcp-{uuid.uuid4()}")

    async def serve() -> None:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(serve)


def serve_http(
    guard: Guard, root: Path | None, port: int, *, announce: Callable[[str], None]
) -> None:
    """Loopback only, since whoever can connect can read the project's code."""
    import uvicorn

    app = _server(guard, root, None).streamable_http_app(
        host=_HOST, max_request_body_size=limits.REQUEST_BYTES
    )
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise GuardrailError(f"cannot listen on port {port}: {cause}. Try --port.") from None
    with listener:
        announce(f"Serving MCP at http://{_HOST}:{listener.getsockname()[1]}/mcp")
        config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2)
        uvicorn.Server(config).run([listener])


def _server(guard: Guard, root: Path | None, conversation: str | None) -> Server[Any]:
    listing = types.ListToolsResult(
        tools=[
            types.Tool(**definition, annotations=types.ToolAnnotations(read_only_hint=True))
            for definition in Tools(guard).definitions("anthropic")
        ]
    )

    async def list_tools(_: _Context, __: object) -> types.ListToolsResult:
        return listing

    async def call_tool(
        context: _Context, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        arguments = call.arguments or {}
        asker = _conversation_of(context, arguments) or conversation
        answer = await anyio.to_thread.run_sync(
            Tools(guard, root=root, conversation=asker).run,
            call.name,
            arguments,
            abandon_on_cancel=True,
        )
        return types.CallToolResult(
            content=[types.TextContent(type="text", text=json.dumps(answer))],
            structured_content=answer,
            is_error="error" in answer,
        )

    on = [SIGNS[name] for name in engine_of(guard).settings.languages]
    titles = " or ".join(signs.title for signs in on)
    nouns = " or ".join(dict.fromkeys(signs.noun for signs in on))
    return Server(
        "guardrail",
        version=__version__,
        instructions=_INSTRUCTIONS.format(titles=titles, nouns=nouns),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _conversation_of(context: _Context, arguments: dict[str, Any]) -> str | None:
    """Codex names its thread in each call, and the hook knows any agent's conversation."""
    thread = dict(context.meta or {}).get("threadId") or conversation_that_asked(arguments)
    if isinstance(thread, str):
        return thread
    return context.request.headers.get("mcp-session-id") if context.request else None
