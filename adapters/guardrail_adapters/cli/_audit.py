"""`guardrail audit`: read, verify, move and report on the log."""

import json
import re
from collections import Counter
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from guardrail import GuardrailError
from guardrail.audit import reading
from guardrail.edge import load_settings
from guardrail_adapters.cli._audit_options import (
    STANDARD_STREAM,
    AuditOption,
    Style,
    StyleOption,
    moment,
    say,
    warn,
    with_filters,
    write,
)
from guardrail_adapters.cli._options import InventoryOption

app = typer.Typer(name="audit", help="Read, verify and report on the log.", no_args_is_help=True)


class ExportStyle(StrEnum):
    jsonl = "jsonl"
    csv = "csv"


@app.command("list")
@with_filters
def list_runs(
    matching: reading.Filter,
    limit: Annotated[int, typer.Option(min=0, help="How many runs; 0 for all.")] = 20,
    style: StyleOption = Style.text,
    log: AuditOption = None,
) -> None:
    """List runs, newest first."""
    archive = _open(log)
    runs = archive.runs(matching, limit or None)
    if style is Style.json:
        print(json.dumps([run.summary() for run in runs], indent=2))
    else:
        say(reading.runs_as_text(runs) or _no_runs(archive, matching))


@app.command()
def show(
    run: Annotated[str, typer.Argument(help="A run's id, or the start of one.")] = "last",
    full: Annotated[bool, typer.Option("--full", help="Print every text whole.")] = False,
    style: StyleOption = Style.text,
    log: AuditOption = None,
) -> None:
    """Show a run: why it ended as it did, then each attempt and what changed."""
    found = _open(log).run(run)
    if style is Style.json:
        print(json.dumps(found.in_full(), indent=2))
    else:
        say(reading.run_as_text(found, full=full))


@app.command()
def cases(
    run: Annotated[str, typer.Argument(help="A run's id, or the start of one.")] = "last",
    log: AuditOption = None,
) -> None:
    """Print the tests that were generated in a run, as a cases file for the `tests` setting."""
    found = _open(log).run(run)
    tests = found.last.get("generated_tests")
    if not (tests and tests["trusted"]):
        raise GuardrailError(f"run {found.id} has no generated test that was trusted")
    if not (kept := found.value(tests["cases"])):
        cause = "they were edited or removed" if found.keeps_text else "it holds only hashes"
        raise GuardrailError(f"the log lacks the tests of run {found.id}: {cause}")
    print(kept, end="")


@app.command()
@with_filters
def stats(
    matching: reading.Filter, style: StyleOption = Style.text, log: AuditOption = None
) -> None:
    """Count working code, build failures, hallucinations and repairs, by model and language."""
    archive = _open(log)
    counts = reading.Stats(archive.runs(matching))
    if style is Style.json:
        print(json.dumps(counts.as_json(), indent=2))
    else:
        say(reading.stats_as_text(counts) if counts.runs else _no_runs(archive, matching))


@app.command()
@with_filters
def replay(
    matching: reading.Filter,
    run: Annotated[
        str | None, typer.Argument(help="A run's id, or `last`. The default is every run.")
    ] = None,
    today: Annotated[
        bool, typer.Option("--today", help="Use today's inventory and policy, not the run's own.")
    ] = False,
    inventory: InventoryOption = None,
    style: StyleOption = Style.text,
    log: AuditOption = None,
) -> None:
    """Judge runs again. Exits 1 if a result changed, or if an invented name now exists."""
    if run and matching != reading.Filter():
        raise typer.BadParameter("give either a run or filters")
    archive = _open(log)
    replayer = reading.Replayer(load_settings(inventory=inventory) if today or inventory else None)
    with_code = (archive.with_contents(each) for each in archive.runs(matching) if each.attempts)
    results: Counter[str] = Counter()
    documents = []
    for replayed in map(replayer.replay, [archive.run(run)] if run else with_code):
        results[replayed.result] += 1
        if style is Style.json:
            documents.append(replayed.as_json())
        elif run or replayed.result != "same":
            say(replayed.as_text())
    if style is Style.json:
        print(json.dumps(documents, indent=2))
    elif not run:
        counts = ", ".join(
            f"{results[each]:,} {each}" for each in ("same", "changed", "unverified")
        )
        say(f"Replayed {reading.counted(results.total(), 'run')} with code: {counts}.")
    raise typer.Exit(1 if results["changed"] else 3 if results["unverified"] else 0)


@app.command()
@with_filters
def report(
    matching: reading.Filter,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="Where to write it; - prints it.")
    ] = Path("guardrail-report.html"),
    limit: Annotated[
        int, typer.Option(min=0, help="How many runs to list; 0 for all. The figures count all.")
    ] = 500,
    log: AuditOption = None,
) -> None:
    """Write one self-contained HTML page, with charts and a searchable list of runs."""
    archive = _open(log)
    write([reading.html_report(archive, matching, limit or None)], output, archive.store.location)


@app.command()
def verify(
    head: Annotated[
        str | None,
        typer.Option(metavar="SEQ:HASH", help="A head printed earlier, which must still be there."),
    ] = None,
    log: AuditOption = None,
) -> None:
    """Check that no event was edited, removed or reordered, and print the head. Exits 1 if so."""
    kept = None if head is None else _link(head)
    store = _open(log).store
    try:
        chain = reading.verify(store, kept)
    except reading.Tampered as fault:
        _broken(fault)
    if chain.head.seq == 0:
        say(f"{store.location} holds no events.")
        return
    pruned = f", after {chain.start.seq:,} that were pruned" if chain.start.seq else ""
    say(f"intact: {reading.counted(chain.events, 'event')}{pruned}\nhead: {chain.head}")
    if kept and kept.seq < chain.start.seq:
        say(f"unverified: event {kept.seq} has been pruned, so the head you kept proves nothing")
        raise typer.Exit(3)


@app.command()
def prune(
    older_than: Annotated[
        datetime, typer.Option(parser=moment, metavar="WHEN", help="An age such as 90d, or a date.")
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count the events.")] = False,
    log: AuditOption = None,
) -> None:
    """Remove old events and their texts. The rest can still be verified."""
    try:
        removed = reading.prune(_open(log).store, older_than, dry_run=dry_run)
    except reading.Tampered as fault:
        _broken(fault)
    events = reading.counted(removed, "event")
    say(f"{'Would prune' if dry_run else 'Pruned'} {events} before {older_than:%F %T} UTC.")


@app.command()
def export(
    style: Annotated[ExportStyle, typer.Option("--format", help="`import` reads jsonl.")] = (
        ExportStyle.jsonl
    ),
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="Write it to a private file.")
    ] = STANDARD_STREAM,
    log: AuditOption = None,
) -> None:
    """Print every event, oldest first, as JSON Lines or CSV."""
    archive = _open(log)
    lines = reading.as_csv if style is ExportStyle.csv else reading.as_json_lines
    write(lines(archive.store), output, archive.store.location)


@app.command("import")
def import_events(
    file: Annotated[Path, typer.Argument(help="What `export` printed, or - for standard input.")],
    log: AuditOption = None,
) -> None:
    """Add an exported log to this one, whole or not at all."""
    piped = file == STANDARD_STREAM
    try:
        stream = open(0 if piped else file, "rb", closefd=not piped)  # noqa: SIM115
    except OSError as error:
        raise GuardrailError(f"cannot read {file}: {error.strerror}") from None
    with stream:
        store = _open(log, create=True).store
        done = reading.import_export(store, stream, "standard input" if piped else str(file))
    skipped = f"; {done.already_there:,} were there already" if done.already_there else ""
    say(f"Imported {reading.counted(done.added, 'event')} into {store.location}{skipped}.")
    say(f"head: {done.head}" + " (the same as the source's)" * (done.head == done.source_head))


def _open(log: str | None, *, create: bool = False) -> reading.Archive:
    return reading.Archive(load_settings(audit=log), warn, create=create)


def _broken(fault: Exception) -> NoReturn:
    say(f"broken: {fault}")
    raise typer.Exit(1)


def _no_runs(archive: reading.Archive, matching: reading.Filter) -> str:
    which = "" if matching == reading.Filter() else " that match"
    return f"No runs{which} in {archive.store.location}."


def _link(head: str) -> reading.Link:
    if not (parts := re.fullmatch(r"(?:head: )?(\d{1,18}):([0-9a-f]{64})", head.strip())):
        raise typer.BadParameter("give it whole, as `verify` printed it", param_hint="--head")
    return reading.Link(int(parts[1]), parts[2])
