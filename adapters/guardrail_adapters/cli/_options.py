"""Options that several commands share, and how a report is printed."""

import json
import os
import sys
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from guardrail import Report
from guardrail.edge import printable
from guardrail.languages import DEFAULT, SIGNS


class Format(StrEnum):
    text = "text"
    json = "json"
    sarif = "sarif"


ProjectOption = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The project that the code belongs to.")
]
LanguagesOption = Annotated[
    str | None,
    typer.Option(metavar="LIST|all", help=f"Of {', '.join(SIGNS)}. The default is {DEFAULT}."),
]
InventoryOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[LANGUAGE=]FILE",
        help="A closed list or snapshot, once for each language. No registry is asked of names.",
    ),
]
GatesOption = Annotated[
    str | None,
    typer.Option(metavar="none|LIST", help="The gates to run. Each language has its defaults."),
]

EXIT_CODES = {"passed": 0, "blocked": 1, "unverified": 3}


def say_progress(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def print_report(
    report: Report, style: Format, languages: Sequence[str], *, beside_output: bool = False
) -> None:
    from guardrail_adapters.cli._render import as_sarif, as_text

    stream = sys.stderr if beside_output else sys.stdout
    if style is Format.text:
        color = stream.isatty() and not os.environ.get("NO_COLOR")
        text = as_text(report, languages=languages, color=color)
    else:
        document = as_sarif(report) if style is Format.sarif else report.model_dump(mode="json")
        text = json.dumps(document, indent=2)
    print(text.rstrip("\n"), file=stream)
