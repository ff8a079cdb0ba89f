"""`guardrail inventory`: import, inspect, query and compare what is known of packages."""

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
from guardrail.inventory import Inventory, Snapshots
from guardrail.languages import DEFAULT, SIGNS, language_named
from guardrail_adapters.cli import _inventory_text as text

app = typer.Typer(
    name="inventory", help="Import and query what is known of packages.", no_args_is_help=True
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


def _known(language: str) -> str:
    if (name := language.strip().lower()) not in SIGNS:
        raise typer.BadParameter(f"there is no language `{language}`; there are {', '.join(SIGNS)}")
    return name


_LanguageOption = Annotated[
    str,
    typer.Option(metavar="NAME", callback=_known, help="The language whose packages are meant."),
]


@app.command("import")
def import_(
    source: Annotated[
        str,
        typer.Argument(
            metavar="FILE|URL",
            help="A database dump, an index checkout, a vendor folder, a list or a snapshot.",
        ),
    ],
    language: _LanguageOption = DEFAULT,
) -> None:
    """Make a snapshot and put it in use. Until it is whole, the previous one stays in use."""
    settings = load_settings()
    snapshots = Snapshots(settings, language)
    if killed := snapshots.unfinished_import():
        _say([text.killed_import(killed)], err=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with _progress_bar() as progress:
            summary, notes = snapshots.add(source, progress)
    except GuardrailError as error:
        raise GuardrailError(f"{str(error).rstrip('.')}. {text.NOTHING_CHANGED}") from error
    except KeyboardInterrupt:
        _say([f"error: the import was interrupted. {text.NOTHING_CHANGED}"], err=True)
        raise typer.Exit(_INTERRUPTED) from None
    _say(text.imported(summary, SIGNS[language].noun))
    if closed_to := settings.registry_of(language).inventory:
        notes += (f"the `inventory` setting names {closed_to}, which is used instead",)
    _say((f"note: {note}" for note in notes), err=True)


@app.command()
def info(
    inventory: _InventoryOption = None,
    language: _LanguageOption = DEFAULT,
    style: _StyleOption = _Style.text,
) -> None:
    """Show each layer and the kept snapshots, and verify the one in use against its hash."""
    settings = _settings(inventory, language)
    snapshots = Snapshots(settings, language)
    if path := snapshots.in_use():
        snapshots.verify(path)
    known, own = Inventory(settings, language), settings.registry_of(language)
    facts = {
        "language": language,
        **known.evidence(),
        "path": path and str(path),
        "private_prefixes": own.private_prefixes,
        "allow": [entry.model_dump(mode="json") for entry in own.allow],
        "deny": [entry.model_dump(mode="json") for entry in own.deny],
        "kept": snapshots.summaries(),
        "unfinished_import": snapshots.unfinished_import(),
    }
    _print(style, facts, text.layers(facts, known.registry))


@app.command()
def lookup(
    names: Annotated[
        list[str], typer.Argument(metavar="NAME[@VERSION]...", help="Package or library names.")
    ],
    features: Annotated[
        str, typer.Option(metavar="LIST", help="Features that each package should have.")
    ] = "",
    inventory: _InventoryOption = None,
    language: _LanguageOption = DEFAULT,
    style: _StyleOption = _Style.text,
) -> None:
    """Say whether packages exist and are safe. Exits 1 if one is rejected, 3 if one is unknown."""
    settings = _settings(inventory, language)
    wanted = tuple(features.replace(",", " ").split())
    questions = [_question(spec.strip(), wanted, language) for spec in names]
    outside = [each for each in questions if not language_named(language).is_built_in(each.name)]
    known = Inventory(settings, language)
    answers = dict(zip(outside, known.look_up(outside), strict=True))
    found = [answers.get(q) or (Answer(q, "exists", "built in"), None) for q in questions]
    facts = [text.answer_facts(answer, package, known.registry) for answer, package in found]
    _print(style, facts, text.answers(facts))
    if any(_is_rejected(answer, settings) for answer, _ in found):
        raise typer.Exit(1)
    is_open = any(each["existence"] == "unknown" or each["unchecked"] for each in facts)
    raise typer.Exit(3 if is_open else 0)


@app.command()
def search(
    task: Annotated[list[str], typer.Argument(metavar="TASK...", help="What the code should do.")],
    limit: Annotated[int, typer.Option(min=1, max=1000, help="How many packages to show.")] = 5,
    inventory: _InventoryOption = None,
    language: _LanguageOption = DEFAULT,
    style: _StyleOption = _Style.text,
) -> None:
    """Find the packages most relevant to a task. No registry is asked."""
    packages = Inventory(_settings(inventory, language), language).search(" ".join(task), limit)
    rows = [(package.name, package.description) for package in packages]
    lines = text.columns(rows) if rows else [f"No {SIGNS[language].noun} matches those words."]
    _print(style, [text.package_facts(package) for package in packages], lines)


@app.command()
def diff(
    old: Annotated[str, typer.Argument(help="A file, or the beginning of a snapshot's hash.")],
    new: Annotated[str | None, typer.Argument(help="The default is the one in use.")] = None,
    language: _LanguageOption = DEFAULT,
    style: _StyleOption = _Style.text,
) -> None:
    """List the packages and versions that were added, removed or yanked between two snapshots."""
    snapshots = Snapshots(load_settings(), language)
    if (newer := snapshots.locate(new) if new else snapshots.in_use()) is None:
        raise GuardrailError("no snapshot is in use, so name a second one to compare with")
    changes = list(snapshots.compare(snapshots.locate(old), newer))
    counts = Counter(change.kind for change in changes)
    lines = [text.change(*change) for change in changes]
    lines.append(", ".join(f"{counts[k]:,} {k}" for k in ("added", "removed", "changed")))
    _print(style, [change._asdict() for change in changes], lines)


def _settings(inventory: str | None, language: str) -> Settings:
    settings = load_settings()
    if not inventory:
        return settings
    return load_settings(inventory={language: Snapshots(settings, language).locate(inventory)})


def _question(spec: str, features: tuple[str, ...], language: str) -> Question:
    """An `@` at the start begins a scope, as in `@types/node@20`."""
    rest, _, requirement = spec[1:].partition("@")
    name = (spec[:1] + rest).strip()
    return Question(name, requirement=requirement or None, features=features, language=language)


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
