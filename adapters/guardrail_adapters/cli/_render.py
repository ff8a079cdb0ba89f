"""Shows a report as text in rustc's style, or as SARIF."""

import hashlib
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from guardrail import Finding, Report, __version__
from guardrail.edge import RULES, Judgement, how_to_overrule, printable
from guardrail.languages import DEFAULT, SIGNS

_STYLES = {"error": "1;31", "warning": "1;33", "gutter": "1;34", "strong": "1", "good": "1;32"}
_VERDICT_STYLES = {"passed": "good", "blocked": "error", "unverified": "warning"}
_WIDEST_LINE = 160
_TAB = "    "
_SARIF_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"


def as_text(
    report: Judgement, *, languages: Sequence[str] = (DEFAULT,), color: bool = False
) -> str:
    parts = [finding_as_text(finding, color=color) + "\n" for finding in report.findings]
    parts += [
        printable(f"{gate.gate}: {gate.status}" + (f" ({gate.reason})" if gate.reason else ""))
        for gate in report.gates
    ]
    if isinstance(report, Report) and (tests := report.generated_tests):
        parts.append(
            f"generated tests: {tests.trusted} trusted, {sum(tests.set_aside.values())} set aside, "
            f"for {tests.usage.total_tokens:,} tokens (`guardrail audit cases` prints them)"
        )
    if versions := report.compiled_with:
        parts.append(printable(f"compiled with: {', '.join(versions)}"))
    parts += [printable(f"not checked: {cause}") for cause in report.unchecked]
    if uses := Counter(use.by for use in report.overruled):
        parts.append(f"overruled: {', '.join(f'{n} by {by}' for by, n in uses.items())}")
    if report.verdict == "blocked":
        way_out = how_to_overrule(report.findings)
        parts.append(printable(f"note: if a finding is wrong, set {way_out} in guardrail.toml"))
    if _lacks_advisories(report):
        parts.append("note: no advisories were loaded (set `advisories`)")
    verdict = _paint(report.verdict, _VERDICT_STYLES[report.verdict], color)
    return "\n".join((*parts, f"{verdict}: {_summary(report, languages)}"))


def finding_as_text(finding: Finding, *, color: bool = False) -> str:
    level = _level(finding)
    margin = " " * len(str(finding.line))
    bar = _paint(f"{margin} |", "gutter", color)
    lines = [
        _paint(f"{level}[{finding.rule}]", level, color)
        + _paint(f": {_one_line(finding.message)}", "strong", color),
        _paint(f"{margin}--> ", "gutter", color)
        + _one_line(f"{finding.file}:{finding.line}:{finding.column}"),
    ]
    if finding.source_line:
        source, carets = _excerpt(finding)
        number = _paint(f"{finding.line} |", "gutter", color)
        lines += [bar, f"{number} {source}", f"{bar} {_paint(carets, level, color)}"]
    notes = [("help", _advice(finding)), ("note", finding.detail.strip())]
    for label, text in notes:
        if text:
            body = printable(text).replace("\n", f"\n{margin}         ")
            lines.append(f"{_paint(f'{margin} =', 'gutter', color)} {label}: {body}")
    return "\n".join(lines)


def as_sarif(report: Judgement) -> dict[str, Any]:
    rules = [
        {
            "id": name,
            "shortDescription": {"text": rule.summary},
            "defaultConfiguration": {"level": "warning" if rule.default == "warn" else "error"},
        }
        for name, rule in RULES.items()
    ]
    notices = [{"level": "warning", "message": {"text": cause}} for cause in report.unchecked]
    run = {
        "tool": {"driver": {"name": "Guardrail", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notices}],
        "columnKind": "unicodeCodePoints",
        "results": [_result(finding) for finding in report.findings],
        "properties": {"verdict": report.verdict},
    }
    return {"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}


def _result(finding: Finding) -> dict[str, Any]:
    column = max(finding.column, 1)
    region = {
        "startLine": max(finding.line, 1),
        "startColumn": column,
        "endColumn": column + _length(finding),
    }
    file = Path(finding.file)
    uri = file.as_uri() if file.is_absolute() else quote(file.as_posix(), errors="replace")
    identity = f"{finding.rule} {finding.name} {finding.file}".encode(errors="replace")
    return {
        "ruleId": finding.rule,
        "level": _level(finding),
        "message": {"text": "; ".join(filter(None, (finding.message, _advice(finding))))},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}],
        "partialFingerprints": {"name/v1": hashlib.sha256(identity).hexdigest()[:32]},
    }


def _summary(report: Judgement, languages: Sequence[str]) -> str:
    if not report.has_code:
        return f"no {' or '.join(SIGNS[name].title for name in languages)} found"
    counts = Counter(map(_level, report.findings))
    amounts = [(counts["error"], "error"), (counts["warning"], "warning")]
    nouns = {SIGNS[name].noun for name in languages}
    names = f"{nouns.pop()} name" if len(nouns) == 1 else "package name"
    shown = [*(each for each in amounts if each[0]), (len(report.crates), names)]
    return ", ".join(f"{count} {noun}{'' if count == 1 else 's'}" for count, noun in shown)


def _lacks_advisories(report: Judgement) -> bool:
    evidence = report.inventory if isinstance(report, Report) else {}
    is_loaded = evidence.get("advisories", {}).get("loaded", True)
    return not is_loaded and any(crate.status == "registry" for crate in report.crates)


def _level(finding: Finding) -> str:
    return "error" if finding.blocks else "warning"


def _advice(finding: Finding) -> str:
    choices = [f"`{suggestion}`" for suggestion in finding.suggestions]
    if len(choices) > 1:
        choices[-2:] = [" or ".join(choices[-2:])]
    return f"try {', '.join(choices)}" if choices else ""


def _length(finding: Finding) -> int:
    """How much of the line to mark: the name, if it is what stands at the column."""
    is_there = finding.source_line.startswith(finding.name, max(finding.column - 1, 0))
    return max(len(finding.name), 1) if is_there else 1


def _excerpt(finding: Finding) -> tuple[str, str]:
    """The source line, cut to fit around the finding, and the carets that go under it."""
    line, start = finding.source_line, max(finding.column - 1, 0)
    first = max(start - _WIDEST_LINE // 2, 0) if len(line) > _WIDEST_LINE else 0
    last = first + _WIDEST_LINE
    before = ("..." if first else "") + _one_line(line[first:start])
    rest = _one_line(line[start:last]) + ("..." if last < len(line) else "")
    marked = _one_line(line[start : min(start + _length(finding), last)])
    return before + rest, " " * _width(before) + "^" * max(_width(marked), 1)


def _one_line(text: str) -> str:
    return printable(text).replace("\t", _TAB).replace("\n", " ")


def _width(text: str) -> int:
    """Columns in a terminal."""
    return sum(
        2 if unicodedata.east_asian_width(each) in "WF" else not unicodedata.combining(each)
        for each in text
    )


def _paint(text: str, style: str, color: bool) -> str:
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if color else text
