"""The correction that a rejected reply is sent back with."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from guardrail._report import Finding, Judgement
from guardrail._rules import RULES, spellings_of
from guardrail.languages import SIGNS

WHOLE = "Write the whole answer again, with all of its code."
CALLS = "Make the calls again."
EDITS = """Send only your changes to the answer, each as a block like this:

<<<<<<< SEARCH
lines of your answer, copied exactly, that stand in it only once
=======
what takes their place
>>>>>>> REPLACE

Mend the code: do not delete it, comment it out or leave a stub."""

# The package is real in these cases, so its name stays allowed.
_REAL_NAME_RULES = spellings_of("bad-version", "bad-feature", "undeclared-crate")
# An item that is not there spoils every type that is inferred from it.
_API_RULES = ("outdated-api", "missing-feature", "fabricated-api")
_MOST_DIAGNOSTICS = 8
_LONGEST_DIAGNOSTIC = 1_500
_LONGEST_HELP = 4_000


def reprompt_for(judgements: Sequence[Judgement], request: str) -> str:
    """Every name forbidden so far, the gates' errors for the last reply, and then the request."""
    names = {
        (f.language, f.name, f.message if f.rule in _REAL_NAME_RULES else ""): f
        for judgement in judgements
        for f in judgement.findings
        if f.blocks and not RULES[f.rule].from_gate
    }.values()
    forbidden = [finding for finding in names if finding.rule not in _REAL_NAME_RULES]
    errors = [f for f in judgements[-1].findings if f.blocks and RULES[f.rule].from_gate]
    errors.sort(key=lambda finding: finding.rule not in _API_RULES)
    nouns = {SIGNS[finding.language].noun for finding in forbidden}
    noun = nouns.pop() if len(nouns) == 1 else "package"
    is_about_an_api = any(finding.rule in _API_RULES for finding in errors)
    versions = judgements[-1].compiled_with if is_about_an_api else []
    sections = {
        f"These names are forbidden as {noun}s. Do not import, list or install them:": map(
            _name_line, forbidden
        ),
        "Correct these dependencies:": (
            _name_line(finding) for finding in names if finding.rule in _REAL_NAME_RULES
        ),
        "Correct these errors:": _diagnostics(errors),
        "The code was checked with:": (f"- {each}" for each in versions),
    }
    listed = {title: "\n".join(lines) for title, lines in sections.items()}
    if request == CALLS:
        opening = "Your tool calls were rejected, and none of them was run."
    else:
        opening = "Your answer was rejected."
    caution = f" Use only the standard library and {noun}s that you know to exist."
    return "\n\n".join(
        [
            opening,
            *(f"{title}\n{lines}" for title, lines in listed.items() if lines),
            f"{request}{caution if forbidden else ''} Do not mention this correction.",
        ]
    )


def _name_line(finding: Finding) -> str:
    reason = finding.message.rstrip(".")
    if finding.name not in reason:
        reason = f"`{finding.name}`: {reason}"
    return f"- {reason}.{_alternatives(finding)}"


def _diagnostics(errors: Iterable[Finding]) -> Iterator[str]:
    """Each error once, with the lines on which it comes again."""
    alike: dict[tuple[str, str], list[Finding]] = {}
    for error in errors:
        alike.setdefault((error.file, error.message), []).append(error)
    shown: set[str] = set()
    for first, *others in list(alike.values())[:_MOST_DIAGNOSTICS]:
        yield f"- {first.message.rstrip('.')}.{_alternatives(first)}"
        lines = first.detail.rstrip().splitlines()
        # Our advice comes first. A later `help:` is the tool's, and goes with its snippet.
        ours = list(takewhile(lambda line: line.startswith("help:"), lines))
        advice = [line for line in ours if line not in shown]
        shown.update(advice)
        quoted = "\n".join(lines[len(ours) :])
        # The tool's own text opens with the message, which has just been said.
        heading, _, rest = quoted.partition("\n")
        quoted = rest if heading.endswith(first.message) else quoted
        yield from filter(None, ("\n".join(advice)[:_LONGEST_HELP], quoted[:_LONGEST_DIAGNOSTIC]))
        if places := dict.fromkeys(each.source_line.strip() for each in others if each.source_line):
            yield f"Likewise in: {', '.join(f'`{each}`' for each in places)}"[:_LONGEST_DIAGNOSTIC]


def _alternatives(finding: Finding) -> str:
    if not finding.suggestions:
        return ""
    return f" Real alternatives: {', '.join(f'`{each}`' for each in finding.suggestions)}."
