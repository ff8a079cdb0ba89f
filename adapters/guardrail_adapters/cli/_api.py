"""`guardrail api`: shows an item of a package's real API, with its members."""

import json
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from guardrail import GuardrailError
from guardrail.edge import (
    ApiAnswer,
    ApiItem,
    ApiScope,
    ApiUnavailable,
    Engine,
    load_settings,
    printable,
)
from guardrail.languages import SIGNS, language_named
from guardrail_adapters.cli._options import InventoryOption, say_progress

app = typer.Typer()


class _Format(StrEnum):
    text = "text"
    json = "json"


@app.command("api")
def api(
    path: Annotated[str, typer.Argument(metavar="PATH", help="Such as regex::Regex::new.")],
    language: Annotated[
        str | None,
        typer.Option(
            metavar="L", help=f"Of {', '.join(SIGNS)}. The default is the first that is on."
        ),
    ] = None,
    version: Annotated[
        str | None, typer.Option(metavar="V", help="A release, such as 1.2.3, or a series, 1.2.")
    ] = None,
    project: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Use its locked version. The default is the one here."),
    ] = None,
    inventory: InventoryOption = None,
    style: Annotated[_Format, typer.Option("--format", help="How to print it.")] = _Format.text,
) -> None:
    """Show an item's real signature and members. Exits 1 if there is none, 3 if it cannot tell."""
    if version and project:
        raise GuardrailError("give --version or --project, not both")
    settings = load_settings(project=project, languages=language, inventory=inventory)
    language = settings.languages[0]
    reader = Engine(settings).api_of(language)
    if reader is None:
        raise GuardrailError(f"Guardrail cannot read the API of {SIGNS[language].title} packages")
    project = settings.project or language_named(language).find_project(Path.cwd())
    try:
        answer = reader.look_up(path, ApiScope(version, project, say_progress))
    except ApiUnavailable as error:
        typer.echo(f"error: {printable(str(error))}", err=True)
        raise typer.Exit(3) from None
    if style is _Format.json:
        print(json.dumps(answer.as_json(), indent=2))
    else:
        print(printable("\n".join(_lines(path, answer))))
    raise typer.Exit(0 if answer.items else 1)


def _lines(path: str, answer: ApiAnswer) -> Iterator[str]:
    release = f"{answer.package} {answer.version}"
    if answer.items:
        yield release + ", which the project depends on" * answer.is_dependency
        for item in answer.items:
            is_member = item.path != answer.items[0].path or item.kind == "impl"
            lines = _described(item) if is_member else [item.path, *_described(item)]
            yield from (f"    {line}" if is_member else line for line in lines)
    elif answer.version:
        yield f"error: {release} has no `{path}`"
    else:
        yield f"error: there is no `{answer.package}`"
    yield from (f"help: {line}" for line in answer.advice.splitlines())
    if unsaid := [each for each in answer.suggestions if f"`{each}`" not in answer.advice]:
        yield f"help: try {', '.join(f'`{each}`' for each in unsaid)}"


def _described(item: ApiItem) -> list[str]:
    notes = [
        item.doc,
        f"Needs: {', '.join(item.features)}." if item.features else "",
        "" if item.deprecated is None else f"Deprecated ({item.deprecated}).",
    ]
    return [item.signature or item.path, *(f"    {note}" for note in notes if note)]
