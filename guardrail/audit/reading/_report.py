"""The log as one HTML page."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from pathlib import Path

from markupsafe import Markup

from guardrail.audit.reading import _run_view
from guardrail.audit.reading._archive import (
    OUTCOMES,
    Archive,
    Filter,
    blocks,
    tokens_of,
    verdict_of,
)
from guardrail.audit.reading._chain import Tampered, verify
from guardrail.audit.reading._pages import Bar, bar_chart, line_chart, render_page, scale_for
from guardrail.audit.reading._run_view import counted, percent
from guardrail.audit.reading._stats import Share, Stats

_TEMPLATE = Path(__file__).with_name("templates") / "report.html"
_MOST_POINTS = 60
_MOST_LINES = 3
_MOST_BARS = 8
_LEAST_PART_FOR_A_LINE = 0.1
_GREY = 5
_COLOURS = {"working": 2, "unverified": 4, "would-block": 0, "released": 0, "blocked": 0}
_A_MONDAY = datetime(2001, 1, 1)
_STEPS = (
    ("ten minutes", timedelta(minutes=10), "%H:%M"),
    ("hour", timedelta(hours=1), "%d %b %H:%M"),
    ("day", timedelta(days=1), "%d %b"),
    ("week", timedelta(weeks=1), "%d %b %y"),
    ("four weeks", timedelta(weeks=4), "%d %b %y"),
)


def html_report(archive: Archive, matching: Filter, limit: int | None) -> str:
    """The figures cover every matching run. The newest `limit` of them are listed in full."""
    try:
        whole, fault = verify(archive.store), ""
    except Tampered as error:
        whole, fault = None, str(error)
    stats = Stats(archive.runs(matching))
    return render_page(
        _TEMPLATE,
        stats=stats,
        chain=whole,
        fault=fault,
        matching=matching,
        runs=map(archive.with_contents, archive.runs(matching, limit)),
        listed=min(stats.runs, limit or stats.runs),
        charts=dict(_charts(stats)) if stats.outcomes else None,
        failing_models=stats.leading_models(_MOST_BARS, lambda each: each.build_failed.hits),
        costly_models=stats.leading_models(_MOST_BARS, lambda each: each.regenerations),
        outcomes=OUTCOMES,
        view=_run_view,
        blocks=blocks,
        counted=counted,
        tokens_of=tokens_of,
        verdict_of=verdict_of,
    )


def _timeline(
    title: str, shares: Mapping[tuple[str, str], Share], stats: Stats
) -> tuple[str, Markup]:
    """The time that one point covers, and the chart: all models, and the busiest few."""
    moments = {moment: datetime.fromisoformat(moment) for moment, _ in shares}
    first, last = min(moments.values()), max(moments.values())
    fitting = (step for step in _STEPS if (last - first) / step[1] <= _MOST_POINTS)
    unit, step, pattern = next(fitting, _STEPS[-1])
    start = first - (first - _A_MONDAY) % step
    points = range((last - start) // step + 1)

    overall: defaultdict[int, Share] = defaultdict(Share)
    models = {name: defaultdict[int, Share](Share) for name in _models_with_lines(stats)}
    for (moment, model), share in shares.items():
        for line in (overall, models[model]) if model in models else (overall,):
            line[(moments[moment] - start) // step] += share
    lines = [("all models", overall), *models.items()]
    return unit, line_chart(
        title,
        [(start + point * step).strftime(pattern) for point in points],
        {name: [line[point].rate for point in points] for name, line in lines},
    )


def _models_with_lines(stats: Stats) -> list[str]:
    """A model with a small part of the runs would draw only noise."""
    busiest, least = stats.busiest_models(), stats.overall.working.total * _LEAST_PART_FOR_A_LINE
    enough = [name for name, each in busiest[:_MOST_LINES] if each.working.total >= least]
    return enough if len(busiest) > 1 else []


def _charts(stats: Stats) -> Iterator[tuple[str, object]]:
    title = "Share of runs with code that were delivered working, over time"
    yield "working_over_time", _timeline(title, stats.working_timeline, stats)
    title = "Share of runs whose first attempt names a hallucinated crate, over time"
    yield "hallucinated_over_time", _timeline(title, stats.hallucinated_timeline, stats)

    outcomes = [
        Bar(OUTCOMES[name].words.capitalize(), n, counted(n, "run"), colour=_COLOURS.get(name))
        for name, n in stats.counted_outcomes().items()
    ]
    total = stats.overall.working.total
    yield "outcomes", bar_chart("What became of the code", outcomes, top=total, colour=_GREY)

    # A model's bar has the colour of its line, and is grey if it has none.
    models = stats.leading_models(_MOST_BARS)
    colours = {name: colour for colour, name in enumerate(_models_with_lines(stats), 1)}
    plain = _GREY if len(models) > 1 else 0
    bars = [_bar(name, each.working, colours.get(name)) for name, each in models]
    yield "working", bar_chart("Working by model", bars, top=1, colour=plain)
    bars = [_bar(name, each.hallucinated, colours.get(name)) for name, each in models]
    top = scale_for(max(bar.value for bar in bars))
    yield "hallucinated", bar_chart("Hallucination by model", bars, top=top, colour=plain)

    repairs = [_bar(f"Re-prompt {n}", stats.repairs[n]) for n in sorted(stats.repairs)]
    yield "repairs", bar_chart("Repair success by attempt", repairs, top=1, colour=2)
    yield "causes", bar_chart("Build failures by cause", _runs(stats.overall.causes.most_common()))
    kinds, classes = stats.overall.failure_kinds, stats.overall.codehalu
    yield "kinds", bar_chart("Failures by kind", _runs(kinds.most_common()))
    bars = _runs(classes.most_common(), most=len(classes))
    yield "codehalu", bar_chart("Failures by CodeHalu's class", bars)
    yield "names", bar_chart("Most invented names", _runs(stats.most_invented()))
    yield "rules", bar_chart("Findings by rule", _runs(stats.rules.most_common()), colour=_GREY)


def _runs(counts: Sequence[tuple[str, int]], most: int = _MOST_BARS) -> list[Bar]:
    return [Bar(label, n, counted(n, "run")) for label, n in counts[:most]]


def _bar(label: str, share: Share, colour: int | None = None) -> Bar:
    return Bar(label, share.rate or 0, f"{percent(share.rate)} of {share.total:,}", colour=colour)
