"""`guardrail inventory`: import, inspect, query and compare what is known of crates."""

import json
import signal
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from enum import StrEnum
from typing import Annotated, Any

import typer

from guardrail import GuardrailError
from guardrail.edge import RULES, Answer, Question, Settings, load_settings, printable
from guardrail.inventory import Inventory, Shelf
from guardrail.languages import DEFAULT, language_named
from guardrail_adapters.cli import _inventory_text as text

app = typer.Typer(
    name="inventory", help="Import and query what is known of crates.", no_args_is_help=True
)


class _Style(StrEnum):
    text = "text"
    json = "json"


_StyleOption = Annotated[_Style, typer.Option("--format", help="How to print the result.")]
_InventoryOption = Annotated[
    str | None,
    typer.Option(metavar="FILE|HASH", help="Use only this list or snapshot, and no registry."),
]
_INTERRUPTED = 130


@app.command("import")
def import_(
    source: Annotated[
        str,
        typer.Argument(
            metavar="FILE|URL",
            help="A database dump, an index checkout, a vendor folder, a list or a snapshot.",
        ),
    ],
) -> None:
    """Make a snapshot and put it in use. Until it is whole, the previous one stays in use."""
    settings = load_settings()
    shelf = Shelf(settings)
    if killed := shelf.unfinished_import():
        _say([text.killed_import(killed)], err=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with _progress_bar() as progress:
            summary, notes = shelf.add(source, progress)
    except GuardrailError as error:
        raise GuardrailError(f"{str(error).rstrip('.')}. {text.NOTHING_CHANGED}") from error
    except KeyboardInterrupt:
        _say([f"error: the import was interrupted. {text.NOTHING_CHANGED}"], err=True)
        raise typer.Exit(_INTERRUPTED) from None
    _say(text.imported(summary))
    if settings.inventory:
        notes += (f"the `inventory` setting names {settings.inventory}, which is used instead",)
    _say((f"note: {note}" for note in notes), err=True)


@app.command()
def info(inventory: _InventoryOption = None, style: _StyleOption = _Style.text) -> None:
    """Show each layer and the kept snapshots, and verify the one in use against its hash."""
    settings = _settings(inventory)
    shelf = Shelf(settings)
    if path := shelf.in_use():
        shelf.verify(path)
    facts = {
        **Inventory(settings).evidence(),
        "path": path and str(path),
        **settings.model_dump(mode="json", include={"allow", "deny", "private_prefixes"}),
        "kept": shelf.summaries(),
        "unfinished_import": shelf.unfinished_import(),
    }
    _print(style, facts, text.layers(facts))


@app.command()
def lookup(
    names: Annotated[
        list[str], typer.Argument(metavar="NAME[@VERSION]...", help="Package or library names.")
    ],
    features: Annotated[
        str, typer.Option(metavar="LIST", help="Features that each crate should have.")
    ] = "",
    inventory: _InventoryOption = None,
    style: _StyleOption = _Style.text,
) -> None:
    """Say whether crates exist and are safe. Exits 1 if a check would reject one, 3 if unknown."""

    settings = _settings(inventory)
    wanted = tuple(features.replace(",", " ").split())
    questions = [
        Question(name.strip(), requirement=requirement or None, features=wanted)
        for name, _, requirement in (each.partition("@") for each in names)
    ]
    outside = [
        question for question in questions if not language_named(DEFAULT).is_built_in(question.name)
    ]
    known = dict(zip(outside, Inventory(settings).look_up(outside), strict=True))
    found = [known.get(q) or (Answer(q, "exists", "built in"), None) for q in questions]
    facts = [text.answer_facts(answer, crate) for answer, crate in found]
    _print(style, facts, text.answers(facts))
    if any(_is_rejected(answer, settings) for answer, _ in found):
        raise typer.Exit(1)
    is_open = any(each["existence"] == "unknown" or each["unchecked"] for each in facts)
    raise typer.Exit(3 if is_open else 0)


@app.command()
def search(
    task: Annotated[list[str], typer.Argument(metavar="TASK...", help="What the code should do.")],
    limit: Annotated[int, typer.Option(min=1, max=1000, help="How many crates to show.")] = 5,
    inventory: _InventoryOption = None,
    style: _StyleOption = _Style.text,
) -> None:
    """Find the crates most relevant to a task. No registry is asked."""
    crates = Inventory(_settings(inventory)).search(" ".join(task), limit)
    rows = [(crate.package, crate.description) for crate in crates]
    lines = text.columns(rows) if rows else ["No crate matches those words."]
    _print(style, [text.crate_facts(crate) for crate in crates], lines)


@app.command()
def diff(
    old: Annotated[str, typer.Argument(help="A file, or the beginning of a snapshot's hash.")],
    new: Annotated[str | None, typer.Argument(help="The default is the one in use.")] = None,
    style: _StyleOption = _Style.text,
) -> None:
    """List the crates and versions that were added, removed or yanked between two snapshots."""
    shelf = Shelf(load_settings())
    if (newer := shelf.locate(new) if new else shelf.in_use()) is None:
        raise GuardrailError("no snapshot is in use, so name a second one to compare with")
    changes = list(shelf.compare(shelf.locate(old), newer))
    counts = Counter(change.kind for change in changes)
    lines = [text.change(*change) for change in changes]
    lines.append(", ".join(f"{counts[k]:,} {k}" for k in ("added", "removed", "changed")))
    _print(style, [change._asdict() for change in changes], lines)


def _settings(inventory: str | None) -> Settings:
    settings = load_settings()
    return load_settings(inventory=Shelf(settings).locate(inventory)) if inventory else settings


def _is_rejected(answer: Answer, settings: Settings) -> bool:
    actions = (settings.rules.get(c.rule, RULES[c.rule].default) for c in answer.concerns)
    return answer.existence == "absent" or any(a not in ("allow", "warn") for a in actions)


def _print(style: _Style, facts: Any, lines: Iterable[str]) -> None:
    _say([json.dumps(facts, indent=2, default=str)] if style is _Style.json else lines)


def _say(lines: Iterable[str], *, err: bool = False) -> None:
    for line in lines:
        print(printable(line), file=sys.stderr if err else sys.stdout)


@contextmanager
def _progress_bar() -> Iterator[Callable[[str, int, int | None], None]]:
    """A bar for each stage on a terminal, and a line for each stage in a log."""
    from rich.console import Console
    from rich.progress import Progress, TaskID

    console = Console(stderr=True)
    bars = Progress(console=console, transient=True)
    tasks: dict[str, TaskID] = {}

    def advance(stage: str, done: int, total: int | None) -> None:
        if stage not in tasks:
            tasks[stage] = bars.add_task(stage, total=total)
            if not console.is_terminal:
                _say([f"{stage}..."], err=True)
        bars.update(tasks[stage], completed=done, total=total)

    with bars if console.is_terminal else nullcontext():
        yield advance
