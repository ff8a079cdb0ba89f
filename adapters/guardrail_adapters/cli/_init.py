"""`guardrail init`: turns Guardrail on in a project."""

import json
import os
import shutil
import sys
from codecs import BOM_UTF8
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from guardrail import GuardrailError
from guardrail.edge import (
    RULES,
    Engine,
    Request,
    Settings,
    Subject,
    load_settings,
    printable,
    read_text,
    read_toml,
    subjects_at,
    write_baseline,
)
from guardrail.files import write_atomically
from guardrail.languages import DEFAULT, SIGNS, own_files
from guardrail_adapters.cli._hook import CommandOption, this_program
from guardrail_adapters.cli._options import say_progress
from guardrail_adapters.hook import _install
from guardrail_adapters.hook._layouts import LAYOUTS, place_of
from guardrail_adapters.hook._policy_files import FILE_NAME, PolicyFiles

app = typer.Typer()
_BASELINE = "guardrail-baseline.json"
_WARMING_SECONDS = 3600.0
_Offer = Callable[[str, str], bool]
"""Given a flag's name and a question, whether the user wants it."""


@app.command("init")
def init(
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Accept every offer.")] = False,
    languages: Annotated[
        str | None, typer.Option(metavar="LIST|all", help="By default, those that are found.")
    ] = None,
    agents: Annotated[
        str | None,
        typer.Option(metavar="LIST", help=f"Of {', '.join(LAYOUTS)}. By default, those found."),
    ] = None,
    hooks: Annotated[bool | None, typer.Option(help="Install the agents' hooks.")] = None,
    mcp: Annotated[bool | None, typer.Option(help="Give the agents the MCP server.")] = None,
    baseline: Annotated[bool | None, typer.Option(help="Accept today's findings.")] = None,
    warm: Annotated[bool, typer.Option(help="Build the project for the gates now.")] = True,
    command: CommandOption = None,
) -> None:
    """Set Guardrail up in this folder. With no terminal, only what a flag accepts is accepted."""
    answers = {"hooks": hooks, "mcp": mcp, "baseline": baseline}

    def offer(flag: str, question: str) -> bool:
        if (answer := answers[flag]) is not None or yes:
            return answer is not False
        if sys.stdin and sys.stdin.isatty():
            return typer.confirm(question, default=True)
        _say(f"{question} Not done, with no terminal to ask in: give --{flag} or --yes.")
        return False

    # Whatever is wrong with the flags or the settings shows before anything is written.
    chosen = load_settings(languages=languages).languages
    names = _agents_in_use() if agents is None else _listed_agents(agents)
    file = Path(PolicyFiles(".").settings or FILE_NAME)

    _set_languages(file, chosen if languages else ())
    _say(f"Agents: {', '.join(names) or 'none was found; name yours with --agents'}.")
    is_whole = not names or _set_up_agents(names, command or this_program(), offer)
    engine = Engine(load_settings(), say_progress)
    if subjects := _own_code(engine):
        _offer_baseline(file, engine, subjects, offer)
        if warm and engine.settings.gates:
            _warm(load_settings(gate_timeout=_WARMING_SECONDS), subjects)
    raise typer.Exit(0 if is_whole else 2)


def _set_languages(file: Path, asked: Sequence[str]) -> None:
    found = _languages_here()
    if not (file.exists() and "languages" in read_toml(file)):
        # Settings that name no language have the default one on, and it stays on.
        kept = [DEFAULT] if file.exists() or not found else []
        _add_setting(file, "languages", list(asked or dict.fromkeys([*kept, *found])))
        return
    on = load_settings().languages
    _say(f"Kept {file.name} as it is. Languages: {', '.join(on)}.")
    if off := [name for name in asked or found if name not in on]:
        _say(f"To check {' and '.join(off)} too, add to `languages` there.")


def _languages_here() -> list[str]:
    """Those with a manifest, so that a stray script turns nothing on. Failing that, with source."""
    files = {name for _, name in own_files(".", SIGNS.values())}
    with_manifest = [name for name, signs in SIGNS.items() if any(map(signs.is_manifest, files))]
    return with_manifest or [name for name, signs in SIGNS.items() if any(map(signs.owns, files))]


def _add_setting(file: Path, name: str, value: object) -> None:
    """At the top, since a line further down could fall inside a table."""
    saved = file.read_bytes() if file.exists() else b""
    line = f"{name} = {json.dumps(value, ensure_ascii=False)}"
    text = f"{line}\n{read_text(file) if saved else ''}".replace("\r\n", "\n")
    text = text.replace("\n", "\r\n") if b"\r" in saved else text
    mode = file.stat().st_mode & 0o777 if saved else 0o666
    write_atomically(
        file.resolve(), BOM_UTF8 * saved.startswith(BOM_UTF8) + text.encode(), mode=mode
    )
    _say(f"Wrote `{line}` to {os.path.relpath(file)}.")


def _listed_agents(listed: str) -> list[str]:
    names = [name for name in listed.replace(",", " ").split() if name != "none"]
    return [name for name in dict.fromkeys(names) if place_of(name)]


def _agents_in_use() -> list[str]:
    names = [
        name
        for name, layout in LAYOUTS.items()
        if shutil.which(name) or any(map(os.path.exists, (*layout.marks, layout.place)))
    ]
    # VS Code runs the hooks of these two as well, and would run ours twice.
    is_covered = "claude" in names or "copilot" in names
    return [name for name in names if name != "vscode" or not is_covered]


def _set_up_agents(names: Sequence[str], program: str, offer: _Offer) -> bool:
    """False if some agent's settings could not be changed. The others still are."""
    steps = []
    if offer("hooks", "Install the hook, which checks what an agent writes and installs?"):
        steps.append(_add_hook)
    if find_spec("mcp") is None:
        _say("The MCP server was left out, since it needs Guardrail's `mcp` extra.")
    elif offer("mcp", "Add the MCP server, which lets an agent ask before it writes?"):
        steps.append(_add_server)
    is_whole = True
    for name in names:
        for step in steps:
            try:
                _say(f"{name}: {step(name, program)}")
            except (GuardrailError, OSError) as error:
                _say(f"{name}: {error}")
                is_whole = False
    return is_whole


def _add_hook(agent: str, program: str) -> str:
    place = place_of(agent)
    if not _install.install(agent, place, program):
        return f"the hook is already in {place}."
    return f"added the hook to {place}. {LAYOUTS[agent].advice}".rstrip()


def _add_server(agent: str, program: str) -> str:
    if not (servers := LAYOUTS[agent].servers):
        return f"add an MCP server in its own settings, with the command `{program} mcp`."
    if not _install.add_server(agent, program):
        return f"the MCP server is already in {servers[0]}."
    return f"added the MCP server to {servers[0]}."


def _own_code(engine: Engine) -> list[Subject]:
    languages = engine.settings.languages
    signs = [SIGNS[name] for name in languages]
    if not any(each.owns(name) for _, name in own_files(".", signs) for each in signs):
        return []
    return subjects_at([Path()], engine.settings.project, languages, engine.overrules.excludes)


def _offer_baseline(file: Path, engine: Engine, subjects: list[Subject], offer: _Offer) -> None:
    say_progress("checking the project's names")
    kept = engine.settings.baseline
    if kept and not kept.exists():
        engine = Engine(engine.settings.model_copy(update={"baseline": None}), say_progress)
    report = engine.check(subjects, Request("check"), gates=False)
    old = [each for each in report.findings if each.blocks and not RULES[each.rule].from_gate]
    unchecked = f", unchecked: {len(report.unchecked)}" if report.unchecked else ""
    advice = " `guardrail check` lists them." if old or unchecked else ""
    _say(f"Findings on names: {len(old)}{unchecked}.{advice}")
    place = kept or Path(_BASELINE)
    is_missing = kept is not None and not kept.exists()
    if place.exists():
        _say(f"Kept {place.name} as it is." + ("" if kept else " Set `baseline` to use it."))
    elif (old or is_missing) and offer("baseline", "Accept them as old ones, in a baseline?"):
        write_baseline(place, report.findings)
        _say(f"Wrote {os.path.relpath(place)}.")
        if not kept:
            _add_setting(file, "baseline", Path(os.path.relpath(place, file.parent)).as_posix())


def _warm(settings: Settings, subjects: list[Subject]) -> None:
    """Runs the gates on the project as it is, which leaves its dependencies built."""
    say_progress("warming the gates; it is safe to interrupt this")
    report = Engine(settings, say_progress).check(subjects, Request("check"))
    for gate in report.gates:
        reason = f" ({gate.reason})" if gate.reason else ""
        _say(f"Gate {gate.gate}: {gate.status}{reason}.")


def _say(message: str) -> None:
    print(printable(message), flush=True)
