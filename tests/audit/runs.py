"""Writes runs to a log as a guard would, without a model or the name checks."""

from guardrail._answers import Answer, Question
from guardrail._artifacts import Artifact, Subject
from guardrail._reply import Reply, Request, Usage
from guardrail._report import Attempt, Crate, Finding, GateResult, Report

TASK = ({"role": "user", "content": "Parse a date in Rust."},)
REAL = "chrono"


def code_using(name):
    return f'use {name}::Date;\n\nfn main() {{\n    println!("{{:?}}", Date::now());\n}}\n'


def attempt(number=1, name=REAL, *, text=None, reprompt=None):
    real = name == REAL
    finding = Finding(
        rule="invented-crate",
        name=name,
        file="<reply>",
        line=2,
        column=5,
        message=f"`{name}` is not in the inventory",
        action="regenerate",
        source_line=f"use {name}::Date;",
    )
    return Attempt(
        number=number,
        verdict="passed" if real else "blocked",
        has_code=True,
        crates=[Crate(name=name, status="registry" if real else "hallucinated")],
        findings=[] if real else [finding],
        gates=[GateResult(gate="cargo", status="passed" if real else "skipped")],
        answers=[Answer(Question(name, True), "exists" if real else "absent", "list")],
        reply=Reply(text or f"Here it is.\n```rust\n{code_using(name)}```\n"),
        usage=Usage(100, 50),
        seconds=0.5,
        reprompt=reprompt,
    )


def subjects_of(attempt, prompt=""):
    return [Subject((Artifact("source", attempt.reply.text),), prompt=prompt)]


def report_on(attempts, **fields):
    last = attempts[-1]
    return Report(
        verdict=last.verdict,
        has_code=last.has_code,
        attempts=attempts,
        usage=sum((each.usage for each in attempts), Usage()),
        model_calls=len(attempts),
        **fields,
    )


def record(log, *names, text=None, **request):
    """A run with one attempt for each name. Every name but `chrono` is invented."""
    asked = Request(**{"via": "wrap", "model": "small", "messages": TASK, **request})
    run = log.begin(asked, inventory={"snapshot": "abc"})
    *rejected, final = names or [REAL]
    attempts = []
    for number, name in enumerate(rejected, 1):
        attempts.append(attempt(number, name, text=text, reprompt=f"Do not use `{name}`."))
        run.sent_back(attempts[-1], subjects_of(attempts[-1], asked.prompt))
    attempts.append(attempt(len(attempts) + 1, final, text=text))
    run.decided(
        report_on(attempts), subjects_of(attempts[-1], asked.prompt), released=final == REAL
    )
    return run.id


def record_prose(log, text="Paris.", **request):
    run = log.begin(Request(**{"via": "wrap", "messages": TASK, **request}), inventory={})
    only = Attempt(number=1, verdict="passed", reply=Reply(text), usage=Usage(10, 2))
    run.decided(report_on([only]), [Subject(())], released=True)
    return run.id
