"""Each agent's events and answers, translated to and from one shape.

The classes are plain because `dataclasses` takes longer to import than Python does to start.
"""

import json
import os

from guardrail.languages import API_TOOL, SIGNS, is_recipe, tool_names

AGENTS = ("claude", "codex", "gemini", "cursor")

# An event's name tells whose format it is in. Codex shares Claude Code's, and Cursor also runs
# the hooks that were installed for Claude Code.
_EVENTS = {
    "UserPromptSubmit": ("claude", "prompt"),
    "PreToolUse": ("claude", "tool"),
    "Stop": ("claude", "finish"),
    "BeforeAgent": ("gemini", "prompt"),
    "BeforeTool": ("gemini", "tool"),
    "AfterAgent": ("gemini", "finish"),
    "beforeSubmitPrompt": ("cursor", "prompt"),
    "preToolUse": ("cursor", "tool"),
    "beforeShellExecution": ("cursor", "tool"),
    "beforeMCPExecution": ("cursor", "tool"),
    "beforeReadFile": ("cursor", "tool"),
    "stop": ("cursor", "finish"),
}
# These read, plan or talk. Code in their arguments is going into no file.
_HARMLESS_TOOLS = frozenset(
    {"Read", "Grep", "Glob", "Task", "Agent", "TodoWrite", "ExitPlanMode", "AskUserQuestion"}
    | {"WebFetch", "WebSearch", "update_plan", "read_file", "grep_search", "write_todos"}
)
_OWN_TOOLS = (API_TOOL, *(tool for language in SIGNS for tool in tool_names(language)))
_TELLTALE_WORDS = tuple(
    word.partition("*")[0] or word.partition("*")[2]
    for signs in SIGNS.values()
    for word in (*signs.installers, *signs.suffixes, *signs.manifests)
)
_KEYS_OF_AN_EDIT = frozenset(
    {"file_path", "content", "edits", "old_string", "new_string", "replace_all", "instruction"}
)
_QUOTING = str.maketrans("", "", "'\"\\")


class Event:
    def __init__(self, agent: str, dialect: str, moment: str, fields: dict[str, object]) -> None:
        self.agent = agent if dialect == "claude" else dialect
        self.dialect = dialect
        self.moment = moment
        self.conversation = _text(fields.get("conversation_id")) or _text(fields.get("session_id"))
        self.model = _text(fields.get("model"))
        self.tool = _text(fields.get("tool_name")) or "tool"
        self.input = fields.get("tool_input", {"command": fields.get("command")})
        self.is_first = not (fields.get("stop_hook_active") or fields.get("loop_count"))
        """No hook has yet sent the agent back."""
        roots = fields.get("workspace_roots")
        workspace = _text(roots[0]) if isinstance(roots, list) and roots else ""
        self.cwd = _text(fields.get("cwd")) or workspace or "."

    @property
    def arguments(self) -> str:
        if isinstance(self.input, str):
            return self.input
        return json.dumps(self.input, ensure_ascii=False)

    def asks_guardrail(self) -> bool:
        return self.tool.endswith(_OWN_TOOLS)

    def may_hold_code(self) -> bool:
        if self.tool in _HARMLESS_TOOLS:
            return False
        arguments = self.arguments
        if isinstance(self.input, dict) and (path := _text(self.input.get("file_path"))):
            name = os.path.normpath(path).replace("\\", "/").rpartition("/")[2]
            if any(signs.owns(name) for signs in SIGNS.values()):
                return True
            if self.input.keys() <= _KEYS_OF_AN_EDIT and not is_recipe(path):
                return False
        # A tool's name may be the command, and an escape may spell any word.
        if "\\\\u00" in arguments or "\\\\x" in arguments:
            return True
        text = f"{self.tool} {arguments}".translate(_QUOTING).lower()
        return any(word in text for word in _TELLTALE_WORDS)


class Decision:
    def __init__(self, *, refusal: str = "", notice: str = "") -> None:
        self.refusal = refusal
        """Why the agent may not go on, for the model."""
        self.notice = notice
        """What the user should know, though the agent goes on."""


def read_event(data: bytes, agent: str) -> Event | None:
    """None for an event that the hook has no part in."""
    text = data.decode(json.detect_encoding(data), errors="replace")
    try:
        fields = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        # It may be a tool call that was cut short, which must not pass for a checked one.
        fields = {"tool_input": "{" + text}
    if not isinstance(fields, dict):
        return None
    if "hook_event_name" not in fields and ("tool_input" in fields or "command" in fields):
        return Event(agent, "claude" if agent == "codex" else agent, "tool", fields)
    name = _text(fields.get("hook_event_name"))
    if name not in _EVENTS or (name == "stop" and fields.get("status") in ("aborted", "error")):
        return None
    return Event(agent, *_EVENTS[name], fields)


def answer(event: Event, decision: Decision) -> dict[str, object]:
    if event.dialect == "cursor":
        return _cursor_answer(event, decision)
    if not decision.refusal:
        # "allow" would skip the user's own permission prompt, so to pass is to say nothing.
        return {"systemMessage": decision.notice} if decision.notice else {}
    if event.dialect == "gemini":
        return {"decision": "deny", "reason": decision.refusal}
    if event.moment == "finish":
        return {"decision": "block", "reason": decision.refusal}
    denial = {"permissionDecision": "deny", "permissionDecisionReason": decision.refusal}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **denial}}


def _cursor_answer(event: Event, decision: Decision) -> dict[str, object]:
    refusal = decision.refusal
    if event.moment == "prompt":
        return {"continue": True}
    if event.moment == "finish":
        return {"followup_message": refusal} if refusal else {}
    if refusal:
        return {"permission": "deny", "user_message": refusal, "agent_message": refusal}
    return {"permission": "allow"} | ({"user_message": decision.notice} if decision.notice else {})


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""
