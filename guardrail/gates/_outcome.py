"""What a gate concludes about one program, and how several conclusions become one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from guardrail._report import GATE_WORST_FIRST, Finding, GateResult, GateStatus

MOST_FINDINGS = 20


@dataclass(frozen=True, slots=True)
class Outcome:
    status: GateStatus
    reason: str = ""
    findings: tuple[Finding, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
    was_interrupted: bool = False

    def as_result(self, gate: str, seconds: float, tools: Mapping[str, Any] = {}) -> GateResult:
        return GateResult(
            gate=gate,
            status=self.status,
            reason=self.reason,
            seconds=round(seconds, 3),
            details={**tools, **self.details},
        )


class Undecided(Exception):
    """The work stopped for a cause that says nothing about the code."""

    def __init__(
        self, reason: str, status: Literal["inconclusive", "unavailable"] = "inconclusive"
    ) -> None:
        super().__init__(reason)
        self.outcome = Outcome(status, reason, was_interrupted=isinstance(self, Interrupted))


class Interrupted(Undecided):
    """A limit, an outage or a cancellation ended work that might otherwise have succeeded."""


def failure(findings: Iterable[Finding], **details: Any) -> Outcome:
    found = _distinct(findings)
    more = f" (and {len(found) - 1} more)" if len(found) > 1 else ""
    return Outcome("failed", found[0].message + more, found, details)


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    """The worst status and its reason, with the findings and details of all."""
    ranked = sorted(outcomes, key=lambda outcome: GATE_WORST_FIRST.index(outcome.status))
    details: dict[str, Any] = {}
    for outcome in ranked:
        for key, value in outcome.details.items():
            known = details.setdefault(key, value)
            if isinstance(known, list) and known is not value:
                details[key] = [*known, *(item for item in value if item not in known)]
    findings = _distinct(finding for outcome in ranked for finding in outcome.findings)
    return Outcome(ranked[0].status, ranked[0].reason, findings, details)


def _distinct(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple({(f.file, f.line, f.column, f.message): f for f in findings}.values())
