"""Turns the compiler's errors into the cargo gate's result."""

import re
from collections.abc import Mapping, Sequence, Set

from guardrail._artifacts import REPLY
from guardrail._report import Finding, Insertion
from guardrail.gates import MOST_FINDINGS, Outcome, failure
from guardrail.languages.rust.api._missing import fabricated
from guardrail.languages.rust.build.assembly import MARKED, MappedSource, Program, hidden_lines
from guardrail.languages.rust.build.diagnostics._attribution import (
    ErrorContext,
    is_unresolved,
    other_cause,
)
from guardrail.languages.rust.build.diagnostics._expected_errors import expectation_of
from guardrail.languages.rust.build.diagnostics._hints import without_hints
from guardrail.languages.rust.build.diagnostics._rustc import Diagnostic

EXCUSED = "excused"
# No missing definition causes these, so they stand even beside an error that is in doubt.
_OF_OWNERSHIP = frozenset({"E0384", "E0499", "E0502", "E0506", "E0515", "E0596", "E0597"})


def attribute(
    errors: Sequence[Diagnostic],
    contexts: Mapping[str, ErrorContext],
    own_names: frozenset[str],
) -> Outcome:
    """`contexts` has an entry for each file whose errors could be the reply's."""
    doubts: list[str] = []
    standing: list[Diagnostic] = []
    for error in errors:
        context = contexts.get(error.file)
        expected = (
            expectation_of(error, context.source) if context and not context.block.is_file else None
        )
        if expected == "sure":
            continue
        reason = other_cause(error, context) if context else f"the error lies in {error.file}"
        if expected and not reason and not fabricated(error, own_names):
            reason = "a comment may mark the code as failing"
        if reason:
            doubts.append(f"{reason} ({error.message.splitlines()[0]})")
        else:
            standing.append(error)
    if doubts:
        standing = [error for error in standing if _stands_alone(error, own_names)]
    if standing:
        shown = standing[:MOST_FINDINGS]
        return failure(_finding(error, contexts[error.file], own_names) for error in shown)
    if doubts:
        return Outcome("inconclusive", doubts[0])
    return excused(MARKED, errors[0].message)


def excused(reason: str, complaint: str) -> Outcome:
    """Code that may be meant to fail is not held against the reply, and is no pass either."""
    sentence = f"{reason} ({complaint.splitlines()[0]})"
    return Outcome("inconclusive", sentence, details={EXCUSED: True})


def acceptance(program: Program, facts: Set[str]) -> Outcome:
    """The result where there was no error. The user's own files may serve many platforms."""
    for block in program.blocks.values():
        if not block.is_file and (lines := hidden_lines(block, facts)):
            reason = f"the rest compiles, but the `cfg` on line {lines[0]} is off here"
            return Outcome("inconclusive", reason, details={"cfg_off": lines})
    return Outcome("passed")


def _stands_alone(error: Diagnostic, own_names: frozenset[str]) -> bool:
    is_invented = is_unresolved(error) and fabricated(error, own_names) is not None
    return is_invented or error.code in _OF_OWNERSHIP


def _finding(error: Diagnostic, context: ErrorContext, own_names: frozenset[str]) -> Finding:
    missing, message = fabricated(error, own_names), error.message.splitlines()[0]
    rule, name = ("fabricated-api", missing.name) if missing else ("build-error", error.code)
    finding = context.source.finding(rule, name or "error", message, error.line, error.column)
    detail = without_hints(with_reply_lines(error, context.source), error.risky_hints.splitlines())
    return finding.model_copy(update={"detail": detail, "fix": _fix(error, context)})


def _fix(error: Diagnostic, context: ErrorContext) -> list[Insertion]:
    origin = context.source.origin(error.insertion_line) if error.insertion else None
    if origin is None or origin.artifact.origin != REPLY:
        return []
    if origin.artifact.before is not None or origin.artifact.fragment:
        # An edit must go on matching the file that it is for.
        return []
    line, column = origin.artifact.position(origin.line, error.insertion_column)
    written = "".join(context.inspection.subject.reply.split("\n")[line - 1 : line])
    code = context.source.line(error.insertion_line)
    # Code that came out of a quoted string does not stand in the reply as it was compiled.
    if written[column - error.insertion_column :].rstrip() != code.rstrip():
        return []
    margin = re.split(r"[^\s>]", written[: column - 1])[0]
    ending = "\r\n" if written.endswith("\r") else "\n"
    return [
        Insertion(line=line, column=column, text=error.insertion.replace("\n", ending + margin))
    ]


def with_reply_lines(error: Diagnostic, source: MappedSource) -> str:
    """The rendered diagnostic, with the places that the reader knows instead of our file's."""
    lines = []
    is_ours = False
    for line in error.rendered.rstrip().split("\n"):
        if place := re.match(r"( *(?:-->|:::) )(.+):(\d+):(\d+)$", line):
            is_ours = place[2].replace("\\", "/") == error.file
            if is_ours and (origin := source.origin(int(place[3]))):
                row, column = origin.artifact.position(origin.line, int(place[4]))
                line = f"{place[1]}{origin.artifact.origin}:{row}:{column}"
        elif is_ours and (gutter := re.match(r" *(\d+)(?= [|+~-])", line)):
            origin = source.origin(int(gutter[1]))
            number = str(origin.artifact.position(origin.line, 1)[0]) if origin else ""
            line = number.rjust(gutter.end()) + line[gutter.end() :]
        lines.append(line)
    return "\n".join(lines)
