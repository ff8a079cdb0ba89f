"""`guardrail doctor`: what is installed, what is missing, and how to get it."""

import platform
from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, version
from tempfile import TemporaryFile
from typing import Literal, NamedTuple

import typer

from guardrail import __version__
from guardrail.edge import Engine, Settings, load_settings, printable
from guardrail.languages import SIGNS, language_named
from guardrail_adapters.cli._options import LanguagesOption

app = typer.Typer()

_EXTRAS = {
    "proxy": ("uvicorn", "guardrail serve"),
    "mcp": ("mcp", "guardrail mcp"),
    "postgres": ("psycopg", "an audit log in PostgreSQL"),
    "otel": ("opentelemetry-api", "OpenTelemetry spans"),
    "study": ("scipy", "a study's statistics"),
    "dask": ("distributed", "a study on a cluster"),
    "local": ("transformers", "LocalModel"),
}


class _Line(NamedTuple):
    state: Literal["ok", "optional", "missing"]
    name: str
    text: str


@app.command("doctor")
def doctor(languages: LanguagesOption = None) -> None:
    """Say what is installed, what is missing and how to get it. Exits 3 if a need is missing."""
    engine = Engine(load_settings(languages=languages))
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
    # Languages share some, such as the sandbox.
    tools = (tool for name in engine.settings.languages for tool in engine.gates_of(name).tools())
    for tool in dict.fromkeys(tools):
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

    for language in settings.languages:
        engine.inventory_of(language).prepare()
        name = f"{language} inventory" if len(settings.languages) > 1 else "inventory"
        yield _Line("ok", name, _inventory(settings, language))
    if settings.advisories:
        yield _Line("ok", "advisories", str(settings.advisories))
    else:
        sources = " or ".join(
            dict.fromkeys(SIGNS[name].advisory_source for name in settings.languages)
        )
        advice = f"none loaded. Set `advisories` to a checkout of {sources}."
        yield _Line("optional", "advisories", advice)


def _inventory(settings: Settings, language: str) -> str:
    given, client = settings.registry_of(language), language_named(language).registry.client
    if given.inventory:
        return f"closed: {given.inventory}"
    live = "the index in `index_url`" if given.index_url else client
    asks = "offline, so no registry is asked" if settings.offline else f"asks through {live}"
    return f"{asks}; `guardrail inventory info` shows the local layers"


def _extras() -> Iterator[_Line]:
    for extra, (package, purpose) in _EXTRAS.items():
        try:
            yield _Line("ok", f"extra {extra}", f"{package} {version(package)}")
        except PackageNotFoundError:
            yield _Line("optional", f"extra {extra}", f"for {purpose}: pip install '.[{extra}]'")
