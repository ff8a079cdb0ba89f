"""Where each agent keeps its hooks and its MCP servers, and how to tell that it is in use."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from guardrail import GuardrailError
from guardrail.edge import did_you_mean


@dataclass(frozen=True, slots=True)
class Layout:
    place: str
    """Of its hooks, under the project's folder."""
    user_place: tuple[str, str, str]
    """A variable that names a folder, its default under the home folder, and the place in it."""
    events: tuple[str, ...]
    """The prompt, then tool calls, and last the finish."""
    marks: tuple[str, ...]
    """A project that has one of these files or folders uses the agent."""
    form: Literal["groups", "flat", "untimed", "programs", "plug-in"] = "groups"
    tools: str = ""
    """Which tools the hook is run for. Empty for all."""
    has_version: bool = False
    timeout_key: str = "timeout"
    ticks_per_second: int = 1
    servers: tuple[str, ...] = ()
    """The project's JSON file of MCP servers and the key that lists them, if it has one."""
    advice: str = ""
    """What the user must do before the hook runs."""


_CLAUDE_EVENTS = ("UserPromptSubmit", "PreToolUse", "Stop")
LAYOUTS = {
    "claude": Layout(
        ".claude/settings.json",
        ("CLAUDE_CONFIG_DIR", ".claude", "settings.json"),
        _CLAUDE_EVENTS,
        (".claude", "CLAUDE.md"),
        tools="^(Write|Edit|MultiEdit|Bash|PowerShell|Monitor|mcp__.*)$",
        servers=(".mcp.json", "mcpServers"),
    ),
    "codex": Layout(
        ".codex/hooks.json",
        ("CODEX_HOME", ".codex", "hooks.json"),
        _CLAUDE_EVENTS,
        (".codex",),
        tools="^(Bash|apply_patch|mcp__.*)$",
        advice="Codex runs it once you have trusted this folder, and the hook in /hooks.",
    ),
    "gemini": Layout(
        ".gemini/settings.json",
        ("GEMINI_CLI_HOME", "", ".gemini/settings.json"),
        ("BeforeAgent", "BeforeTool", "AfterAgent"),
        (".gemini", "GEMINI.md"),
        tools="^(write_file|replace|run_shell_command|mcp_.*)$",
        ticks_per_second=1000,
        servers=(".gemini/settings.json", "mcpServers"),
        advice="Gemini CLI runs a folder's hooks once you have trusted the folder.",
    ),
    "cursor": Layout(
        ".cursor/hooks.json",
        ("", "", ".cursor/hooks.json"),
        ("beforeSubmitPrompt", "preToolUse", "stop"),
        (".cursor", ".cursorrules"),
        form="flat",
        tools="Shell|Write|Edit|StrReplace|ApplyPatch|MCP:",
        has_version=True,
        servers=(".cursor/mcp.json", "mcpServers"),
        advice="Cursor runs a workspace's hooks once you have trusted the workspace.",
    ),
    "copilot": Layout(
        ".github/hooks/guardrail-copilot.json",
        ("COPILOT_HOME", ".copilot", "hooks/guardrail-copilot.json"),
        ("userPromptSubmitted", "preToolUse", "agentStop"),
        (".github/copilot", ".github/copilot-instructions.md"),
        form="flat",
        has_version=True,
        timeout_key="timeoutSec",
        servers=(".mcp.json", "mcpServers"),
        advice="Copilot CLI runs a folder's hooks once you have trusted the folder.",
    ),
    "vscode": Layout(
        ".github/hooks/guardrail-vscode.json",
        ("", "", ".copilot/hooks/guardrail-vscode.json"),
        _CLAUDE_EVENTS,
        (".vscode",),
        form="flat",
        servers=(".vscode/mcp.json", "servers"),
    ),
    "opencode": Layout(
        ".opencode/plugins/guardrail.js",
        ("XDG_CONFIG_HOME", ".config", "opencode/plugins/guardrail.js"),
        (),
        (".opencode", "opencode.json", "opencode.jsonc"),
        form="plug-in",
        servers=("opencode.json", "mcp"),
    ),
    "windsurf": Layout(
        ".windsurf/hooks.json",
        ("", "", ".codeium/windsurf/hooks.json"),
        (
            "pre_user_prompt",
            *("pre_write_code", "pre_run_command", "pre_mcp_tool_use"),
            "post_cascade_response",
        ),
        (".windsurf", ".windsurfrules"),
        form="untimed",
    ),
    "cline": Layout(
        ".clinerules/hooks",
        ("", "", "Documents/Cline/Hooks"),
        ("UserPromptSubmit", "PreToolUse", "TaskComplete"),
        (".clinerules", ".cline"),
        form="programs",
        advice="Cline runs it once you have turned on hooks in its settings.",
    ),
}


def place_of(agent: str, *, for_user: bool = False) -> Path:
    if agent not in LAYOUTS:
        hint = did_you_mean(agent, LAYOUTS) or f": choose from {', '.join(LAYOUTS)}"
        raise GuardrailError(f"there is no hook for `{agent}`{hint}")
    variable, default, within = LAYOUTS[agent].user_place
    if for_user:
        return Path(os.environ.get(variable) or Path.home() / default, within)
    return Path(LAYOUTS[agent].place)
