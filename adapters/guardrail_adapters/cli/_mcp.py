"""`guardrail mcp`: the three tools, for any agent that speaks the Model Context Protocol."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from guardrail import Guard, GuardrailError
from guardrail.edge import engine_of, missing_extra, nearest_project
from guardrail.languages import DEFAULT
from guardrail_adapters.cli._options import (
    GatesOption,
    InventoryOption,
    LanguagesOption,
    ProjectOption,
    say_progress,
)

app = typer.Typer()
_PORT = 8765


@app.command("mcp")
def mcp(
    project: ProjectOption = None,
    languages: LanguagesOption = None,
    inventory: InventoryOption = None,
    gates: GatesOption = None,
    http: Annotated[
        bool, typer.Option("--http", help="Serve streamable HTTP on 127.0.0.1, not stdio.")
    ] = False,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help=f"The port for --http: {_PORT}, or 0 for any."),
    ] = None,
) -> None:
    """Serve the tools that check code, look up packages and find packages, over MCP."""
    if port is not None and not http:
        raise GuardrailError("--port goes with --http")
    if find_spec("mcp") is None or find_spec("mcp_types") is None:
        raise missing_extra("mcp", "`guardrail mcp`")
    from guardrail_adapters.tool._mcp import serve_http, serve_stdio

    given = {"project": project, "languages": languages, "inventory": inventory, "gates": gates}
    guard = Guard(on_progress=say_progress, **given)  # type: ignore[arg-type]
    settings = engine_of(guard).settings
    root = settings.project or _working_folder(settings.languages)
    if http:
        serve_http(guard, root, _PORT if port is None else port, announce=say_progress)
    else:
        serve_stdio(guard, root)


def _working_folder(languages: Sequence[str] = (DEFAULT,)) -> Path | None:
    """A desktop app starts its servers in the root or home folder, which is nobody's project."""
    here = Path.cwd()
    return nearest_project(here, languages) or (None if Path.home().is_relative_to(here) else here)
