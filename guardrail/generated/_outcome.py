"""Holds what the code did against the trusted cases."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from guardrail.gates import Outcome, Ran
from guardrail.gates._runs import LOADING, as_json, excerpt
from guardrail.gates._trials import judged
from guardrail.generated._cases import Case, answer_in
from guardrail.generated._interface import PROGRAM, Interface
from guardrail.generated._mutation import is_small
from guardrail.generated._suite import MUTATED

_RULE = "generated-test-failed"
_SHOWN = 300
_NOTE = (
    "It fails {failed} of {run} generated tests, and this one ({kind}) has the smallest input. "
    "A model wrote them and the solutions that agree with them, so they may be wrong."
)


def outcome_of(interface: Interface, cases: Sequence[Case], runs: Sequence[Ran]) -> Outcome:
    """`cases` stand smallest first, so the first that fails is the one to show."""
    pairs = list(zip(cases, runs, strict=True))
    if not interface.functions and all(_has_more_words(*pair) for pair in pairs):
        return Outcome("inconclusive", "it prints other words around each expected answer")
    trials = [(case, _trial(case, ran)) for case, ran in pairs if not _may_refuse(case, ran)]
    outcome = judged((ran for _, ran in trials), interface.finding, rule=_RULE)
    failed = [(case, ran) for case, ran in trials if ran.has_failed]
    run = sum(ran.status != "unknown" for _, ran in trials)
    counts = {
        "tests_run": run,
        "tests_passed": run - len(failed),
        "tests_set_aside": len(cases) - run,
    }
    outcome = replace(outcome, details={**outcome.details, **counts})
    if outcome.status == "passed":
        return replace(outcome, reason=f"it agrees with {run} generated tests")
    if outcome.status != "failed":
        return outcome
    case, ran = failed[0]
    message = f"`{ran.name}` {ran.problem}, but a generated test expects {_shown(case.expected)}"
    note = _NOTE.format(failed=len(failed), run=run, kind=case.kind)
    finding = interface.finding(_RULE, case.given.function or "the program", message)
    finding = finding.model_copy(update={"detail": f"{ran.evidence}\n{note}".strip()})
    return replace(outcome, reason=message, findings=(finding,))


def _trial(case: Case, ran: Ran) -> Ran:
    """It has failed only if that is the code's own doing."""
    given = case.given
    arguments = ", ".join(map(_shown, given.arguments if given.function else [given.stdin]))
    is_unfair = ran.name == LOADING or ran.status == "missing" or ran.subclass == "external-source"
    ran = replace(ran, name=f"{given.function or PROGRAM}({arguments})")
    # The task may ask for no speed, and a generated input may be larger than it allows.
    if is_unfair or (ran.status == "limit" and not is_small(given)):
        return ran.set_aside(ran.problem)
    if ran.status != "ok" or case.is_met_by(ran):
        return ran
    did = f"{'returned' if given.function else 'printed'} {_shown(answer_in(ran, given))}"
    return Ran("error", did, subclass="deviation", name=ran.name)


def _may_refuse(case: Case, ran: Ran) -> bool:
    """`raise ValueError("n must be odd")`: the task may rule a mutant out."""
    is_refusal = ran.status == "error" and ran.subclass in ("data-compliance", "other")
    return case.kind == MUTATED and is_refusal


def _has_more_words(case: Case, ran: Ran) -> bool:
    """`Enter a number: The sum is 5`, where the test expects `5`."""
    words = iter(ran.output.split())
    has_answer = all(
        any(e.strip(".,") == wanted for e in words) for wanted in case.expected.split()
    )
    letters = (sum(map(str.isalpha, text)) for text in (ran.output, case.expected))
    return ran.status == "ok" and has_answer and next(letters) > next(letters)


def _shown(value: Any) -> str:
    return excerpt(as_json(value), _SHOWN)
