"""The plots at the top of the page."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from markupsafe import Markup

from guardrail.audit.reading import Bar, bar_chart, line_chart
from guardrail.study._metrics import Row
from guardrail.study._tables import arm_of, busiest_models, figure

_MOST_LINES = 6
_MOST_BARS = 10
_BY_DEFENCE = {
    "chr": "CHR by defence",
    "useful": "Useful replies by defence",
    "tokens_per_accepted": "Tokens for an accepted reply",
    "build_passed": "Replies that build",
}
_OVER_ALL = {
    "CHR by extractor": {
        "chr": "Guardrail",
        "chr_literal_without_types": "Literal rule, without types",
        "chr_literal": "Literal rule",
    },
    "Hallucinations by pattern": {
        "module_as_crate": "Module as crate",
        "near_miss": "Near miss",
        "foreign_package": "Other ecosystem",
        "invented_crate": "Invented",
    },
    "Edits to the nearest real crate": {
        "edits_1_2": "1 or 2",
        "edits_3_5": "3 to 5",
        "edits_more": "More",
    },
}


class Plot(NamedTuple):
    title: str
    drawing: Markup


def plots(figures: Row) -> list[Plot]:
    drawn = [
        Plot(title, bar_chart(title, bars, colour=colour))
        for colour, (title, bars) in enumerate(_bar_sets(figures))
        if len(bars) > 1
    ]
    return [*drawn, *_by_temperature(figures)]


def _bar_sets(figures: Row) -> Iterator[tuple[str, list[Bar]]]:
    for metric, title in _BY_DEFENCE.items():
        yield title, _bars([(arm_of(arm), arm, metric) for arm in figures["arms"]])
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
    for row in figures["groups"]:
        if row["temperature"] is not None and figures["baseline"].items() <= row.items():
            rates[row["model"]][row["temperature"]] = row["chr"]
    temperatures = sorted({temperature for each in rates.values() for temperature in each})
    if len(temperatures) > 1:
        lines = {
            model: [each.get(temperature) for temperature in temperatures]
            for model, each in list(rates.items())[:_MOST_LINES]
        }
        title = "CHR by temperature"
        yield Plot(title, line_chart(title, [f"{each:g}" for each in temperatures], lines))
