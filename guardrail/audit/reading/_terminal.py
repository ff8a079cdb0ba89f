"""Runs and their statistics as plain text. Whatever came from outside is made printable."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from textwrap import indent

from guardrail.audit._format import Event
from guardrail.audit.reading import _run_view
from guardrail.audit.reading._archive import OUTCOMES, RecordedRun, tokens_of, verdict_of
from guardrail.audit.reading._run_view import counted, duration, one_line, percent
from guardrail.audit.reading._stats import Figures, Share, Stats
from guardrail.files import printable

_WIDEST_CELL = 48
_LINES_SHOWN = 60
_MOST_ROWS = 20
_MOST_CAUSES = 3


def runs_as_text(runs: Iterable[RecordedRun]) -> str:
    return _table(
        ("RUN", "TIME (UTC)", "VIA", "MODEL", "VERDICT", "ATTEMPTS", "REJECTED"),
        (
            (
                run.id,
                run.request["time"][:19].replace("T", " "),
                run.request["via"],
                run.model or "-",
                run.outcome if run.verdict == "blocked" else run.verdict,
                len(run.attempts) or ("no code" if run.verdict == "passed" else 0),
                ", ".join(run.rejected_names),
            )
            for run in runs
        ),
    )


def run_as_text(run: RecordedRun, *, full: bool = False) -> str:
    word = _run_view.outcome_in_words(run) if run.verdict == "blocked" else run.verdict
    ending = f"{word}. {one_line(_run_view.ending_of(run))}"
    reasons = (f"  {one_line(reason)}" for reason in _run_view.reasons_of(run))
    blocks = ["\n".join([ending, *reasons]), _facts(_run_view.facts_of(run))]
    if asked := _run_view.last_message(run):
        blocks.append(_section("asked", asked, full))
    for view in _run_view.attempts_of(run):
        attempt = view.attempt
        cost = f" ({counted(tokens_of(attempt), 'token')})" if tokens_of(attempt) else ""
        heading = f"attempt {attempt['number']}: {verdict_of(attempt)}{cost}"
        blocks.append("\n".join([heading, *(indent(p, "  ") for p in _attempt(view, full))]))
    return printable("\n\n".join(blocks))


def stats_as_text(stats: Stats) -> str:
    overall, tokens = stats.overall, stats.overall.regenerated_tokens
    summary = {
        "runs": f"{stats.runs:,}, from {stats.first[:10]} to {stats.last[:10]}",
        "working": f"{_share(overall.working)} runs with code, as accepted by a gate",
        "outcomes": _counts(
            {OUTCOMES[name].words: n for name, n in stats.counted_outcomes().items()}
        ),
        "verdicts": _counts(dict(stats.verdicts.most_common())),
        "build failed": f"{_share(overall.build_failed)} runs that were built, at any attempt",
        "hallucinated": f"{_share(overall.hallucinated)} runs with code, at the first attempt",
        "repaired": f"{_share(overall.repaired)} runs that were sent back",
        **{f"re-prompt {n}": f"{_share(stats.repairs[n])} repaired" for n in sorted(stats.repairs)},
        "regeneration": f"{counted(overall.regenerations, 'call')}, "
        f"{duration(overall.regenerated_seconds)}, {_share(tokens)} tokens",
        **{f"{gate} gate": _counts(statuses) for gate, statuses in stats.gates.items()},
    }
    columns = ("WORKING", "BUILD FAILED", "HALLUCINATED", "REPAIRED", "RE-PROMPTS")
    failing = stats.leading_models(_MOST_ROWS, lambda each: each.build_failed.hits)
    causes = ((name, *c) for name, each in failing for c in each.causes.most_common(_MOST_CAUSES))
    tables = [
        _table(("MODEL", *columns), map(_row, stats.leading_models(_MOST_ROWS))),
        _table(("LANGUAGE", *columns), map(_row, stats.busiest_languages())),
        _table(("BUILD FAILURE", "RUNS"), overall.causes.most_common(_MOST_ROWS)),
        _table(("MODEL", "BUILD FAILURE", "RUNS"), causes),
        _table(("KIND OF FAILURE", "RUNS"), overall.failure_kinds.most_common()),
        _table(("CODEHALU CLASS", "RUNS"), overall.codehalu.most_common()),
        _table(("INVENTED NAME", "RUNS"), stats.most_invented()),
        _table(("RULE", "RUNS"), stats.rules.most_common()),
    ]
    return "\n\n".join([_facts(summary), *filter(None, tables)])


def _row(named: tuple[str, Figures]) -> tuple[object, ...]:
    name, each = named
    shares = (each.working, each.build_failed, each.hallucinated, each.repaired)
    return name, *map(_share, shares), each.regenerations


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Empty if there are no rows."""
    cells = [[_cell(value) for value in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
    return "\n".join(lines) if len(cells) > 1 else ""


def _cell(value: object) -> str:
    text = one_line(value)
    return text if len(text) <= _WIDEST_CELL else text[: _WIDEST_CELL - 3] + "..."


def _facts(facts: Mapping[str, str]) -> str:
    return "\n".join(f"{one_line(name):<13} {one_line(value)}" for name, value in facts.items())


def _share(share: Share) -> str:
    return f"{share.hits:,} of {share.total:,}" + f" ({percent(share.rate)})" * bool(share.total)


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{number:,} {name}" for name, number in counts.items()) or "none"


def _attempt(view: _run_view.AttemptView, full: bool) -> Iterator[str]:
    attempt = view.attempt
    if view.diff:
        yield _section("changed", view.diff, full)
    if view.text and (full or not view.diff):
        yield _section(view.title, view.text, full)
    for name, evidence in _run_view.evidence_of(attempt):
        yield one_line(f"crate {name}: {evidence}")
    for finding in attempt["findings"]:
        yield from _finding(finding, full)
    for use in _run_view.overruled_in(attempt):
        yield f"overruled: {one_line(use)}"
    for gate in attempt["gates"]:
        note = _run_view.gate_note(gate)
        yield one_line(f"gate {gate['gate']} {gate['status']}{note and ': '}{note}")
    for cause in attempt["unchecked"]:
        yield f"unchecked: {one_line(cause)}"
    if view.reprompt:
        yield _section("sent back with", view.reprompt, full)
    elif attempt["completion"] and attempt["completion"]["fixed"]:
        yield "fixed as policy allows, with no model call"


def _finding(finding: Event, full: bool) -> Iterator[str]:
    place = f"{finding['file']}:{finding['line']}:{finding['column']}"
    yield one_line(f"{finding['action']}[{finding['rule']}] {place}: {finding['message']}")
    if finding["suggestions"]:
        yield f"  help: {one_line(', '.join(finding['suggestions']))}"
    if finding["detail"]:
        yield indent(_section("detail", finding["detail"], full), "  ")


def _section(title: str, text: str, full: bool) -> str:
    lines, more = _run_view.excerpt(text, len(text) if full else _LINES_SHOWN)
    # Made printable first, or `indent` would take a form feed for the start of a line.
    quoted = [f"  | {printable(line)}".rstrip() for line in lines]
    rest = [f"  ({counted(more, 'more character')}: --full)"] if more else []
    return "\n".join([f"{title}:", *quoted, *rest])
