"""Charts as inline SVG, in the colours of the page and legible at any width."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from guardrail.audit._page import render_template

_MOST_LABELS = 4
_MOST_DOTS = 60


@dataclass(frozen=True, slots=True)
class Bar:
    label: str
    value: float
    text: str
    """The value as it is shown, such as `12% of 340`."""
    interval: tuple[float, float] | None = None
    colour: int | None = None
    """Instead of the chart's."""


def bar_chart(
    title: str, bars: Sequence[Bar], *, top: float | None = None, colour: int = 0
) -> Markup:
    """One horizontal bar a row. `top` is the value of a full bar; `colour` is 0 to 5."""
    reach = top or max((bar.interval[1] if bar.interval else bar.value for bar in bars), default=0)
    return render_template("bars.html", title=title, bars=bars, top=reach or 1, colour=colour)


def scale_for(highest: float) -> float:
    """The top of an axis of shares, whose quarters are whole percentages."""
    return next((top for top in (0.04, 0.08, 0.2, 0.4, 0.6, 0.8) if highest <= top), 1.0)


def line_chart(
    title: str, labels: Sequence[str], series: Mapping[str, Sequence[float | None]]
) -> Markup:
    """Shares from 0 to 1, one for each label, shown as percentages. None leaves a gap."""
    highest = max((value or 0 for values in series.values() for value in values), default=0)
    top = scale_for(highest)
    across = [100 * (index + 0.5) / len(labels) for index in range(len(labels))]
    lines = {
        name: [
            None
            if value is None
            else (round(x, 2), round(100 * (1 - value / top), 2), label, value)
            for x, label, value in zip(across, labels, values, strict=True)
        ]
        for name, values in series.items()
    }
    every = math.ceil(len(labels) / _MOST_LABELS) or 1
    return render_template(
        "lines.html",
        title=title,
        lines=lines,
        radius=3.5 if len(labels) <= _MOST_DOTS else 2,
        levels=[(25 * quarter, top * (1 - quarter / 4)) for quarter in range(5)],
        ticks=list(zip(across, labels, strict=True))[(every - 1) // 2 :: every],
    )
