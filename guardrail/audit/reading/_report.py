"""The log as one HTML page."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import chain, repeat
from pathlib import Path

from markupsafe import Markup

from guardrail.audit.reading import _run_view
from guardrail.audit.reading._archive import Archive, Filter, blocks, tokens_of, verdict_of
from guardrail.audit.reading._chain import Tampered, verify
from guardrail.audit.reading._pages import Bar, bar_chart, line_chart, render_page, scale_for
from guardrail.audit.reading._run_view import counted, percent
from guardrail.audit.reading._stats import Share, Stats

_TEMPLATE = Path(__file__).with_name("templates") / "report.html"
_MOST_POINTS = 60
_MOST_LINES = 3
_MOST_BARS = 8
_GREY = 5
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
        timeline=_timeline(stats) if stats.timeline else None,
        charts=dict(_bar_charts(stats)),
        view=_run_view,
        blocks=blocks,
        counted=counted,
        tokens_of=tokens_of,
        verdict_of=verdict_of,
    )


def _timeline(stats: Stats) -> tuple[str, Markup]:
    """The chart, and the time that one of its points covers."""
    moments = {moment: datetime.fromisoformat(moment) for moment, _ in stats.timeline}
    first, last = min(moments.values()), max(moments.values())
    fitting = (step for step in _STEPS if (last - first) / step[1] <= _MOST_POINTS)
    unit, step, pattern = next(fitting, _STEPS[-1])
    start = first - (first - _A_MONDAY) % step
    points = range((last - start) // step + 1)

    overall: defaultdict[int, Share] = defaultdict(Share)
    models = {name: defaultdict[int, Share](Share) for name, _ in stats.busiest_models()}
    for (moment, model), share in stats.timeline.items():
        for line in (overall, models[model]):
            line[(moments[moment] - start) // step].add(share)
    lines = [("all models", overall), *(models.items() if len(models) > 1 else ())]
    return unit, line_chart(
        "Share of runs whose first attempt names a hallucinated crate, over time",
        [(start + point * step).strftime(pattern) for point in points],
        {name: [line[point].rate for point in points] for name, line in lines[: 1 + _MOST_LINES]},
    )


def _bar_charts(stats: Stats) -> Iterator[tuple[str, Markup]]:
    # A model's bar has the colour of its line, and is grey if it has none.
    colours = range(1, 1 + _MOST_LINES) if len(stats.busiest_models()) > 1 else [0]
    models = [
        _bar(name, figures.hallucinated, colour)
        for (name, figures), colour in zip(
            stats.busiest_models(), chain(colours, repeat(_GREY)), strict=False
        )
    ]
    top = scale_for(max((bar.value for bar in models), default=0))
    yield "models", bar_chart("Hallucination by model", models, top=top)
    repairs = [_bar(f"Re-prompt {n}", stats.repairs[n]) for n in sorted(stats.repairs)]
    yield "repairs", bar_chart("Repair success by attempt", repairs, top=1, colour=2)
    names = [Bar(name, n, counted(n, "run")) for name, n in stats.most_invented()[:_MOST_BARS]]
    yield "names", bar_chart("Most invented names", names)
    rules = [Bar(rule, n, counted(n, "run")) for rule, n in stats.rules.most_common(_MOST_BARS)]
    yield "rules", bar_chart("Findings by rule", rules, colour=_GREY)


def _bar(label: str, share: Share, colour: int | None = None) -> Bar:
    return Bar(label, share.rate or 0, f"{percent(share.rate)} of {share.total:,}", colour=colour)
