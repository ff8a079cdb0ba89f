"""What a guarded call leaves in the log, and when."""

import asyncio
import dataclasses
import logging
import re

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from guardrail import Guard, __version__, report_of
from guardrail.audit import _telemetry
from guardrail.edge import Subject
from tests.audit.guards import QUESTION, converse, listing, using
from tests.support.needs import ROOT, program


def test_a_rejection_is_in_the_log_before_the_model_is_asked_again(log):
    seen = []

    def model(*, messages):
        if len(messages) == 1:
            return using("zorblax")
        seen.extend(event["kind"] for event in log.events())
        return using("rand")

    guard = Guard(audit=log.address, inventory=listing(log, "rand"), gates=[], tags={"env": "ci"})
    report = report_of(guard.wrap(model, tags={"team": "core"})(messages=QUESTION))
    assert seen == ["request", "attempt"]
    [run] = log.json("list")
    assert (run["run"], run["tags"]) == (report.run_id, {"env": "ci", "team": "core"})


def test_a_run_holds_its_policy_inventory_and_versions(log):
    converse(log, using("rand"), rules={"look-alike": "block"})
    request, attempt, _ = log.events()
    context = request["contents"][request["context"]]
    assert context["policy"]["rules"] == {"look-alike": "block"}
    assert context["inventory"]["closed"] is True
    assert context["versions"]["guardrail"] == __version__
    assert [(a["question"]["name"], a["existence"]) for a in attempt["answers"]] == [
        ("rand", "exists")
    ]
    # Without all of a subject, a replay would judge something else.
    assert set(attempt["subjects"][0]) == {field.name for field in dataclasses.fields(Subject)}


@pytest.mark.parametrize(
    ("replies", "verdict", "attempts"),
    [
        ([ValueError("no such model")], "failed", 0),
        ([KeyboardInterrupt()], "cancelled", 0),
        ([using("zorblax"), KeyboardInterrupt()], "cancelled", 1),
    ],
)
def test_a_call_that_fails_or_is_interrupted_is_recorded(log, replies, verdict, attempts):
    with pytest.raises(type(replies[-1])):
        converse(log, *replies)
    [run] = log.json("list", "--verdict", verdict)
    assert run["attempts"] == attempts
    assert type(replies[-1]).__name__ in log.run("show")


def test_a_cancelled_task_is_recorded(log):
    async def model(*, messages):
        asyncio.current_task().cancel()
        await asyncio.sleep(60)

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(Guard(audit=log.address).wrap(model)(messages=QUESTION))
    assert [run["verdict"] for run in log.json("list")] == ["cancelled"]


@pytest.mark.parametrize("answer", ["Sorry, no code.", ValueError("overloaded")])
def test_a_reprompt_that_brings_no_code_is_not_counted_as_a_repair(log, answer):
    converse(log, using("zorblax"), answer)
    assert log.json("stats")["repaired_by_reprompt"] == [{"count": 0, "of": 1, "rate": 0}]
    assert "passed" not in log.run("show")


def test_a_fix_by_policy_is_shown_but_is_no_regeneration(log):
    code = "```rust\nfn main() { thread::yield_now(); }\n```"
    converse(log, code, rules={"module-as-crate": "fix"})
    assert "fixed as policy allows" in log.run("show")
    assert log.json("stats")["regeneration"]["calls"] == 0


def test_a_gates_diagnostic_and_tools_are_kept_unless_only_hashes_are(log):
    program("cargo")
    code = '```rust\nfn main() { let _: u8 = "canary"; }\n```'
    converse(log, code, gates=["cargo"], audit_content="hashes")
    assert "canary" not in log.everything_stored()
    assert re.search(r"gate cargo failed: .*rustc \d", log.run("show"))
    converse(log, code, gates=["cargo"])
    assert "expected `u8`, found `&str`" in log.run("show")
    assert "blocked, as it was" in log.run("replay", "last")


def test_standard_logging_hears_of_each_run(log, caplog):
    with caplog.at_level(logging.INFO, "guardrail.audit"):
        run = log.record("fake", "chrono")
    [record] = caplog.records
    assert record.getMessage() == f"run {run}: passed"
    assert record.guardrail["guardrail.names"] == ["fake"]


def test_a_run_is_a_span_under_the_callers_with_a_child_for_each_attempt(log, monkeypatch):
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    tracer = provider.get_tracer("test")
    monkeypatch.setattr(_telemetry, "_tracer", lambda: tracer)
    with tracer.start_as_current_span("caller"):
        log.record("fake", "chrono", tags={"team": "core"})
    first, second, run, caller = exporter.get_finished_spans()
    assert (first.parent, second.parent, run.parent) == (run.context, run.context, caller.context)
    assert [span.attributes["guardrail.verdict"] for span in (first, second)] == [
        "blocked",
        "passed",
    ]
    assert run.attributes["gen_ai.usage.input_tokens"] == 200
    assert run.attributes["guardrail.tag.team"] == "core"
    assert "Date" not in str([span.to_json() for span in (first, second, run)])


def test_the_docs_name_every_field_of_every_event(log):
    log.record("fake", "chrono")
    with pytest.raises(ValueError, match="down"):
        converse(log, ValueError("down"))
    events = log.events()
    log.run("prune", "--older-than", "2999-01-01")
    fields = {field for event in (*events, *log.events()) for field in event}
    fields |= {*events[1]["completion"], *events[1]["subjects"][0]}
    assert fields <= set(re.findall(r"`(\w+)`", (ROOT / "docs" / "audit.md").read_text()))
