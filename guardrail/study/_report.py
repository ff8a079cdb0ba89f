"""The results as text, JSON, CSV and a page with plots."""

import csv
import io
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import fill
from typing import NamedTuple

from markupsafe import Markup

from guardrail.audit.reading import (
    Bar,
    bar_chart,
    line_chart,
    one_line,
    render_page,
    spreadsheet_cell,
)
from guardrail.files import write_atomically
from guardrail.study._analysis import Results
from guardrail.study._scoring import Score
from guardrail.study._statistics import Row
from guardrail.study._tables import (
    Table,
    TableCell,
    arm_of,
    baseline_of,
    busiest_models,
    cautions,
    figure,
    language_of,
    tables,
)

_PAGE = Path(__file__).with_name("templates") / "study.html"
_WIDTH = 100
_LONGEST_LISTING = 10
_GATES = ("builds", "tests", "codehalu")
_MOST_LINES = 6
_MOST_BARS = 10
_BY_DEFENCE = {
    "chr": "CHR by defence",
    "useful": "Useful replies by defence",
    "tokens_per_accepted": "Tokens for an accepted reply",
    "build_passed": "Replies that build",
}
_OVER_ALL = {
    "Rust's CHR by extractor": {
        "chr_beside_literal": "Guardrail",
        "chr_literal_without_types": "Literal rule, without types",
        "chr_literal": "Literal rule",
    },
    "Hallucinations by pattern": {
        "module_as_crate": "Module as crate",
        "near_miss": "Near miss",
        "foreign_package": "Other ecosystem",
        "invented_crate": "Invented",
    },
    "Edits to the nearest real package": {
        "edits_1_2": "1 or 2",
        "edits_3_5": "3 to 5",
        "edits_more": "More",
    },
}


def as_json(results: Results) -> str:
    return json.dumps(results.figures, indent=2, allow_nan=False) + "\n"


def as_csv(results: Results) -> str:
    """A row for each model, temperature, variant, defence and language."""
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
        plots=_plots(figures),
        tables=tables(figures),
    )
    files = {
        "report.html": page,
        "results.json": as_json(results),
        "results.csv": as_csv(results),
        "replies.csv": _csv([_about_reply(score) for score in results.scores]),
    }
    for name, text in files.items():
        write_atomically(folder / name, text.encode())
    return folder / "report.html"


def _table_as_text(table: Table) -> str:
    body = table.rows if table.note else table.rows[:_LONGEST_LISTING]
    rows = [table.header, *([_plain(cell) for cell in row] for row in body)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return "\n".join([fill(one_line(f"{table.title}. {table.note}"), _WIDTH), *lines])


def _plain(cell: TableCell) -> str:
    return one_line(f"{cell.text} [{cell.interval}]" if cell.interval else cell.text)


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
        "literal_names": " ".join(sorted(score.literal or ())),
        "build": score.build,
        "tests": score.tests,
        "calls": spent and spent.calls,
        "tokens": spent and spent.tokens,
        "language": sample.language,
        "served": score.is_served,
        "codehalu": score.codehalu,
    }


def _csv(rows: Sequence[Row]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(rows[0])
    writer.writerows(map(spreadsheet_cell, row.values()) for row in rows)
    return text.getvalue()


class Plot(NamedTuple):
    title: str
    drawing: Markup


def _plots(figures: Row) -> list[Plot]:
    drawn = [
        Plot(title, bar_chart(title, bars, colour=colour))
        for colour, (title, bars) in enumerate(_bar_sets(figures))
        if len(bars) > 1
    ]
    return [*drawn, *_by_temperature(figures)]


def _bar_sets(figures: Row) -> Iterator[tuple[str, list[Bar]]]:
    for metric, title in _BY_DEFENCE.items():
        yield title, _bars([(arm_of(arm), arm, metric) for arm in figures["arms"]])
    languages = baseline_of(figures, "languages")
    yield "CHR by language", _bars([(language_of(row), row, "chr") for row in languages])
    models = busiest_models(figures)[:_MOST_BARS]
    yield "CHR by model", _bars([(row["model"], row, "chr") for row in models])
    for title, labels in _OVER_ALL.items():
        yield title, _bars([(label, figures, metric) for metric, label in labels.items()])


def _bars(wanted: Sequence[tuple[str, Row, str]]) -> list[Bar]:
    return [
        Bar(label, row[metric], figure(row, metric).text, row["intervals"][metric])
        for label, row, metric in wanted
        if row[metric] is not None
    ]


def _by_temperature(figures: Row) -> Iterator[Plot]:
    rates: dict[str, dict[float, float | None]] = defaultdict(dict)
    for row in figures["temperatures"]:
        if row["temperature"] is not None:
            rates[row["model"]][row["temperature"]] = row["chr"]
    temperatures = sorted({temperature for each in rates.values() for temperature in each})
    if len(temperatures) > 1:
        lines = {
            model: [each.get(temperature) for temperature in temperatures]
            for model, each in list(rates.items())[:_MOST_LINES]
        }
        title = "CHR by temperature"
        yield Plot(title, line_chart(title, [f"{each:g}" for each in temperatures], lines))
