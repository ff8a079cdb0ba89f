"""Adds the hook to an agent's settings, or takes it out, and leaves the rest as it was."""

import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from guardrail import GuardrailError
from guardrail.edge import did_you_mean, read_text
from guardrail.files import write_atomically
from guardrail_adapters.hook._checks import CALL_SECONDS, FINISH_SECONDS

_OURS = re.compile(r"""guardrail(?:\.exe)?['"]? hook(?: \w+)?$""")


@dataclass(frozen=True, slots=True)
class _Layout:
    file: str
    """Under the project's folder, or the user's."""
    prompt_event: str
    tool_event: str
    finish_event: str
    tools: str
    folder_variable: str = ""
    """Moves the user's own folder of settings."""
    ticks_per_second: int = 1
    is_flat: bool = False
    """Hooks are listed under an event directly, not in groups."""


_LAYOUTS = {
    "claude": _Layout(
        ".claude/settings.json",
        *("UserPromptSubmit", "PreToolUse", "Stop"),
        tools="^(Write|Edit|MultiEdit|Bash|PowerShell|Monitor|mcp__.*)$",
        folder_variable="CLAUDE_CONFIG_DIR",
    ),
    "codex": _Layout(
        ".codex/hooks.json",
        *("UserPromptSubmit", "PreToolUse", "Stop"),
        tools="^(Bash|apply_patch|mcp__.*)$",
        folder_variable="CODEX_HOME",
    ),
    "gemini": _Layout(
        ".gemini/settings.json",
        *("BeforeAgent", "BeforeTool", "AfterAgent"),
        tools="^(write_file|replace|run_shell_command|mcp_.*)$",
        ticks_per_second=1000,
    ),
    "cursor": _Layout(
        ".cursor/hooks.json",
        *("beforeSubmitPrompt", "preToolUse", "stop"),
        tools="Shell|Write|Edit|StrReplace|ApplyPatch|MCP:",
        is_flat=True,
    ),
}


def settings_file(agent: str, *, for_user: bool) -> Path:
    if agent not in _LAYOUTS:
        hint = did_you_mean(agent, _LAYOUTS) or f": choose from {', '.join(_LAYOUTS)}"
        raise GuardrailError(f"there is no hook for `{agent}`{hint}")
    layout = _LAYOUTS[agent]
    if for_user and (folder := os.environ.get(layout.folder_variable)):
        return Path(folder, Path(layout.file).name)
    return (Path.home() if for_user else Path()) / layout.file


def install(agent: str, file: Path, program: str) -> bool:
    """False if the file already says just this."""
    layout = _LAYOUTS[agent]
    command = f"{program} hook {agent}"
    if not _OURS.search(command):
        raise GuardrailError("the command must end in `guardrail`, or it could not be found again")
    text, settings = _read(file)
    if layout.is_flat and settings.setdefault("version", 1) != 1:
        raise _untouched(file, "is in a newer format")
    hooks = settings.setdefault("hooks", {})
    for event, matcher, seconds in (
        (layout.prompt_event, {}, CALL_SECONDS),
        (layout.tool_event, {"matcher": layout.tools}, CALL_SECONDS),
        (layout.finish_event, {}, FINISH_SECONDS),
    ):
        hook = {"type": "command", "command": command}
        timed = {**hook, "timeout": 2 * seconds * layout.ticks_per_second}
        entry = {**matcher, **timed} if layout.is_flat else {**matcher, "hooks": [timed]}
        entries = hooks.get(event, [])
        if not isinstance(entries, list):
            raise _untouched(file, f"has a `{event}` that is not a list")
        if entry not in entries:
            hooks[event] = [*_without_ours(entries), entry]
    return _write(file, text, settings)


def uninstall(file: Path) -> bool:
    """False if the hook was not there."""
    text, settings = _read(file)
    hooks = settings.get("hooks", {})
    for event, entries in list(hooks.items()):
        if isinstance(entries, list) and (others := _without_ours(entries)) != entries:
            hooks[event] = others
            if not others:
                del hooks[event]
            if not hooks:
                del settings["hooks"]
    held_only_ours = text and settings != json.loads(text) and set(settings) <= {"version"}
    if not held_only_ours or file.is_symlink():
        return _write(file, text, settings)
    file.unlink()
    with suppress(OSError):  # The folder holds other files.
        file.parent.rmdir()
    return True


def _without_ours(entries: list[Any]) -> list[Any]:
    kept = []
    for entry in entries:
        group = entry.get("hooks") if isinstance(entry, dict) else None
        if isinstance(group, list) and any(map(_is_ours, group)):
            if others := [hook for hook in group if not _is_ours(hook)]:
                kept.append({**entry, "hooks": others})
        elif not _is_ours(entry):
            kept.append(entry)
    return kept


def _is_ours(hook: object) -> bool:
    return isinstance(hook, dict) and bool(_OURS.search(str(hook.get("command"))))


def _read(file: Path) -> tuple[str, dict[str, Any]]:
    text = read_text(file).strip() if file.exists() else ""
    try:
        settings = json.loads(text or "{}", object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise _untouched(file, f"is not plain JSON ({error})") from None
    if not isinstance(settings, dict) or not isinstance(settings.get("hooks", {}), dict):
        raise _untouched(file, "should hold a JSON object, with another under `hooks`")
    return text, settings


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"`{key}` is there twice, and one would be lost")
        members[key] = value
    return members


def _write(file: Path, earlier: str, settings: dict[str, Any]) -> bool:
    if settings == json.loads(earlier or "{}"):
        return False
    file = file.resolve()
    indent = re.search(r"^[ \t]+", earlier, re.MULTILINE)
    text = json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"
    if earlier and b"\r" in file.read_bytes():
        text = text.replace("\n", "\r\n")
    # Settings may hold keys, so the new file is never more open than the old.
    mode = file.stat().st_mode & 0o777 if file.exists() else None
    write_atomically(file, text.encode(errors="backslashreplace"), mode=mode or 0o666)
    if mode:
        file.chmod(mode)  # The umask may have taken some of it away.
    return True


def _untouched(file: Path, problem: str) -> GuardrailError:
    return GuardrailError(f"{file} {problem}. It was left untouched; correct it and try again.")
