"""`guardrail doctor`: what is installed, what is missing, and how to get it."""

import platform
from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, version
from tempfile import TemporaryFile
from typing import Literal, NamedTuple

import typer

from guardrail import __version__
from guardrail.edge import Engine, Settings, load_settings, printable
from guardrail.languages import DEFAULT

app = typer.Typer()

_EXTRAS = {
    "proxy": ("uvicorn", "guardrail serve"),
    "mcp": ("mcp", "guardrail mcp"),
    "postgres": ("psycopg", "an audit log in PostgreSQL"),
    "otel": ("opentelemetry-api", "OpenTelemetry spans"),
    "study": ("scipy", "a study's statistics"),
    "dask": ("distributed", "a study on a cluster"),
}


class _Line(NamedTuple):
    state: Literal["ok", "optional", "missing"]
    name: str
    text: str


@app.command("doctor")
def doctor() -> None:
    """Say what is installed, what is missing and how to get it. Exits 3 if a need is missing."""
    engine = Engine(load_settings())
    lines = [
        _Line("ok", "guardrail", f"{__version__} on Python {platform.python_version()}"),
        *_tools(engine),
        *_state(engine),
        *_extras(),
    ]
    width = max(len(line.name) for line in lines)
    for state, name, text in lines:
        print(f"{state:8}  {name:{width}}  {printable(text)}")
    raise typer.Exit(3 if any(line.state == "missing" for line in lines) else 0)


def _tools(engine: Engine) -> Iterator[_Line]:
    for tool in engine.gates_of(DEFAULT).tools():
        if tool.found:
            yield _Line("ok", tool.name, tool.found)
        else:
            yield _Line("missing" if tool.required else "optional", tool.name, tool.advice)


def _state(engine: Engine) -> Iterator[_Line]:
    settings = engine.settings
    try:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        TemporaryFile(dir=settings.home).close()
    except OSError as error:
        advice = "Set GUARDRAIL_HOME to a folder that you can write to."
        yield _Line("missing", "home", f"{settings.home}: {error.strerror}. {advice}")
    else:
        yield _Line("ok", "home", str(settings.home))
    yield _Line("ok", "audit log", engine.log.location if settings.audit else "turned off")

    engine.inventory.prepare()
    yield _Line("ok", "inventory", _inventory(settings))
    if settings.advisories:
        yield _Line("ok", "advisories", str(settings.advisories))
    else:
        advice = "none loaded. Set `advisories` to a checkout of RustSec's advisory-db."
        yield _Line("optional", "advisories", advice)


def _inventory(settings: Settings) -> str:
    if settings.inventory:
        return f"closed: {settings.inventory}"
    live = "the index in `index_url`" if settings.index_url else "cargo"
    asks = "offline, so no registry is asked" if settings.offline else f"asks through {live}"
    return f"{asks}; `guardrail inventory info` shows the local layers"


def _extras() -> Iterator[_Line]:
    for extra, (package, purpose) in _EXTRAS.items():
        try:
            yield _Line("ok", f"extra {extra}", f"{package} {version(package)}")
        except PackageNotFoundError:
            yield _Line("optional", f"extra {extra}", f"for {purpose}: pip install '.[{extra}]'")
