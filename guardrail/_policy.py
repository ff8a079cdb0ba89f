"""Turns findings and gate results into a verdict."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from guardrail._artifacts import Inspection
from guardrail._report import Action, Crate, Finding, GateResult, Judgement, Verdict
from guardrail._rules import RULES
from guardrail._settings import Settings

_WORST_FIRST: tuple[Verdict, ...] = ("blocked", "unverified", "passed")
_STATUS_WORST_FIRST = ("failed", "unavailable", "inconclusive", "passed", "skipped")
_CRATE_WORST_FIRST = ("hallucinated", "unknown", "ambiguous", "registry", "project", "std")


@dataclass(frozen=True, slots=True)
class Gated:
    """What the gates made of one subject."""

    results: tuple[GateResult, ...] = ()
    findings: tuple[Finding, ...] = ()
    settled: frozenset[str] = frozenset()
    """The `ambiguous` names that a compiler resolved without any crate being added for them."""
    unchecked: tuple[str, ...] = ()


def skip_gates(reason: str, settings: Settings) -> Gated:
    return Gated(
        tuple(GateResult(gate=gate, status="skipped", reason=reason) for gate in settings.gates)
    )


def action_for(rule: str, settings: Settings) -> Action:
    if rule in settings.rules:
        return settings.rules[rule]
    return "regenerate" if settings.repair and RULES[rule].from_gate else RULES[rule].default


def weigh(findings: Iterable[Finding], settings: Settings) -> list[Finding]:
    """The findings that policy does not allow, each with its action."""
    actions = ((finding, action_for(finding.rule, settings)) for finding in findings)
    return [
        finding.model_copy(update={"action": action})
        for finding, action in actions
        if action != "allow"
    ]


def judge(inspection: Inspection, gated: Gated, settings: Settings) -> Judgement:
    open_findings = (
        finding
        for finding in inspection.findings
        if finding.rule != "ambiguous-name" or finding.name not in gated.settled
    )
    findings = weigh((*open_findings, *gated.findings), settings)
    unchecked = [
        *inspection.unchecked,
        *gated.unchecked,
        *(each.text for each in inspection.subject.artifacts if each.kind == "unreadable"),
        *(
            f"`{crate.name}` {crate.reason or f'is {crate.status}'}"
            for crate in inspection.crates
            if _is_undecided(crate, gated)
        ),
        *(
            f"the {result.gate} gate is {result.status}: {result.reason}"
            for result in gated.results
            if result.status in ("inconclusive", "unavailable")
        ),
    ]
    failed = [result for result in gated.results if result.status == "failed"]
    verdict: Verdict
    if any(finding.blocks for finding in findings) or (failed and not gated.findings):
        verdict = "blocked"
    else:
        # Policy may let a gate's failure through, but that does not make it a pass.
        unchecked += [f"the {result.gate} gate failed, which policy allows" for result in failed]
        verdict = "unverified" if unchecked else "passed"
    return Judgement(
        verdict=verdict,
        crates=list(inspection.crates),
        findings=findings,
        gates=list(gated.results),
        unchecked=list(dict.fromkeys(unchecked)),
        has_code=bool(inspection.subject.artifacts),
        answers=list(inspection.answers),
    )


def severity(judgement: Judgement) -> int:
    """Lower is worse."""
    return _WORST_FIRST.index(judgement.verdict)


def combine(judgements: Sequence[Judgement]) -> Judgement:
    """One judgement for several subjects: for each crate and gate, the worst result decides."""
    if len(judgements) == 1:
        return judgements[0]
    crates: dict[str, Crate] = {}
    gates: dict[str, GateResult] = {}
    for judgement in judgements:
        for crate in judgement.crates:
            rivals = (crates.get(crate.name, crate), crate)
            crates[crate.name] = min(rivals, key=lambda c: _CRATE_WORST_FIRST.index(c.status))
        for result in judgement.gates:
            results = (gates.get(result.gate, result), result)
            gates[result.gate] = min(results, key=lambda r: _STATUS_WORST_FIRST.index(r.status))
    return Judgement(
        verdict=min(judgements, key=severity).verdict if judgements else "passed",
        crates=list(crates.values()),
        findings=[finding for each in judgements for finding in each.findings],
        gates=list(gates.values()),
        unchecked=list(dict.fromkeys(cause for each in judgements for cause in each.unchecked)),
        has_code=any(each.has_code for each in judgements),
        answers=list(dict.fromkeys(answer for each in judgements for answer in each.answers)),
    )


def _is_undecided(crate: Crate, gated: Gated) -> bool:
    if crate.status == "ambiguous":
        return crate.name not in gated.settled
    return crate.status == "unknown"
