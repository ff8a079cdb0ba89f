"""`guardrail study`: measure how often models invent packages, and which defence pays."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from guardrail import GuardrailError
from guardrail_adapters.cli._options import InventoryOption, say_progress

if TYPE_CHECKING:
    from guardrail.study import Progress, Results

app = typer.Typer(
    name="study",
    no_args_is_help=True,
    help="Measure how often models invent packages, and which defence pays.",
)


class _Format(StrEnum):
    text = "text"
    json = "json"
    csv = "csv"


_Replies = Annotated[
    Path,
    typer.Argument(
        metavar="RUN|FILE", help="A run's folder, or JSON Lines with `model` and `reply`."
    ),
]
_Gates = Annotated[
    str | None,
    typer.Option(
        metavar="none|LIST",
        help="Of cargo,ty,tsc,ruby,tests. By default those of a run's plan, and none for a file.",
    ),
]


@app.command()
def run(
    file: Annotated[Path, typer.Argument(help="The study's TOML file.")],
    output: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The run's folder. For NAME.toml, ./NAME-run by default."),
    ] = None,
    inventory: InventoryOption = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    report: Annotated[
        bool, typer.Option(help="Score a finished run, and write its report.")
    ] = True,
) -> None:
    """Ask the models, and keep their replies. Run it again to resume, or to retry failed calls."""
    from guardrail.study import as_text, load_plan, run_study, write_report
    from guardrail_adapters._study_provider import Models

    plan = load_plan(file)
    folder = output or Path(f"{file.stem}-run")
    with _shown_progress() as show:
        end = run_study(
            plan,
            folder,
            Models(),
            inventory=inventory,
            scheduler=scheduler,
            on_progress=show,
        )
    if end.failed and not end.done:
        raise GuardrailError(f"no trial succeeded: {end.last_error}")
    typer.echo(f"{_described(end)}, kept in {folder}")
    if report and not end.stopped:
        results = _scored(folder, inventory, None)
        typer.echo(f"\n{as_text(results)}\nThe report is {write_report(results, folder)}")
    if end.failed:
        say_progress(f"note: {end.last_error}")
    if end.done < end.planned:
        cause = f"stopped because {end.stopped}" if end.stopped else "some calls failed"
        say_progress(f"note: {cause}. The same command goes on from here.")
        raise typer.Exit(3)


@app.command()
def score(
    replies: _Replies,
    inventory: InventoryOption = None,
    gates: _Gates = None,
    style: Annotated[_Format, typer.Option("--format")] = _Format.text,
) -> None:
    """Print the figures for replies that are already there. No model is called."""
    from guardrail.study import as_csv, as_json, as_text

    results = _scored(replies, inventory, gates)
    typer.echo({"text": as_text, "json": as_json, "csv": as_csv}[style](results), nl=False)
    _exit_if_unverified(results)


@app.command("report")
def write(
    replies: _Replies,
    output: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="By default the run's folder, or ./NAME-report."),
    ] = None,
    inventory: InventoryOption = None,
    gates: _Gates = None,
) -> None:
    """Score replies, and write a page with plots, with the figures as JSON and CSV."""
    from guardrail.study import write_report

    folder = output or (replies if replies.is_dir() else Path(f"{replies.stem}-report"))
    if folder.is_file() or (not folder.exists() and folder.suffix in (".html", ".json", ".csv")):
        raise GuardrailError(f"a report is several files, so --output takes a folder, not {folder}")
    results = _scored(replies, inventory, gates)
    typer.echo(write_report(results, folder))
    _exit_if_unverified(results)


def _scored(replies: Path, inventory: list[str] | None, gates: str | None) -> "Results":
    from guardrail.study import gates_named, score_study

    chosen = None if gates is None else gates_named(gates)
    return score_study(replies, inventory=inventory, gates=chosen, on_progress=say_progress)


def _exit_if_unverified(results: "Results") -> None:
    if results.figures["unknown"]:
        say_progress("note: some names could not be looked up. --inventory needs no registry.")
        raise typer.Exit(3)


@contextmanager
def _shown_progress() -> Iterator[Callable[["Progress"], None]]:
    """A bar on a terminal, and plain lines in a log."""
    if not sys.stderr.isatty():
        yield lambda progress: say_progress(_described(progress))
        return
    from rich.console import Console
    from rich.progress import Progress as Bars

    with Bars(console=Console(stderr=True), transient=True) as bars:
        bar = bars.add_task("starting", total=None)
        yield lambda progress: bars.update(
            bar,
            description=_described(progress),
            completed=progress.done + progress.failed,
            total=progress.planned,
        )


def _described(progress: "Progress") -> str:
    failed = f", {progress.failed} failed" if progress.failed else ""
    cost = "price unknown" if progress.unpriced else f"${progress.dollars:.4f}"
    return (
        f"{progress.done} of {progress.planned} trials{failed}, {progress.tokens:,} tokens, {cost}"
    )
