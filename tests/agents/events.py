"""Each agent's events, and a way to send one to the hook within this process."""

import json
from pathlib import Path

from guardrail_adapters.hook import respond

NAMES = {
    "claude": ("UserPromptSubmit", "PreToolUse", "Stop"),
    "codex": ("UserPromptSubmit", "PreToolUse", "Stop"),
    "gemini": ("BeforeAgent", "BeforeTool", "AfterAgent"),
    "cursor": ("beforeSubmitPrompt", "preToolUse", "stop"),
}
CONVERSATION = "talk-1"


def event(agent, moment, **fields):
    name = NAMES[agent][("prompt", "tool", "finish").index(moment)]
    if agent == "cursor":
        common = {"conversation_id": CONVERSATION, "workspace_roots": [str(Path.cwd())]}
    else:
        common = {"session_id": CONVERSATION, "cwd": str(Path.cwd())}
    return {"hook_event_name": name, **common, **fields}


def send(agent, given):
    """The hook's answer, or None if it kept silent."""
    data = given if isinstance(given, bytes) else json.dumps(given).encode()
    return respond(agent, data) or None


def call(tool, agent="claude", **arguments):
    return send(agent, event(agent, "tool", tool_name=tool, tool_input=arguments))


def prompt(agent="claude"):
    return send(agent, event(agent, "prompt"))


def finish(agent="claude", **fields):
    return send(agent, event(agent, "finish", **fields))


def denial(answer):
    """Claude Code's reason for a denial."""
    output = answer["hookSpecificOutput"]
    assert (output["hookEventName"], output["permissionDecision"]) == ("PreToolUse", "deny")
    return output["permissionDecisionReason"]
