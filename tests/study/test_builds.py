"""Build and test outcomes, from real cargo."""

import subprocess
from pathlib import Path

from guardrail.study import run_study, score_study
from guardrail.study._tasks import SHIPPED, read_tasks
from tests.study.setups import Provider, plan_of, using
from tests.support.needs import program

TESTS = """
#[test] fn zero() { assert_eq!(double(0), 0); }
#[test] fn one() { assert_eq!(double(1), 2); }
#[test] fn nine() { assert_eq!(double(9), 18); }
"""
RIGHT = "```rust\nfn double(n: u8) -> u8 { n * 2 }\n```"
OUTCOMES = {
    RIGHT: ("passed", "passed"),
    "```rust\nfn double(n: u8) -> u8 { n.min(5) * 2 }\n```": ("passed", "reasoning"),
    "```rust\nfn twice(n: u8) -> u8 { n * 2 }\n```": ("passed", "mapping"),
    '```rust\nfn double(n: u8) -> u8 { "two" }\n```': ("build-error", "build-error"),
    using("zzyzx"): ("hallucinated-name", "hallucinated-name"),
    "I would rather not.": ("no-code", "no-code"),
}


def echo(messages, parameters):
    return RIGHT if "rejected" in messages[-1]["content"] else messages[-1]["content"]


def test_pass_rates_come_with_the_kinds_of_failure(tmp_path):
    program("cargo")
    tasks = [{"id": n, "prompt": reply, "tests": TESTS} for n, reply in enumerate(OUTCOMES)]
    plan = plan_of(
        tmp_path, [*tasks, {"id": "untested", "prompt": RIGHT}], gates=["cargo", "tests"]
    )
    run_study(plan, tmp_path / "run", Provider(echo))
    results = score_study(tmp_path / "run")
    outcomes = [(score.build, score.tests) for score in results.scores]
    assert outcomes == [*OUTCOMES.values(), ("passed", None)]
    assert (results.figures["build_passed"], results.figures["tests_passed"]) == (4 / 7, 1 / 6)
    assert score_study(tmp_path / "run", gates=()).figures["build_passed"] is None


def test_repair_sends_a_build_error_back_and_the_loop_does_not(tmp_path):
    program("cargo")
    tasks = [{"prompt": '```rust\nfn double(n: u8) -> u8 { "two" }\n```'}]
    plan = plan_of(tmp_path, tasks, defences=["loop", "repair"], gates=["cargo"])
    run_study(plan, tmp_path / "run", Provider(echo))
    arms = score_study(tmp_path / "run").figures["arms"]
    assert [(arm["build_passed"], arm["calls_per_accepted"]) for arm in arms] == [(0, 1), (1, 2)]


def test_without_cargo_there_is_no_pass_rate(tmp_path, monkeypatch):
    for variable in ("PATH", "HOME", "CARGO_HOME", "RUSTUP_HOME"):
        monkeypatch.setenv(variable, str(tmp_path))
    tasks = [{"id": 1, "prompt": RIGHT}, {"id": 2, "prompt": using("zzyzx")}]
    run_study(plan_of(tmp_path, tasks, gates=["cargo"]), tmp_path / "run", Provider(echo))
    figures = score_study(tmp_path / "run").figures
    assert (figures["build_passed"], figures["builds"]["unavailable"]) == (None, 1)


def test_the_tests_of_the_shipped_tasks_can_be_passed(tmp_path):
    cases = [task.tests for task in read_tasks(SHIPPED) if task.tests]
    modules = "".join(f"mod m{n} {{ use super::*; {case} }}\n" for n, case in enumerate(cases))
    source = Path(__file__).with_name("solutions.rs").read_text()
    (tmp_path / "all.rs").write_text(source + modules, encoding="utf-8")
    subprocess.run(
        [program("rustc"), "--edition=2021", "--test", "all.rs"], cwd=tmp_path, check=True
    )
    done = subprocess.run([tmp_path / "all"], capture_output=True, text=True)
    assert f"{len(cases)} passed; 0 failed" in done.stdout
