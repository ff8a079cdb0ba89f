"""`guardrail gates`: look after the warm workspaces."""

from typing import Annotated

import typer

from guardrail.edge import Engine, load_settings, printable
from guardrail_adapters.cli._options import InventoryOption, LanguagesOption, say_progress

app = typer.Typer(name="gates", help="Pre-build or remove the gates' builds.", no_args_is_help=True)


@app.command()
def warm(
    packages: Annotated[
        list[str] | None,
        typer.Argument(help="Of the first language. The default is each language's common ones."),
    ] = None,
    workers: Annotated[int, typer.Option(min=1, help="How many checks will run at once.")] = 1,
    languages: LanguagesOption = None,
    inventory: InventoryOption = None,
) -> None:
    """Fetch and build dependencies now, so that no check has to. Exits 3 if one fails."""
    engine = Engine(load_settings(languages=languages, inventory=inventory))
    reasons: dict[str, str] = {}
    for language in engine.settings.languages[: 1 if packages else None]:
        gates = engine.gates_of(language)
        reasons |= gates.warm(packages or (), workers=workers, progress=say_progress)
    problems = {name: reason for name, reason in reasons.items() if reason}
    for name, reason in problems.items():
        print(printable(f"{name} was not built: {reason}"))
    if built := [name for name in reasons if name not in problems]:
        print(printable(f"ready: {', '.join(built)}"))
    raise typer.Exit(3 if problems else 0)


@app.command()
def clean() -> None:
    """Remove kept builds and cached results, except those that a check is using."""
    from guardrail import gates

    print(f"freed {gates.clean(load_settings()) / 1e6:,.1f} MB")
