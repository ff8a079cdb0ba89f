"""Turns findings and gate results into a verdict."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from guardrail._artifacts import Inspection
from guardrail._report import (
    CRATE_WORST_FIRST,
    GATE_WORST_FIRST,
    Action,
    Crate,
    Finding,
    GateResult,
    Judgement,
    Overruled,
    Unchecked,
    Verdict,
)
from guardrail._rules import RULES
from guardrail._settings import Settings
from guardrail.languages import DEFAULT

_WORST_FIRST: tuple[Verdict, ...] = ("blocked", "unverified", "passed")
_Entry = TypeVar("_Entry", Crate, Finding, GateResult, Unchecked)
_Rated = TypeVar("_Rated", Crate, GateResult)


@dataclass(frozen=True, slots=True)
class Gated:
    """What the gates made of one subject."""

    results: tuple[GateResult, ...] = ()
    findings: tuple[Finding, ...] = ()
    settled: frozenset[str] = frozenset()
    """The names in source that a compiler resolved without any package being added for them."""
    unchecked: tuple[str, ...] = ()
    overruled: tuple[Overruled, ...] = ()


def skip_gates(reason: str, settings: Settings, language: str = DEFAULT) -> Gated:
    gates = settings.gates_of(language)
    return Gated(tuple(GateResult(gate=gate, status="skipped", reason=reason) for gate in gates))


def action_for(finding: Finding, settings: Settings) -> Action:
    rule = RULES[finding.rule]
    default = "regenerate" if settings.repair and rule.from_gate else rule.default
    unnamed = "warn" if finding.is_mild else settings.rules.get(rule.kind_of, default)
    return settings.rules.get(rule.id, unnamed)


def weigh(findings: Iterable[Finding], settings: Settings) -> list[Finding]:
    """The findings that policy does not allow, each with its action."""
    actions = ((finding, action_for(finding, settings)) for finding in findings)
    return [
        finding.model_copy(update={"action": action})
        for finding, action in actions
        if action != "allow"
    ]


def open_to_appeal(inspection: Inspection, settings: Settings) -> set[str]:
    """The names that would be rejected or fetched, if a build with neither could clear them all.

    That takes a project with its manifests as they were, and no fault but in source.
    """
    subject = inspection.subject
    listings = (each for each in subject.artifacts if each.kind in ("manifest", "command"))
    if not subject.project or not all(each.on_disk and each.before is None for each in listings):
        return set()
    rejected = [finding for finding in weigh(inspection.findings, settings) if finding.blocks]
    if not all(finding.source_only for finding in rejected):
        return set()
    return {each.name for each in rejected} | {each.name for each in inspection.dependencies}


def judge(inspection: Inspection, gated: Gated, settings: Settings) -> Judgement:
    """The verdict on one language's part of a subject."""
    language = inspection.subject.language
    inspection = _after_the_compiler(inspection, gated.settled)
    findings = weigh((*inspection.findings, *gated.findings), settings)
    has_failed = any(result.status == "failed" for result in gated.results)
    is_blocked = any(finding.blocks for finding in findings) or (
        has_failed and not gated.overruled and all(each.is_mild for each in gated.findings)
    )
    causes = list(dict.fromkeys(_unchecked(inspection, gated, is_blocked)))
    return Judgement(
        verdict="blocked" if is_blocked else "unverified" if causes else "passed",
        crates=_marked(inspection.crates, language),
        findings=_marked((_respelt(each, language) for each in findings), language),
        gates=_marked(gated.results, language),
        unchecked=_sentences(causes),
        unchecked_causes=_marked(causes, language),
        overruled=[*inspection.overruled, *gated.overruled],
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
    crates = (crate for each in judgements for crate in each.crates)
    gates = (result for each in judgements for result in each.gates)
    causes = list(dict.fromkeys(cause for each in judgements for cause in each.unchecked_causes))
    return Judgement(
        verdict=min(judgements, key=severity).verdict if judgements else "passed",
        crates=_worst_of_each(crates, "name", CRATE_WORST_FIRST),
        findings=[finding for each in judgements for finding in each.findings],
        gates=_worst_of_each(gates, "gate", GATE_WORST_FIRST),
        unchecked=_sentences(causes),
        unchecked_causes=causes,
        overruled=[use for each in judgements for use in each.overruled],
        has_code=any(each.has_code for each in judgements),
        other_languages=sorted({name for each in judgements for name in each.other_languages}),
        answers=list(dict.fromkeys(answer for each in judgements for answer in each.answers)),
    )


def _after_the_compiler(inspection: Inspection, settled: frozenset[str]) -> Inspection:
    """A name that it resolved was no mistake, and no package that anyone need ask about."""
    if not settled:
        return inspection
    cleared = {
        each.name
        for each in inspection.findings
        if each.name in settled and (each.source_only or each.rule == "ambiguous-name")
    }
    resolved = {"status": "ambiguous", "package": None, "reason": "was resolved by the compiler"}
    crates = (
        each.model_copy(update=resolved)
        if each.name in settled
        and (each.status == "unknown" or (each.name in cleared and each.status != "ambiguous"))
        else each
        for each in inspection.crates
    )
    findings = (each for each in inspection.findings if each.name not in cleared)
    return replace(inspection, crates=tuple(crates), findings=tuple(findings))


def _worst_of_each(entries: Iterable[_Rated], field: str, order: Sequence[str]) -> list[_Rated]:
    worst: dict[tuple[str, str], _Rated] = {}
    for entry in entries:
        key = entry.language, getattr(entry, field)
        worst[key] = min(worst.get(key, entry), entry, key=lambda each: order.index(each.status))
    return list(worst.values())


def _unchecked(inspection: Inspection, gated: Gated, is_blocked: bool) -> Iterator[Unchecked]:
    unreadable = (each.text for each in inspection.subject.artifacts if each.kind == "unreadable")
    yield from (Unchecked(kind="unreadable", reason=reason) for reason in inspection.unchecked)
    yield from (Unchecked(kind="error", reason=reason) for reason in gated.unchecked)
    yield from (Unchecked(kind="unreadable", reason=reason) for reason in unreadable)
    accepted = {use.name for use in inspection.overruled} - {f.name for f in inspection.findings}
    for crate in inspection.crates:
        if _is_undecided(crate, gated) and crate.name not in accepted:
            yield Unchecked(kind="name", name=crate.name, status=crate.status, reason=crate.reason)
    for gate in gated.results:
        if gate.status in ("inconclusive", "unavailable"):
            yield Unchecked(kind="gate", name=gate.gate, status=gate.status, reason=gate.reason)
    for gate in gated.results:
        # Policy may let a gate's failure through, but that does not make it a pass.
        if gate.status == "failed" and not is_blocked:
            yield Unchecked(kind="gate", name=gate.gate, status=gate.status)


def _sentences(causes: Iterable[Unchecked]) -> list[str]:
    return list(dict.fromkeys(cause.sentence for cause in causes))


def _respelt(finding: Finding, language: str) -> Finding:
    rule = RULES[finding.rule].id_in(language)
    return finding if rule == finding.rule else finding.model_copy(update={"rule": rule})


def _marked(entries: Iterable[_Entry], language: str) -> list[_Entry]:
    """So that no language has to repeat its own name in all that it reports."""
    if language == DEFAULT:
        return list(entries)
    return [entry.model_copy(update={"language": language}) for entry in entries]


def _is_undecided(crate: Crate, gated: Gated) -> bool:
    if crate.status == "ambiguous":
        return crate.name not in gated.settled
    return crate.status == "unknown"
