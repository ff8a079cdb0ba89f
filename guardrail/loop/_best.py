"""Chooses the attempt that `on_blocked="best"` returns, and says in it what still fails."""

from collections.abc import Iterable

from guardrail._report import Judgement
from guardrail._rules import RULES
from guardrail._settings import Settings
from guardrail.loop._steps import Round

_MOST_PROBLEMS = 3


def best_of(rounds: Iterable[Round], settings: Settings) -> Round | None:
    """The one that got past the most gates, then the one with the fewest errors, then the last."""

    def rank(each: Round) -> tuple[int, int]:
        gates, findings = each.judgement.gates, each.judgement.findings
        return sum(gate.status == "passed" for gate in gates), -sum(f.blocks for f in findings)

    fit = [each for each in rounds if each.is_plain_text and _may_be_shown(each, settings)]
    return max(reversed(fit), key=rank, default=None)


def marked(best: Round) -> str:
    note = f"Note from Guardrail: this code still fails: {problems(best.judgement)}."
    return f"{best.reply.text}\n\n{note}"


def problems(judgement: Judgement) -> str:
    found = [finding.message for finding in judgement.findings if finding.blocks]
    found = found or [gate.reason for gate in judgement.gates if gate.status == "failed"]
    more = len(found) - _MOST_PROBLEMS
    return "; ".join(found[:_MOST_PROBLEMS]) + (f"; and {more} more" if more > 0 else "")


def _may_be_shown(attempt: Round, settings: Settings) -> bool:
    judgement = attempt.judgement
    if any(each.blocks and not RULES[each.rule].from_gate for each in judgement.findings):
        return False
    is_held_back = settings.on_unverified == "block" and judgement.unchecked
    return judgement.verdict == "blocked" and not is_held_back
