"""What became of the code: in `list`, `show` and `stats`, for a team that is rolling out."""

import pytest

from guardrail._artifacts import Artifact, Subject
from guardrail._reply import Request
from guardrail._report import Finding, GateResult, Overruled, Report
from tests.audit.guards import converse, using
from tests.audit.logs import Log

pytestmark = pytest.mark.filterwarnings("ignore::guardrail.UnverifiedWarning")


def record(log, verdict, gates, *causes, model="m", released=None, **fields):
    """`gates` gives each language of the code the statuses of its gates, or None if it has none."""
    results = [
        GateResult(gate="g", status=status, language=name)
        for name, statuses in gates.items()
        for status in (statuses or "").split()
    ]
    place = {"file": "f", "line": 1, "column": 1, "message": "wrong"}
    findings = [Finding(rule=r, name=n, language=name, **place) for name, r, n in causes]
    report = Report(verdict=verdict, has_code=True, gates=results, findings=findings, **fields)
    subject = Subject(tuple(Artifact("source", "code", language=name) for name in gates))
    run = log.writer.begin(Request("check", model), inventory={})
    run.decided(report, [subject], released=verdict != "blocked" if released is None else released)
    return run.id


def test_each_outcome_is_told_apart_counted_and_found(either):
    monitored = Log(either.address, monitor=True)
    runs = {
        "working": [
            record(either, "passed", {"rust": "passed"}),
            record(monitored, "passed", {"rust": "passed", "python": "passed"}),
        ],
        "not-built": [
            record(either, "passed", {"rust": None}),
            record(either, "passed", {"rust": "skipped"}),
            record(either, "passed", {"rust": "passed failed"}),
            record(either, "passed", {"rust": "passed", "python": None}),
        ],
        "unverified": [record(either, "unverified", {"rust": "passed"})],
        "would-block": [record(monitored, "blocked", {"rust": "failed"}, released=True)],
        "released": [record(either, "blocked", {"rust": "failed"}, released=True)],
        "blocked": [record(either, "blocked", {"rust": "passed"})],
    }
    either.record_prose()
    assert {name: either.ids("--outcome", name)[::-1] for name in runs} == runs
    assert len(either.ids("--verdict", "blocked")) == 3
    assert len(either.ids("--language", "python")) == 2
    assert len(either.json("list", "--outcome", "working", "--limit", 1)) == 1
    verdicts = [line.split()[5] for line in either.run("list").splitlines()[2:5]]
    assert verdicts == ["blocked", "released", "would-block"]

    stats = either.json("stats")
    assert stats["outcomes"] == {name: len(ids) for name, ids in runs.items()}
    assert stats["working"] == {"count": 2, "of": 10, "rate": 0.2}
    working = {name: each["working"]["count"] for name, each in stats["languages"].items()}
    assert working == {"rust": 3, "python": 1}
    assert "1 would have been blocked, 1 blocked but released, 1 blocked\n" in either.run("stats")


@pytest.mark.parametrize(
    ("settings", "opening"),
    [
        ({"monitor": True}, "would have been blocked. The code was released in monitor mode"),
        ({"on_blocked": "return"}, "blocked but released. The code was released all the same"),
        ({}, "blocked. The code was held back"),
    ],
)
def test_show_opens_with_the_reason(log, settings, opening):
    converse(log, using("zorblax"), max_regenerations=0, **settings)
    first, second, *_ = log.run("show").splitlines()
    assert first.startswith(opening)
    assert "`zorblax`" in second
    assert second.endswith("[invented-crate]")


def test_show_tells_what_was_overruled_and_why(log):
    converse(log, using("zorblax"), ignore=[{"name": "zorblax", "reason": "generated"}])
    shown = log.run("show")
    assert "overruled: invented-crate `zorblax` at <reply>:3, by ignore: generated" in shown
    record(log, "passed", {"rust": None}, overruled=[Overruled(by="exclude", file="vendor/")])
    assert "overruled: vendor/, by exclude: no reason was given" in log.run("show")
    assert "vendor/, by exclude" in log.run("report", "-o", "-")


def test_build_failures_are_counted_by_model_cause_and_language(log):
    mismatch, made_up = ("rust", "build-error", "E0308"), ("python", "fabricated-api", "os.nope")
    record(log, "blocked", {"rust": "failed"}, mismatch, mismatch, model="a")
    record(log, "blocked", {"rust": "failed", "python": "failed"}, mismatch, made_up, model="b")
    record(log, "blocked", {"rust": "passed", "python": "failed"}, model="b")
    record(log, "passed", {"rust": "passed"}, model="b")
    record(log, "passed", {"rust": "skipped"}, model="b")
    stats = log.json("stats")
    assert {name: each["build_failures"] for name, each in stats["models"].items()} == {
        "a": {"build-error E0308": 1},
        "b": {"build-error E0308": 1, "python:fabricated-api": 1, "python:g failed": 1},
    }
    parts = {"all": stats, **stats["languages"]}
    rates = {name: each["build_failed"]["rate"] for name, each in parts.items()}
    assert rates == {"all": 0.75, "rust": 0.5, "python": 1}


def test_many_models_are_summed_up_in_text_and_all_there_in_json(log):
    for number in range(30):
        record(log, "passed", {"rust": "passed"}, model=f"model-{number}")
    assert "11 other models  11 of 11 (100%)" in log.run("stats")
    assert len(log.json("stats")["models"]) == 30
