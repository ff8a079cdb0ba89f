"""Self-contained HTML pages in the project's one look, and their charts as inline SVG."""

import math
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from guardrail._version import __version__
from guardrail.audit.reading._run_view import duration, percent
from guardrail.files import printable, unix_lines

if TYPE_CHECKING:
    from jinja2 import Environment

_TEMPLATES = Path(__file__).with_name("templates")
_MOST_LABELS = 4
_MOST_DOTS = 60


def render_page(template: Path, **values: Any) -> str:
    """Renders a Jinja template that extends `page.html`. Every value is escaped."""
    script = (_TEMPLATES / "page.js").read_text(encoding="utf-8")
    page = _environment(template.parent).get_template(template.name)
    return page.render(
        version=__version__,
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        **values,
    )


def _render_chart(name: str, **values: Any) -> Markup:
    return Markup(_environment(_TEMPLATES).get_template(name).render(values))


@cache
def _environment(folder: Path) -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader([folder, _TEMPLATES]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(unix_lines(value)) if type(value) is str else value,
    )
    environment.filters.update(percent=percent, duration=duration, number="{:,.0f}".format)
    return environment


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
    return _render_chart("bars.html", title=title, bars=bars, top=reach or 1, colour=colour)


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
    return _render_chart(
        "lines.html",
        title=title,
        lines=lines,
        radius=3.5 if len(labels) <= _MOST_DOTS else 2,
        levels=[(25 * quarter, top * (1 - quarter / 4)) for quarter in range(5)],
        ticks=list(zip(across, labels, strict=True))[(every - 1) // 2 :: every],
    )
