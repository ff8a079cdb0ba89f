"""Adds the hook to an agent's settings, or takes it out, and leaves the rest as it was."""

import json
import re
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

from guardrail import GuardrailError
from guardrail.edge import read_text
from guardrail.files import write_atomically
from guardrail_adapters.hook._checks import CALL_SECONDS, FINISH_SECONDS, SPARE_SECONDS
from guardrail_adapters.hook._layouts import LAYOUTS, Layout

_OURS = re.compile(r"""guardrail(?:\.exe)?['"]? hook(?: \w+)?$""")
_MARK = "Written by `guardrail hook install`."


def install(agent: str, place: Path, program: str) -> bool:
    """False if the place already says just this."""
    layout = LAYOUTS[agent]
    command = f"{program} hook {agent}"
    if not _OURS.search(command):
        raise GuardrailError("the command must end in `guardrail`, or it could not be found again")
    if scripts := _scripts(layout, place, command):
        return _write_scripts(scripts)
    text, settings = _read(place)
    if layout.has_version and settings.setdefault("version", 1) != 1:
        raise _untouched(place, "is in a newer format")
    hooks = settings.setdefault("hooks", {})
    for event in layout.events:
        entry, entries = _entry(layout, event, command), hooks.get(event, [])
        if not isinstance(entries, list):
            raise _untouched(place, f"has a `{event}` that is not a list")
        if entry not in entries:
            hooks[event] = [*_without_ours(entries), entry]
    return _write(place, text, settings)


def uninstall(agent: str, place: Path) -> bool:
    """False if the hook was not there."""
    if scripts := _scripts(LAYOUTS[agent], place, ""):
        ours = [file for file in scripts if _is_our_script(file)]
        for file in ours:
            _remove(file)
        return bool(ours)
    text, settings = _read(place)
    hooks = settings.get("hooks", {})
    for event, entries in list(hooks.items()):
        if isinstance(entries, list) and (others := _without_ours(entries)) != entries:
            hooks[event] = others
            if not others:
                del hooks[event]
            if not hooks:
                del settings["hooks"]
    held_only_ours = text and settings != json.loads(text) and set(settings) <= {"version"}
    if not held_only_ours or place.is_symlink():
        return _write(place, text, settings)
    _remove(place)
    return True


def add_server(agent: str, program: str) -> bool:
    """Lists the MCP server in this folder's settings. False if they have one of its name."""
    name, key = LAYOUTS[agent].servers
    text, settings = _read(file := Path(name))
    if not isinstance(servers := settings.setdefault(key, {}), dict):
        raise _untouched(file, f"has a `{key}` that is not an object")
    words = [*shlex.split(program), "mcp"]
    as_list, apart = {"type": "local", "command": words}, {"command": words[0], "args": words[1:]}
    servers.setdefault("guardrail", as_list if agent == "opencode" else apart)
    return _write(file, text, settings)


def _entry(layout: Layout, event: str, command: str) -> dict[str, Any]:
    if layout.form == "untimed":
        return {"command": command, "show_output": True}
    seconds = (FINISH_SECONDS if event == layout.events[-1] else CALL_SECONDS) + SPARE_SECONDS
    ticks = seconds * layout.ticks_per_second
    hook = {"type": "command", "command": command, layout.timeout_key: ticks}
    matcher = {"matcher": layout.tools} if layout.tools and event == layout.events[1] else {}
    return {**matcher, "hooks": [hook]} if layout.form == "groups" else {**matcher, **hook}


def _scripts(layout: Layout, place: Path, command: str) -> dict[Path, str]:
    """Empty for an agent whose hooks are listed in JSON."""
    if layout.form == "programs":
        return {place / event: f"#!/bin/sh\n# {_MARK}\nexec {command}\n" for event in layout.events}
    if layout.form == "plug-in":
        source = read_text(Path(__file__).with_name("opencode.js"))
        return {place: f"// {_MARK}\nconst COMMAND = {json.dumps(command)};\n\n{source}"}
    return {}


def _write_scripts(scripts: dict[Path, str]) -> bool:
    for file in scripts:
        if blocker := next((each for each in file.parents if each.is_file()), None):
            raise _untouched(blocker, "is a file, where the hook needs a folder")
        if file.exists() and not _is_our_script(file):
            raise _untouched(file, "is a hook of your own, and there is room for only one")
    stale = [file for file in scripts if not file.exists() or read_text(file) != scripts[file]]
    for file in stale:
        write_atomically(file, scripts[file].encode(), mode=0o666 if file.suffix else 0o777)
    return bool(stale)


def _is_our_script(file: Path) -> bool:
    return file.is_file() and _MARK.encode() in file.read_bytes()


def _remove(file: Path) -> None:
    """With the folders that it leaves empty: in a project all, and elsewhere its own."""
    file.unlink()
    with suppress(OSError):  # A folder holds other files.
        for folder in file.parents[: 1 if file.is_absolute() else -1]:
            folder.rmdir()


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
