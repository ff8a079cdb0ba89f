"""Renders self-contained HTML pages in the project's one look."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from guardrail._version import __version__
from guardrail.audit._wording import duration, percent
from guardrail.files import printable, unix_lines

_TEMPLATES = Path(__file__).with_name("templates")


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


def render_template(name: str, **values: Any) -> Markup:
    return Markup(_environment(_TEMPLATES).get_template(name).render(values))


@cache
def _environment(folder: Path) -> Environment:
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
