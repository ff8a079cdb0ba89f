"""The two ways to correct a rejected reply: a re-prompt, or a fix that needs no model call."""

from collections import defaultdict
from collections.abc import Sequence

from guardrail._artifacts import REPLY
from guardrail._reply import Reply
from guardrail._report import Finding, Insertion, Judgement
from guardrail._rules import RULES, spellings_of
from guardrail.languages import SIGNS

# The crate is real in these cases, so its name stays allowed.
_REAL_NAME_RULES = spellings_of("bad-version", "bad-feature", "undeclared-crate")
_MOST_DIAGNOSTICS = 8
_LONGEST_DIAGNOSTIC = 1_500


def reprompt_for(judgements: Sequence[Judgement], reply: Reply) -> str:
    """Lists every name forbidden so far, and the gates' errors for the last reply alone."""
    names = {
        (
            finding.language,
            finding.name,
            finding.message if finding.rule in _REAL_NAME_RULES else "",
        ): finding
        for judgement in judgements
        for finding in judgement.findings
        if finding.blocks and not RULES[finding.rule].from_gate
    }.values()
    errors = [f for f in judgements[-1].findings if f.blocks and RULES[f.rule].from_gate]
    nouns = {SIGNS[finding.language].noun for finding in (*names, *errors)}
    noun = nouns.pop() if len(nouns) == 1 else "package"
    sections = {
        f"These names are forbidden as {noun}s. Do not use them in code, manifests or commands:": [
            _name_line(finding) for finding in names if finding.rule not in _REAL_NAME_RULES
        ],
        "Correct these dependencies:": [
            _name_line(finding) for finding in names if finding.rule in _REAL_NAME_RULES
        ],
        "Correct these errors:": [_diagnostic(finding) for finding in errors[:_MOST_DIAGNOSTICS]],
    }
    opening, again = (
        ("Your tool calls were rejected, and none of them was run.", "Make the calls again")
        if reply.tool_calls
        else ("Your answer was rejected.", "Write the whole answer again, with all of its code")
    )
    return "\n\n".join(
        [
            opening,
            *("\n".join([title, *lines]) for title, lines in sections.items() if lines),
            f"{again}. Use only the standard library and {noun}s that you know to exist. "
            "Do not mention this correction.",
        ]
    )


def _name_line(finding: Finding) -> str:
    reason = finding.message.rstrip(".")
    if finding.name not in reason:
        reason = f"`{finding.name}`: {reason}"
    return f"- {reason}.{_alternatives(finding)}"


def _diagnostic(finding: Finding) -> str:
    detail = f"\n{finding.detail[:_LONGEST_DIAGNOSTIC].rstrip()}" if finding.detail else ""
    return f"- {finding.message.rstrip('.')}.{_alternatives(finding)}{detail}"


def _alternatives(finding: Finding) -> str:
    if not finding.suggestions:
        return ""
    return f" Real alternatives: {', '.join(f'`{each}`' for each in finding.suggestions)}."


def fixed_text(text: str, findings: Sequence[Finding]) -> str | None:
    """The mended reply, or None unless every blocking finding can be fixed in it."""
    blocking = [finding for finding in findings if finding.blocks]
    if not blocking or not all(f.action == "fix" and f.fix and f.file == REPLY for f in blocking):
        return None
    by_line: defaultdict[int, set[Insertion]] = defaultdict(set)
    for finding in blocking:
        for insertion in finding.fix:
            by_line[insertion.line].add(insertion)
    lines = text.split("\n")
    return "\n".join(_inserted(line, by_line[number]) for number, line in enumerate(lines, 1))


def _inserted(line: str, insertions: set[Insertion]) -> str:
    parts, done = [], 0
    for insertion in sorted(insertions, key=lambda each: each.column):
        parts += [line[done : insertion.column - 1], insertion.text]
        done = insertion.column - 1
    return "".join(parts) + line[done:]
