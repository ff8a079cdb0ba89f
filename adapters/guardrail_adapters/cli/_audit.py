"""`guardrail audit`: read, verify, move and report on the log."""

import json
import os
import re
import sys
from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Annotated, NoReturn

import typer

from guardrail import GuardrailError, audit
from guardrail.edge import load_settings, printable
from guardrail_adapters.cli._audit_options import (
    AuditOption,
    Style,
    StyleOption,
    moment,
    with_filters,
)

app = typer.Typer(name="audit", help="Read, verify and report on the log.", no_args_is_help=True)
_STANDARD_STREAM = Path("-")


class ExportStyle(StrEnum):
    jsonl = "jsonl"
    csv = "csv"


@app.command("list")
@with_filters
def list_runs(
    matching: audit.Filter,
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
        _say(audit.runs_as_text(runs) or _no_runs(archive, matching))


@app.command()
def show(
    run: Annotated[str, typer.Argument(help="A run's id, or the start of one.")] = "last",
    full: Annotated[bool, typer.Option("--full", help="Print every text whole.")] = False,
    style: StyleOption = Style.text,
    log: AuditOption = None,
) -> None:
    """Show a run: each attempt, why it was sent back, and what changed."""
    found = _open(log).run(run)
    if style is Style.json:
        print(json.dumps(found.in_full(), indent=2))
    else:
        _say(audit.run_as_text(found, full=full))


@app.command()
@with_filters
def stats(matching: audit.Filter, style: StyleOption = Style.text, log: AuditOption = None) -> None:
    """Count hallucinations, repairs, invented names and the cost of regeneration."""
    archive = _open(log)
    counts = audit.Stats(archive.runs(matching))
    if style is Style.json:
        print(json.dumps(counts.as_json(), indent=2))
    else:
        _say(audit.stats_as_text(counts) if counts.runs else _no_runs(archive, matching))


@app.command()
@with_filters
def report(
    matching: audit.Filter,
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
    _write([audit.html_report(archive, matching, limit or None)], output, archive)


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
        chain = audit.verify(store, kept)
    except audit.Tampered as fault:
        _broken(fault)
    if chain.head.seq == 0:
        _say(f"{store.location} holds no events.")
        return
    pruned = f", after {chain.start.seq:,} that were pruned" if chain.start.seq else ""
    _say(f"intact: {audit.counted(chain.events, 'event')}{pruned}\nhead: {chain.head}")
    if kept and kept.seq < chain.start.seq:
        _say(f"unverified: event {kept.seq} has been pruned, so the head you kept proves nothing")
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
        removed = audit.prune(_open(log).store, older_than, dry_run=dry_run)
    except audit.Tampered as fault:
        _broken(fault)
    events = audit.counted(removed, "event")
    _say(f"{'Would prune' if dry_run else 'Pruned'} {events} before {older_than:%F %T} UTC.")


@app.command()
def export(
    style: Annotated[ExportStyle, typer.Option("--format", help="`import` reads jsonl.")] = (
        ExportStyle.jsonl
    ),
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="Write it to a private file.")
    ] = _STANDARD_STREAM,
    log: AuditOption = None,
) -> None:
    """Print every event, oldest first, as JSON Lines or CSV."""
    archive = _open(log)
    lines = audit.as_csv if style is ExportStyle.csv else audit.as_json_lines
    _write(lines(archive.store), output, archive)


@app.command("import")
def import_events(
    file: Annotated[Path, typer.Argument(help="What `export` printed, or - for standard input.")],
    log: AuditOption = None,
) -> None:
    """Add an exported log to this one, whole or not at all."""
    piped = file == _STANDARD_STREAM
    try:
        stream = open(0 if piped else file, "rb", closefd=not piped)  # noqa: SIM115
    except OSError as error:
        raise GuardrailError(f"cannot read {file}: {error.strerror}") from None
    with stream:
        store = _open(log, create=True).store
        done = audit.import_export(store, stream, "standard input" if piped else str(file))
    skipped = f"; {done.already_there:,} were there already" if done.already_there else ""
    _say(f"Imported {audit.counted(done.added, 'event')} into {store.location}{skipped}.")
    _say(f"head: {done.head}" + " (the same as the source's)" * (done.head == done.source_head))


def _open(log: str | None, *, create: bool = False) -> audit.Archive:
    return audit.Archive(load_settings(audit=log), _warn, create=create)


def _say(text: str) -> None:
    """A terminal that lacks a character gets its escape instead of an error."""
    encoding = sys.stdout.encoding or "utf-8"
    print(printable(text).encode(encoding, "backslashreplace").decode(encoding))


def _warn(message: str) -> None:
    typer.echo(f"warning: {printable(message)}", err=True)


def _broken(fault: Exception) -> NoReturn:
    _say(f"broken: {fault}")
    raise typer.Exit(1)


def _no_runs(archive: audit.Archive, matching: audit.Filter) -> str:
    which = "" if matching == audit.Filter() else " that match"
    return f"No runs{which} in {archive.store.location}."


def _link(head: str) -> audit.Link:
    if not (parts := re.fullmatch(r"(?:head: )?(\d{1,18}):([0-9a-f]{64})", head.strip())):
        raise typer.BadParameter("give it whole, as `verify` printed it", param_hint="--head")
    return audit.Link(int(parts[1]), parts[2])


def _write(pieces: Iterable[str], output: Path, archive: audit.Archive) -> None:
    """A file is private to the user, and takes the place of an older one only once it is whole."""
    encoded = (piece.encode() for piece in pieces)
    if output == _STANDARD_STREAM:
        for piece in encoded:
            sys.stdout.buffer.write(piece)
        sys.stdout.buffer.flush()
        return
    target = output.resolve()
    if target == Path(archive.store.location).resolve() or (
        target.exists() and not target.is_file()
    ):
        raise GuardrailError(f"{output} is the log itself or no plain file. Name another with -o")
    try:
        with NamedTemporaryFile(dir=target.parent, prefix=".guardrail-", delete=False) as draft:
            try:
                draft.writelines(encoded)
                draft.close()
                os.replace(draft.name, target)  # noqa: PTH105
            finally:
                Path(draft.name).unlink(missing_ok=True)
    except OSError as error:
        raise GuardrailError(f"cannot write {output}: {error.strerror}") from None
    _say(f"Wrote {output}")
