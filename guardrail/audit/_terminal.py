"""Runs and their statistics as plain text. Whatever came from outside is made printable."""

from collections.abc import Iterable, Iterator, Sequence
from textwrap import indent

from guardrail._text import printable, unix_lines
from guardrail.audit._format import Event
from guardrail.audit._runs import RecordedRun, tokens_of
from guardrail.audit._story import Chapter, chapters_of, ending_of, last_message

_WIDEST_CELL = 48
_LINES_SHOWN = 60


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [[_cell(value) for value in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def runs_as_text(runs: Iterable[RecordedRun]) -> str:
    return table(
        ("RUN", "TIME (UTC)", "VIA", "MODEL", "VERDICT", "ATTEMPTS", "REJECTED"),
        (
            (
                run.id,
                run.request["time"][:19].replace("T", " "),
                run.request.get("via"),
                run.model or "-",
                run.outcome,
                len(run.attempts) or "no code",
                ", ".join(run.rejected_names),
            )
            for run in runs
        ),
    )


def run_as_text(run: RecordedRun, *, full: bool = False) -> str:
    blocks = [_heading(run)]
    if asked := last_message(run):
        blocks.append(_section("asked", asked, full))
    for chapter in chapters_of(run):
        blocks.append("\n".join(_chapter(chapter, full)))
    blocks.append(f"{run.outcome}. {one_line(ending_of(run))}")
    return printable("\n\n".join(blocks))


def one_line(value: object) -> str:
    """So that a name cannot pass for a line of our own."""
    return printable(" ".join(str(value).split()))


def _cell(value: object) -> str:
    text = one_line(value)
    return text if len(text) <= _WIDEST_CELL else text[: _WIDEST_CELL - 3] + "..."


def _heading(run: RecordedRun) -> str:
    request, context = run.request, run.context()
    facts = {
        "run": run.id,
        "time": request["time"],
        "via": request.get("via"),
        "model": run.model,
        "conversation": request.get("conversation"),
        "tags": _pairs(request.get("tags", {})),
        "tokens": run.tokens,
        "seconds": run.last.get("seconds"),
        "inventory": _pairs(context.get("inventory", {})),
        "versions": _pairs(context.get("versions", {})),
        "content": not run.keeps_text and "only hashes were kept",
    }
    return "\n".join(f"{name:<13}{one_line(value)}" for name, value in facts.items() if value)


def _chapter(chapter: Chapter, full: bool) -> Iterator[str]:
    attempt = chapter.attempt
    cost = f" ({tokens_of(attempt):,} tokens)" if tokens_of(attempt) else ""
    yield f"attempt {attempt['number']}: {attempt['verdict']}{cost}"
    if chapter.diff:
        yield indent(_section("changed", "\n".join(chapter.diff), full), "  ")
    if chapter.text and (full or not chapter.diff):
        yield indent(
            _section("reply" if attempt["completion"] else "code", chapter.text, full), "  "
        )
    if attempt["crates"]:
        yield "  crates: " + ", ".join(
            one_line(f"{c['name']} ({c['status']})") for c in attempt["crates"]
        )
    for finding in attempt["findings"]:
        yield from _finding(finding, full)
    for gate in attempt["gates"]:
        reason = gate["reason"] and f": {one_line(gate['reason'])}"
        yield f"  gate {gate['gate']} {gate['status']}{reason}"
    for cause in attempt["unchecked"]:
        yield f"  unchecked: {one_line(cause)}"
    if chapter.reprompt:
        yield indent(_section("sent back with", chapter.reprompt, full), "  ")


def _finding(finding: Event, full: bool) -> Iterator[str]:
    place = f"{finding['file']}:{finding['line']}:{finding['column']}"
    yield "  " + one_line(f"{finding['action']}[{finding['rule']}] {place}: {finding['message']}")
    if finding["suggestions"]:
        yield f"    help: {one_line(', '.join(finding['suggestions']))}"
    if finding["detail"]:
        yield indent(_section("detail", finding["detail"], full), "    ")


def _section(title: str, text: str, full: bool) -> str:
    lines = unix_lines(text).rstrip("\n").split("\n")
    more = 0 if full else max(0, len(lines) - _LINES_SHOWN)
    quoted = [f"  | {line}".rstrip() for line in lines[: len(lines) - more]]
    return "\n".join(
        [f"{title}:", *quoted, *([f"  ({more:,} more lines: --full)"] if more else [])]
    )


def _pairs(values: Event) -> str:
    return ", ".join(f"{key}={value}" for key, value in values.items() if value is not None)
