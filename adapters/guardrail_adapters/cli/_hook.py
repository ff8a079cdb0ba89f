"""`guardrail hook install` and `uninstall`. An agent's events never come through here."""

import os
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from guardrail_adapters.hook._layouts import LAYOUTS, place_of

app = typer.Typer(
    name="hook",
    no_args_is_help=True,
    help="""Check what a coding agent writes and installs.

    An agent runs `guardrail hook AGENT` with its event on standard input. With no agent named,
    the event is Claude Code's.
    """,
)

_Agent = Annotated[str, typer.Argument(metavar="AGENT", help=f"One of {', '.join(LAYOUTS)}.")]
_ForUser = Annotated[
    bool, typer.Option("--user", help="Use your own settings, not those of this folder.")
]
CommandOption = Annotated[
    str | None,
    typer.Option(
        help="How the agent starts Guardrail, such as `guardrail` in settings that a team "
        "shares. The default is this program's full path."
    ),
]


@app.command()
def install(agent: _Agent, for_user: _ForUser = False, command: CommandOption = None) -> None:
    """Add the hook to an agent's settings."""
    from guardrail_adapters.hook import _install

    file = place_of(agent, for_user=for_user)
    changed = _install.install(agent, file, command or this_program())
    typer.echo(f"Added the hook to {file}." if changed else f"The hook is already in {file}.")
    if changed and LAYOUTS[agent].advice:
        typer.echo(LAYOUTS[agent].advice)


@app.command()
def uninstall(agent: _Agent, for_user: _ForUser = False) -> None:
    """Take the hook out of an agent's settings."""
    from guardrail_adapters.hook import _install

    file = place_of(agent, for_user=for_user)
    changed = _install.uninstall(agent, file)
    typer.echo(f"Removed the hook from {file}." if changed else f"The hook is not in {file}.")


def this_program() -> str:
    """A full path, since an agent that cannot find a hook lets every call run."""
    program = Path(sys.argv[0]).absolute()
    if program.stem != "guardrail":
        program = Path(sys.executable).with_name("guardrail")
    path = program.as_posix()
    return f'"{path}"' if os.name == "nt" and " " in path else shlex.quote(path)
