"""`guardrail audit`: read the log."""

import typer

from guardrail import audit
from guardrail.edge import load_settings

app = typer.Typer(name="audit", help="Read, verify and report on the log.", no_args_is_help=True)


@app.command("list")
def list_runs(limit: int = 20) -> None:
    """List runs, newest first."""
    typer.echo(audit.runs_as_text(audit.Archive(load_settings()).runs(limit=limit)))


@app.command()
def show(run: str = typer.Argument("last"), full: bool = False) -> None:
    """Show a run: each attempt, why it was sent back, and what changed."""
    typer.echo(audit.run_as_text(audit.Archive(load_settings()).run(run), full=full))
