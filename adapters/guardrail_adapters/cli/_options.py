"""Options that several commands share, and how a report is printed."""

import json
import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from guardrail import Report
from guardrail.edge import printable


class Format(StrEnum):
    text = "text"
    json = "json"
    sarif = "sarif"


ProjectOption = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The Cargo project that the code belongs to.")
]
InventoryOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A closed list or snapshot. No registry is asked of names."),
]
GatesOption = Annotated[
    str | None,
    typer.Option(metavar="none|LIST", help="The gates to run. The default is cargo,verus."),
]

EXIT_CODES = {"passed": 0, "blocked": 1, "unverified": 3}


def say_progress(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def print_report(report: Report, style: Format, *, beside_output: bool = False) -> None:
    from guardrail_adapters._render import as_sarif, as_text

    stream = sys.stderr if beside_output else sys.stdout
    if style is Format.text:
        text = as_text(report, color=stream.isatty() and not os.environ.get("NO_COLOR"))
    else:
        document = as_sarif(report) if style is Format.sarif else report.model_dump(mode="json")
        text = json.dumps(document, indent=2)
    print(text.rstrip("\n"), file=stream)
