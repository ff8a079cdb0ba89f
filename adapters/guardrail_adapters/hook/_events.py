"""Each agent's events, translated to one shape.

The classes are plain because `dataclasses` takes longer to import than Python does to start.
"""

import json
import os
from collections.abc import Collection

from guardrail.languages import API_TOOL, SIGNS, Signs, is_recipe, tool_names

AGENTS = (
    *("claude", "codex", "gemini", "cursor"),
    *("copilot", "vscode", "opencode", "windsurf", "cline"),
)
Fields = dict[str, object]

_NAME_KEYS = ("hook_event_name", "hookEventName", "agent_action_name", "hookName")
_CONVERSATION_KEYS = ("conversation_id", "session_id", "sessionId", "trajectory_id", "taskId")
# An event's name tells whose format it is in, since several agents also run the hooks that were
# installed for Claude Code. Its names are the ones that others borrow: see `_dialect`.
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
    "pre_user_prompt": ("windsurf", "prompt"),
    "pre_write_code": ("windsurf", "tool"),
    "pre_run_command": ("windsurf", "tool"),
    "pre_mcp_tool_use": ("windsurf", "tool"),
    "post_cascade_response": ("windsurf", "finish"),
    "prompt_submit": ("cline", "prompt"),
    "tool_call": ("cline", "tool"),
    "agent_end": ("cline", "finish"),
    "TaskComplete": ("cline", "finish"),
}
# Copilot CLI's own events have no name. Each is known by a key.
_COPILOT_MOMENTS = {"toolName": "tool", "stopReason": "finish", "prompt": "prompt"}
# These read, plan or talk. Code in their arguments is going into no file.
_HARMLESS_TOOLS = frozenset(
    {"Read", "Grep", "Glob", "Task", "Agent", "TodoWrite", "ExitPlanMode", "AskUserQuestion"}
    | {"WebFetch", "WebSearch", "update_plan", "read_file", "grep_search", "write_todos"}
    | {"view", "read", "read_files", "grep", "rg", "glob", "task", "todowrite", "webfetch"}
    | {"web_fetch", "ask_user", "question", "file_search", "semantic_search", "runSubagent"}
    | {"manage_todo_list", "search_files", "search_codebase", "attempt_completion"}
    | {"ask_followup_question", "ask_question", "plan_mode_respond"}
)
_OWN_TOOLS = (API_TOOL, *(tool for language in SIGNS for tool in tool_names(language)))
_PATH_KEYS = ("file_path", "filePath", "path")
_KEYS_OF_AN_EDIT = frozenset(
    {*_PATH_KEYS, "content", "edits", "old_string", "new_string", "replace_all", "instruction"}
    | {"oldString", "newString", "replaceAll", "old_str", "new_str", "file_text"}
)
_QUOTING = str.maketrans("", "", "'\"\\")


class Event:
    def __init__(self, agent: str, dialect: str, moment: str, fields: Fields) -> None:
        self.agent = agent if dialect in ("claude", "vscode") else dialect
        self.dialect = dialect
        self.moment = moment
        self.conversation = _first_text(fields, *_CONVERSATION_KEYS)
        self.model = _first_text(fields, "model", "model_name")
        self.tool, self.input = _call_in(fields)
        self.is_first = not (fields.get("stop_hook_active") or fields.get("loop_count"))
        """No hook has yet sent the agent back."""
        roots = fields.get("workspace_roots") or fields.get("workspaceRoots")
        workspace = _text(roots[0]) if isinstance(roots, list) and roots else ""
        self.cwd = _text(fields.get("cwd")) or workspace or "."

    @property
    def arguments(self) -> str:
        if isinstance(self.input, str):
            return self.input
        return json.dumps(self.input, ensure_ascii=False)

    @property
    def file_name(self) -> str:
        """Of the file that the call names as its own, if any."""
        return os.path.normpath(self._path).replace("\\", "/").rpartition("/")[2]

    @property
    def only_edits_a_file(self) -> bool:
        return bool(self._path) and _table(self.input).keys() <= _KEYS_OF_AN_EDIT

    @property
    def _path(self) -> str:
        return _first_text(_table(self.input), *_PATH_KEYS)

    def asks_guardrail(self) -> bool:
        return self.tool.endswith(_OWN_TOOLS)

    def is_harmless(self) -> bool:
        return self.tool in _HARMLESS_TOOLS

    def may_hold_code(self, languages: Collection[Signs]) -> bool:
        if any(signs.owns(os.path.normpath(self._path)) for signs in languages):
            return True
        if self.only_edits_a_file and not is_recipe(self._path):
            return False
        # A tool's name may be the command, and an escape may spell any word.
        arguments = self.arguments
        if "\\\\u00" in arguments or "\\\\x" in arguments:
            return True
        text = f"{self.tool} {arguments}".translate(_QUOTING).lower()
        return any(name in text for signs in languages for name in signs.file_and_program_names)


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
    if fields.keys().isdisjoint(_NAME_KEYS):
        return _nameless_event(fields, agent)
    name = _first_text(fields, *_NAME_KEYS)
    if name not in _EVENTS or (name == "stop" and fields.get("status") in ("aborted", "error")):
        return None
    dialect, moment = _EVENTS[name]
    return Event(agent, _dialect(fields, agent) if dialect == "claude" else dialect, moment, fields)


def _nameless_event(fields: Fields, agent: str) -> Event | None:
    if "tool_input" in fields or "command" in fields:
        return Event(agent, "claude" if agent == "codex" else agent, "tool", fields)
    moment = next((moment for key, moment in _COPILOT_MOMENTS.items() if key in fields), None)
    return (
        Event(agent, "copilot", moment, fields) if moment and "toolResult" not in fields else None
    )


def _dialect(fields: Fields, agent: str) -> str:
    """Whose event this is, when it has one of Claude Code's names."""
    if "hookName" in fields:
        return "cline"
    if agent == "opencode":
        return agent
    # VS Code dates its events, as does Copilot CLI where it imitates VS Code.
    is_vscode = agent in ("copilot", "vscode") or (agent == "claude" and "timestamp" in fields)
    return "vscode" if is_vscode else "claude"


def _call_in(fields: Fields) -> tuple[str, object]:
    """The tool's name and its arguments."""
    if info := _table(fields.get("tool_info")):
        name = _text(info.get("mcp_tool_name")) or _text(fields.get("agent_action_name"))
        return name, info.get("mcp_tool_arguments", info)
    if call := _table(fields.get("tool_call")):
        return _text(call.get("name")), call.get("input")
    if call := _table(fields.get("preToolUse")):
        parameters = _table(call.get("parameters"))
        if call.get("toolName") == "use_mcp_tool":
            return _text(parameters.get("tool_name")), _parsed(parameters.get("arguments"))
        return _text(call.get("toolName")), parameters
    if "toolArgs" in fields:
        return _text(fields.get("toolName")), _parsed(fields["toolArgs"])
    command = {"command": fields.get("command")}
    return _text(fields.get("tool_name")) or "tool", fields.get("tool_input", command)


def _parsed(arguments: object) -> object:
    try:
        return json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return arguments


def _first_text(fields: Fields, *keys: str) -> str:
    return next(filter(None, (_text(fields.get(key)) for key in keys)), "")


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""


def _table(value: object) -> Fields:
    return value if isinstance(value, dict) else {}
