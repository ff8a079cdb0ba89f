"""Copilot CLI, VS Code, OpenCode, Windsurf and Cline, each in its own place and its own shape."""

import json
import subprocess
import time

import pytest

from guardrail import GuardrailError
from tests.agents.events import denial, event, send
from tests.agents.projects import INVENTED, MAIN, logged, write
from tests.agents.test_hook_install import hook
from tests.support.command import guardrail
from tests.support.needs import program

pytestmark = pytest.mark.usefixtures("project")
BAD = f"use {INVENTED}::Parser;\n"
PLACES = {
    "copilot": ".github/hooks/guardrail-copilot.json",
    "vscode": ".github/hooks/guardrail-vscode.json",
    "opencode": ".opencode/plugins/guardrail.js",
    "windsurf": ".windsurf/hooks.json",
    "cline": ".clinerules/hooks/PreToolUse",
}


def copilot(tool, **arguments):
    return {
        "sessionId": "talk",
        "timestamp": 1,
        "toolName": tool,
        "toolArgs": json.dumps(arguments),
    }


def vscode(tool, **arguments):
    fields = {"tool_name": tool, "tool_input": arguments, "timestamp": "2026-01-01T00:00:00Z"}
    return {"hook_event_name": "PreToolUse", "session_id": "talk", **fields}


def opencode(tool, **arguments):
    return event("claude", "tool", session_id="talk", tool_name=tool, tool_input=arguments)


def windsurf(action, **info):
    return {"agent_action_name": action, "trajectory_id": "talk", "tool_info": info}


def cline(tool, **parameters):
    call = {"toolName": tool, "parameters": parameters}
    return {"hookName": "PreToolUse", "taskId": "talk", "preToolUse": call}


def cline_cli(tool, **arguments):
    call = {"name": tool, "input": arguments}
    return {"hookName": "tool_call", "taskId": "talk", "tool_call": call}


def camel_edit(line):
    return {"filePath": "src/main.rs", "oldString": "fn main", "newString": f"{line}fn main"}


def appended(line):
    return f"echo '{line}' >> src/main.rs"


def search_and_replace(line):
    return f"------- SEARCH\nfn main() {{\n=======\n{line}fn main() {{\n+++++++ REPLACE"


CALLS = [
    ("copilot", lambda line: copilot("create", path="src/lib.rs", file_text=line)),
    (
        "copilot",
        lambda line: copilot("edit", path="src/main.rs", old_str="fn", new_str=line + "fn"),
    ),
    ("copilot", lambda line: copilot("bash", command=appended(line))),
    ("vscode", lambda line: vscode("create_file", filePath="src/lib.rs", content=line)),
    ("vscode", lambda line: vscode("replace_string_in_file", **camel_edit(line))),
    (
        "vscode",
        lambda line: vscode("multi_replace_string_in_file", replacements=[camel_edit(line)]),
    ),
    ("vscode", lambda line: vscode("run_in_terminal", command=appended(line))),
    ("opencode", lambda line: opencode("edit", **camel_edit(line))),
    (
        "opencode",
        lambda line: opencode(
            "apply_patch",
            patchText=f"*** Begin Patch\n*** Add File: src/a.rs\n+{line}*** End Patch",
        ),
    ),
    ("windsurf", lambda line: windsurf("pre_run_command", command_line=appended(line), cwd=".")),
    (
        "windsurf",
        lambda line: windsurf(
            "pre_write_code", file_path="src/lib.rs", edits=[{"old_string": "", "new_string": line}]
        ),
    ),
    (
        "windsurf",
        lambda line: windsurf(
            "pre_mcp_tool_use",
            mcp_tool_name="write_file",
            mcp_tool_arguments={"path": "src/lib.rs", "content": line},
        ),
    ),
    ("cline", lambda line: cline("write_to_file", path="src/lib.rs", content=line)),
    (
        "cline",
        lambda line: cline("replace_in_file", path="src/main.rs", diff=search_and_replace(line)),
    ),
    ("cline", lambda line: cline_cli("editor", path="src/lib.rs", new_text=line)),
    ("cline", lambda line: cline_cli("run_commands", commands=[appended(line)])),
]
REASONS = {
    "copilot": lambda got: got["permissionDecision"] == "deny" and got["permissionDecisionReason"],
    "vscode": denial,
    "opencode": lambda got: got["refusal"],
    "windsurf": lambda got: got["refusal"],
    "cline": lambda got: got["cancel"] and got["errorMessage"],
}


@pytest.mark.parametrize(("agent", "call"), CALLS)
def test_each_agent_is_denied_and_allowed_in_its_own_words(agent, call):
    assert INVENTED in REASONS[agent](send(agent, call(BAD)))
    assert send(agent, call("use std::fs;\n")) == ({"cancel": False} if agent == "cline" else None)
    assert [
        (run.verdict, run.request["conversation"], run.request["tags"]["agent"]) for run in logged()
    ] == [(verdict, "talk", agent) for verdict in ("blocked", "passed")]


@pytest.mark.parametrize("agent", ["claude", "vscode", "copilot"])
def test_a_hook_that_vs_code_and_copilot_cli_both_run_answers_both(agent, project):
    given = vscode("Bash", command=f"cargo add {INVENTED}")
    answer = send(agent, given)
    assert REASONS["copilot"](answer) == denial(answer)
    write(project, {"src/main.rs": BAD + MAIN})
    answer = send(agent, {"hook_event_name": "Stop", "timestamp": given["timestamp"]})
    assert (answer["decision"], answer["hookSpecificOutput"]["decision"]) == ("block", "block")


def test_copilot_cli_is_sent_back_for_its_own_turn_only(project):
    write(project, {"src/lib.rs": "use zorblax_io::A;\n"})
    time.sleep(0.03)
    assert send("copilot", {"sessionId": "talk", "prompt": "Go."}) is None
    write(project, {"src/main.rs": BAD + MAIN})
    answer = send("copilot", {"sessionId": "talk", "stopReason": "end_turn"})
    assert answer["decision"] == "block"
    assert INVENTED in answer["reason"]
    assert "zorblax_io" not in answer["reason"]


@pytest.mark.parametrize(
    ("agent", "finish", "call"),
    [
        ("windsurf", windsurf("post_cascade_response"), windsurf("pre_run_command", cwd=".")),
        ("cline", {"hookName": "TaskComplete", "taskId": "talk"}, cline("execute_command")),
    ],
)
def test_an_agent_that_cannot_be_sent_back_hears_once_at_its_next_call(
    agent, finish, call, project
):
    write(project, {"src/main.rs": BAD + MAIN})
    assert not {"refusal": "", "errorMessage": ""}.keys() & send(agent, finish).keys()
    assert [INVENTED in str(send(agent, call)) for _ in range(2)] == [True, False]


def test_windsurf_is_answered_by_the_exit_code():
    given = windsurf("pre_run_command", command_line=f"cargo add {INVENTED}")
    done = guardrail("hook", "windsurf", stdin=json.dumps(given))
    assert (done.returncode, done.stdout) == (2, "")
    assert INVENTED in done.stderr


@pytest.mark.parametrize("agent", PLACES)
def test_installing_can_be_repeated_and_leaves_nothing_when_undone(agent, project):
    assert "Added" in hook("install", agent)
    assert f"guardrail hook {agent}" in (project / PLACES[agent]).read_text()
    assert "already" in hook("install", agent)
    assert "Removed" in hook("uninstall", agent)
    assert sorted(each.name for each in project.iterdir()) == ["Cargo.toml", "src"]


@pytest.mark.parametrize(
    ("agent", "file"),
    [("cline", PLACES["cline"]), ("cline", ".clinerules"), ("opencode", PLACES["opencode"])],
)
def test_a_file_of_the_users_own_is_neither_replaced_nor_removed(agent, file, project):
    write(project, {file: "theirs"})
    with pytest.raises(GuardrailError, match="left untouched"):
        hook("install", agent)
    assert "not in" in hook("uninstall", agent)
    assert (project / file).read_text() == "theirs"


@pytest.mark.parametrize(
    ("agent", "variable", "file"),
    [
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
        ("copilot", "COPILOT_HOME", "hooks/guardrail-copilot.json"),
        ("opencode", "XDG_CONFIG_HOME", "opencode/plugins/guardrail.js"),
        ("windsurf", "HOME", ".codeium/windsurf/hooks.json"),
        ("cline", "HOME", "Documents/Cline/Hooks/PreToolUse"),
    ],
)
def test_the_users_folder_moves_with_its_variable(agent, variable, file, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv(variable, str(tmp_path / "moved"))
    hook("install", agent, "--user")
    assert (tmp_path / "moved" / file).exists()


def test_clines_hook_is_a_program(project):
    hook("install", "cline")
    given = json.dumps(cline("execute_command", command=f"cargo add {INVENTED}")).encode()
    answer = subprocess.check_output([project / PLACES["cline"]], input=given)
    assert INVENTED in REASONS["cline"](json.loads(answer))


_OPENCODE = """
import { writeFileSync } from "node:fs";
import { Guardrail } from "./plugin.mjs";
const client = { session: { prompt: async ({ body }) => console.log(body.parts[0].text) } };
const hooks = await Guardrail({ client, directory: process.cwd() });
const [name, code] = process.argv.slice(2);
const call = (command) =>
  hooks["tool.execute.before"]({ tool: "bash", sessionID: "talk" }, { args: { command } });
await call("ls");
await call(`cargo add ${name}`).catch((error) => console.log(error.message));
writeFileSync("src/main.rs", code);
await hooks.event({ event: { type: "session.idle", properties: { sessionID: "talk" } } });
"""


def test_opencodes_plug_in_throws_at_a_call_and_prompts_at_the_finish(project):
    hook("install", "opencode")
    write(
        project, {"plugin.mjs": (project / PLACES["opencode"]).read_text(), "host.mjs": _OPENCODE}
    )
    told = subprocess.check_output(
        [program("node"), "host.mjs", "zorblax_io", BAD + MAIN], text=True
    )
    at_call, at_finish = told.split("Guardrail checked your work.")
    assert "zorblax_io" in at_call
    assert INVENTED in at_finish
