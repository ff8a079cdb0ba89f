"""`guardrail hook install` and `uninstall`. An agent's events never come through here."""

import os
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(
    name="hook",
    no_args_is_help=True,
    help="""Check what a coding agent writes and installs.

    An agent runs `guardrail hook claude`, `codex`, `gemini` or `cursor` with its event on
    standard input. With no agent named, the event is Claude Code's.
    """,
)

_Agent = Annotated[str, typer.Argument(metavar="AGENT", help="claude, codex, gemini or cursor.")]
_ForUser = Annotated[
    bool, typer.Option("--user", help="Use your own settings, not those of this folder.")
]
_TRUST = {
    "codex": "Codex runs it once you have trusted this folder, and the hook in /hooks.",
    "gemini": "Gemini CLI runs a folder's hooks once you have trusted the folder.",
    "cursor": "Cursor runs a workspace's hooks once you have trusted the workspace.",
}


@app.command()
def install(
    agent: _Agent,
    for_user: _ForUser = False,
    command: Annotated[
        str | None,
        typer.Option(
            help="How the agent starts Guardrail, such as `guardrail` in settings that a team "
            "shares. The default is this program's full path."
        ),
    ] = None,
) -> None:
    """Add the hook to an agent's settings."""
    from guardrail_adapters.hook import _install

    file = _install.settings_file(agent, for_user=for_user)
    changed = _install.install(agent, file, command or _this_program())
    typer.echo(f"Added the hook to {file}." if changed else f"The hook is already in {file}.")
    if changed and agent in _TRUST:
        typer.echo(_TRUST[agent])


@app.command()
def uninstall(agent: _Agent, for_user: _ForUser = False) -> None:
    """Take the hook out of an agent's settings."""
    from guardrail_adapters.hook import _install

    file = _install.settings_file(agent, for_user=for_user)
    changed = _install.uninstall(file)
    typer.echo(f"Removed the hook from {file}." if changed else f"The hook is not in {file}.")


def _this_program() -> str:
    """A full path, since an agent that cannot find a hook lets every call run."""
    program = Path(sys.argv[0]).absolute()
    if program.stem != "guardrail":
        program = Path(sys.executable).with_name("guardrail")
    path = program.as_posix()
    return f'"{path}"' if os.name == "nt" and " " in path else shlex.quote(path)
