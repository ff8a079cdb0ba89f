"""`guardrail check`: judges files, folders or standard input, with no model."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from guardrail import GuardrailError
from guardrail.edge import (
    Engine,
    Reply,
    Request,
    Subject,
    decode,
    limits,
    load_settings,
    printable,
    subjects_at,
    write_baseline,
)
from guardrail.replies import language_of
from guardrail_adapters.cli._options import (
    EXIT_CODES,
    Format,
    GatesOption,
    InventoryOption,
    LanguagesOption,
    ProjectOption,
    print_report,
    say_progress,
)
from guardrail_adapters.hook import surrounding_conversation

app = typer.Typer()
_STDIN = Path("-")


@app.command("check")
def check(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[PATH... | -]",
            help="Source files, Markdown replies, manifests or folders. By default, this folder.",
        ),
    ] = None,
    project: ProjectOption = None,
    languages: LanguagesOption = None,
    inventory: InventoryOption = None,
    gates: GatesOption = None,
    features: Annotated[
        list[str] | None,
        typer.Option(metavar="LIST", help="Turn on these features of the project, as cargo would."),
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="TRIPLE", help="Check Rust for this platform.")
    ] = None,
    diff: Annotated[
        str | None,
        typer.Option(metavar="REF", help="Report only what has come in since this git revision."),
    ] = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="Leave out these files, as .gitignore would."),
    ] = None,
    baseline: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Accept the old findings in this file.")
    ] = None,
    new_baseline: Annotated[
        Path | None,
        typer.Option("--write-baseline", metavar="FILE", help="Keep today's findings as old ones."),
    ] = None,
    skip_other_files: Annotated[
        bool,
        typer.Option("--skip-other-files", help="Pass over named files of no language that is on."),
    ] = False,
    style: Annotated[Format, typer.Option("--format", help="How to print the report.")] = (
        Format.text
    ),
) -> None:
    """Check the package names in code, then run the gates on it."""
    settings = load_settings(
        project=project,
        languages=languages,
        inventory=inventory,
        gates=gates,
        features=features,
        target=target,
        exclude=exclude,
        baseline=baseline,
    )
    if paths and skip_other_files:
        paths = [p for p in paths if not p.is_file() or language_of(p.name, settings.languages)]
        if not paths:
            return
    if new_baseline:
        settings = settings.model_copy(update={"baseline": None, "gates": ()})
    engine = Engine(settings, say_progress)
    engine.prepare()
    if diff is None:
        subjects = _subjects(engine, paths or [])
    else:
        from guardrail_adapters.cli._diff import subjects_changed_since

        subjects = subjects_changed_since(diff, paths or [], settings.project, settings.languages)
    report = engine.check(subjects, Request("check", conversation=surrounding_conversation()))
    if new_baseline:
        count = write_baseline(new_baseline, report.findings)
        print(printable(f"{new_baseline} holds {count} findings. Set `baseline` to accept them."))
        return
    print_report(report, style, settings.languages)
    raise typer.Exit(EXIT_CODES[report.verdict])


def _subjects(engine: Engine, paths: list[Path]) -> list[Subject]:
    project = engine.settings.project
    paths = paths or [project or Path()]
    files = [path for path in paths if path != _STDIN]
    languages, excludes = engine.settings.languages, engine.overrules.excludes
    subjects = subjects_at(files, project, languages, excludes) if files else []
    if _STDIN in paths:
        subjects.append(engine.subject_of(Reply(_read_stdin()), origin="<stdin>"))
    return subjects


def _read_stdin() -> str:
    if sys.stdin is None:
        raise GuardrailError("standard input is closed, so there is nothing to read for `-`")
    data = sys.stdin.buffer.read(limits.FILE_BYTES + 1)
    limits.enforce("bytes on standard input", len(data), limits.FILE_BYTES)
    return decode(data, "standard input")
