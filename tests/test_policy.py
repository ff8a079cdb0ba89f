import pytest

from guardrail._artifacts import Artifact, Inspection, Subject
from guardrail._policy import Gated, combine, judge
from guardrail._report import Crate, Finding, GateResult
from guardrail.edge import Settings


def finding(rule, name="x"):
    return Finding(rule=rule, name=name, file="a.rs", line=1, column=1, message=rule)


def judged(*, crate=None, rule=None, gate=None, settled=(), kind="source", **settings):
    inspection = Inspection(
        Subject((Artifact(kind, "text"),)),
        crates=(Crate(name="x", status=crate),) if crate else (),
        findings=(finding(rule),) if rule else (),
    )
    gated = Gated(
        (GateResult(gate="cargo", status=gate),) if gate else (),
        (finding("build-error"),) if gate == "failed" else (),
        frozenset(settled),
    )
    return judge(inspection, gated, Settings(**settings))


@pytest.mark.parametrize(
    ("case", "verdict"),
    [
        ({"gate": "passed"}, "passed"),
        ({"gate": "skipped"}, "passed"),
        ({"gate": "failed"}, "blocked"),
        ({"gate": "inconclusive"}, "unverified"),
        ({"gate": "unavailable"}, "unverified"),
        ({"gate": "failed", "rules": {"build-error": "warn"}}, "unverified"),
        ({"gate": "failed", "rules": {"build-error": "allow"}}, "unverified"),
        ({"crate": "unknown", "gate": "passed"}, "unverified"),
        ({"crate": "ambiguous", "rule": "ambiguous-name"}, "unverified"),
        ({"crate": "ambiguous", "rule": "ambiguous-name", "settled": ["x"]}, "passed"),
        ({"crate": "hallucinated", "rule": "invented-crate", "gate": "unavailable"}, "blocked"),
        ({"crate": "registry", "rule": "look-alike"}, "passed"),
        ({"crate": "registry", "rule": "look-alike", "rules": {"look-alike": "block"}}, "blocked"),
        ({"kind": "unreadable"}, "unverified"),
    ],
    ids=str,
)
def test_the_verdict_follows_findings_names_and_gates(case, verdict):
    assert judged(**case).verdict == verdict


def test_repair_sends_back_the_gate_rules_that_have_no_action_of_their_own():
    assert judged(gate="failed", repair=True).findings[0].action == "regenerate"
    own = judged(gate="failed", repair=True, rules={"build-error": "block"})
    assert own.findings[0].action == "block"


def test_of_several_subjects_the_worst_decides():
    both = combine(
        [judged(crate="registry", gate="passed"), judged(crate="unknown", gate="failed")]
    )
    assert both.verdict == "blocked"
    assert [crate.status for crate in both.crates] == ["unknown"]
    assert [result.status for result in both.gates] == ["failed"]
