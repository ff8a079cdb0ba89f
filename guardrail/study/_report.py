"""The results as text, JSON, CSV and a page."""

import csv
import io
import json
from collections.abc import Sequence
from pathlib import Path
from textwrap import fill

from guardrail.audit.reading import render_page, spreadsheet_cell
from guardrail.files import printable
from guardrail.study._metrics import Row
from guardrail.study._plots import plots
from guardrail.study._results import Results
from guardrail.study._scoring import Score
from guardrail.study._tables import Cell, Table, cautions, figure, tables

_PAGE = Path(__file__).with_name("templates") / "study.html"
_WIDTH = 100
_LONGEST_LISTING = 10
_GATES = ("builds", "tests")


def as_json(results: Results) -> str:
    return json.dumps(results.figures, indent=2, allow_nan=False) + "\n"


def as_csv(results: Results) -> str:
    """A row for each model, temperature, variant and defence."""
    groups = results.figures["groups"]
    outcomes = sorted({(gate, kind) for row in groups for gate in _GATES for kind in row[gate]})
    return _csv([_flat(row, outcomes) for row in groups])


def as_text(results: Results) -> str:
    figures = results.figures
    pooled = ", over every defence and variant" if len(figures["arms"]) > 1 else ""
    headline = (
        f"CHR {_plain(figure(figures, 'chr'))}: {figures['hallucinated']:,} of "
        f"{figures['names']:,} names in {figures['replies']:,} replies{pooled}. "
        "Brackets hold 95% bootstrap intervals."
    )
    opening = "\n".join(fill(line, _WIDTH) for line in (headline, *cautions(figures)))
    return "\n\n".join([opening, *map(_table_as_text, tables(figures))]) + "\n"


def write_report(results: Results, folder: Path) -> Path:
    """Writes the page, and the figures beside it as JSON and CSV. Returns the page."""
    figures = results.figures
    page = render_page(
        _PAGE,
        figures=figures,
        figure=figure,
        cautions=list(cautions(figures)),
        plots=plots(figures),
        tables=tables(figures),
    )
    files = {
        "report.html": page,
        "results.json": as_json(results),
        "results.csv": as_csv(results),
        "replies.csv": _csv([_about_reply(score) for score in results.scores]),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8", newline="")
    return folder / "report.html"


def _table_as_text(table: Table) -> str:
    body = table.rows if table.note else table.rows[:_LONGEST_LISTING]
    rows = [table.header, *([_plain(cell) for cell in row] for row in body)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return "\n".join([fill(_one_line(f"{table.title}. {table.note}"), _WIDTH), *lines])


def _plain(cell: Cell) -> str:
    return _one_line(f"{cell.text} [{cell.interval}]" if cell.interval else cell.text)


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def _flat(group: Row, outcomes: Sequence[tuple[str, str]]) -> Row:
    row = {}
    for name, value in group.items():
        if not isinstance(value, dict):
            row[name] = value
        if name in group["intervals"]:
            row[f"{name}_low"], row[f"{name}_high"] = group["intervals"][name] or (None, None)
    return row | {f"{gate}: {kind}": group[gate].get(kind, 0) for gate, kind in outcomes}


def _about_reply(score: Score) -> Row:
    sample, spent = score.sample, score.sample.spending
    conditions = ("task", "model", "temperature", "variant", "defence", "repeat")
    return {
        **{name: getattr(sample, name) for name in (*conditions, "finish", "failed", "blocked")},
        "has_code": score.has_code,
        "names": " ".join(name.key for name in score.names),
        "hallucinated": " ".join(name.key for name in score.hallucinated),
        "patterns": " ".join(name.pattern or "" for name in score.hallucinated),
        "literal_names": " ".join(sorted(score.literal)),
        "build": score.build,
        "tests": score.tests,
        "calls": spent and spent.calls,
        "tokens": spent and spent.tokens,
    }


def _csv(rows: Sequence[Row]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(rows[0])
    writer.writerows(map(spreadsheet_cell, row.values()) for row in rows)
    return text.getvalue()
