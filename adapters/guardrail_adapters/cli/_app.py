"""Puts the commands together, and turns an error into one message and an exit code."""

import io
import sys
from importlib import import_module
from typing import Annotated

import typer

from guardrail import GuardrailError, __version__
from guardrail.edge import LimitExceeded, misspelt_variables, printable

# Each has a module of that name here, whose `app` holds its commands.
_COMMANDS = (
    "init",
    "check",
    "ask",
    "api",
    "doctor",
    "inventory",
    "gates",
    "audit",
    "hook",
    "mcp",
    "serve",
    "study",
)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"guardrail {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Catch invented packages in model-written code, then compile, verify and log what is left.

    Exit codes: 0 passed, 1 blocked, 2 wrong use or unreadable input, 3 unverified.
    """


def build_app(command: str | None = None) -> typer.Typer:
    """The command line. Naming the command that will run saves importing the others."""
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, callback=_options)
    for name in (command,) if command in _COMMANDS else _COMMANDS:
        app.add_typer(import_module(f"{__package__}._{name}").app)
    return app


def run_app() -> None:
    # A pipe on Windows may have an encoding that lacks a character of the code.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    for message in misspelt_variables():
        typer.echo(f"warning: {message}", err=True)
    try:
        build_app(sys.argv[1] if len(sys.argv) > 1 else None)(prog_name="guardrail")
    except (GuardrailError, LimitExceeded, OSError) as error:
        typer.echo(f"error: {printable(str(error))}", err=True)
        sys.exit(3 if isinstance(error, LimitExceeded) else 2)
