"""The official MCP client drives the real server, over both transports."""

import asyncio
import json
import os
import socket
import subprocess

import httpx
import pytest
from mcp import Client, StdioServerParameters

from guardrail_adapters.cli._mcp import _working_folder
from tests.agents.projects import BROKEN, INVENTED, logged, write
from tests.support.command import BIN, guardrail
from tests.support.needs import program


@pytest.fixture
def stdio(project):
    variables = {**os.environ, "CLAUDE_CODE_SESSION_ID": "talk-1"}
    arguments = ["mcp", "--gates", "cargo"]
    return StdioServerParameters(
        command=str(BIN / "guardrail"), args=arguments, env=variables, cwd=project / "src"
    )


@pytest.fixture
def http(project):
    options = ["--http", "--port", "0", "--project", project, "--gates", "cargo"]
    command = [BIN / "guardrail", "mcp", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield server.stderr.readline().split()[-1]
        finally:
            server.terminate()


@pytest.mark.parametrize(
    ("transport", "mode"), [("stdio", "auto"), ("http", "auto"), ("http", "legacy")]
)
def test_a_client_lists_and_calls_every_tool(transport, mode, project, request):
    program("cargo")
    write(project, {"src/main.rs": BROKEN, "../outside.rs": ""})

    async def talk(server):
        async with Client(server, mode=mode) as client:
            listed = (await client.list_tools()).tools
            check, look_up, find, api = (tool.name for tool in listed)
            assert api == "guardrail_api"
            assert all(tool.annotations.read_only_hint for tool in listed)
            return await asyncio.gather(
                client.call_tool(check, {"files": ["src/main.rs"]}),
                client.call_tool(look_up, {"names": ["serde", INVENTED]}),
                client.call_tool(find, {"task": "parse JSON"}, meta={"threadId": "thread-7"}),
                client.call_tool(check, {"files": ["../outside.rs"]}),
            )

    results = asyncio.run(talk(request.getfixturevalue(transport)))
    checked, looked_up, found, refused = (each.structured_content for each in results)

    assert [each.is_error for each in results] == [False, False, False, True]
    assert json.loads(results[0].content[0].text) == checked
    assert checked["findings"][0]["at"] == "src/main.rs:2:22"
    assert [crate["status"] for crate in looked_up["crates"]] == ["registry", "hallucinated"]
    assert "serde_json" in [crate["package"] for crate in found["crates"]]
    assert "outside the project" in refused["error"]
    conversations = [run.request["conversation"] for run in logged()]
    conversations.remove("thread-7")
    assert conversations == ["talk-1" if transport == "stdio" else conversations[0]] * 3
    # The newer protocol has no sessions over HTTP.
    assert conversations[0] or (transport, mode) == ("http", "auto")


def test_a_web_page_cannot_reach_the_server(http):
    for header in ({"host": "elsewhere.example"}, {"origin": "https://elsewhere.example"}):
        assert httpx.post(http, json={}, headers=header, trust_env=False).status_code in (403, 421)


def test_a_port_that_is_taken_is_named(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        done = guardrail("mcp", "--http", "--port", port)
    assert done.returncode == 2
    assert f"port {port}" in done.stderr


def test_the_home_folder_is_not_taken_for_a_project(tmp_path, monkeypatch):
    write(tmp_path, {"new/README.md": ""})
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    assert _working_folder() is None
    monkeypatch.chdir(tmp_path / "new")
    assert _working_folder() == tmp_path / "new"
