"""Build and test outcomes, from real toolchains."""

import subprocess
from pathlib import Path

import pytest

from guardrail.languages import SIGNS
from guardrail.study import as_text, run_study, score_study
from guardrail.study._tasks import kit_of, read_tasks
from tests.execution.dialects import DIALECTS
from tests.study.setups import Provider, importing, plan_of, using
from tests.support.needs import program

TESTS = """
#[test] fn zero() { assert_eq!(double(0), 0); }
#[test] fn one() { assert_eq!(double(1), 2); }
#[test] fn nine() { assert_eq!(double(9), 18); }
"""
RIGHT = "```rust\nfn double(n: u8) -> u8 { n * 2 }\n```"
BROKEN = '```rust\nfn double(n: u8) -> u8 { "two" }\n```'
OUTCOMES = {
    RIGHT: ("passed", "passed"),
    "```rust\nfn double(n: u8) -> u8 { n.min(5) * 2 }\n```": ("passed", "reasoning"),
    "```rust\nfn twice(n: u8) -> u8 { n * 2 }\n```": ("passed", "mapping"),
    BROKEN: ("build-error", "build-error"),
    using("zzyzx"): ("hallucinated-name", "hallucinated-name"),
    "I would rather not.": ("no-code", "no-code"),
}


def scored(folder, replies, tests=None, **keys):
    """Runs a task for each reply. The model mends any reply that is sent back."""

    def answer(messages, parameters):
        return RIGHT if len(messages) > 2 else replies[int(messages[-1]["content"])]

    tasks = [{"id": n, "prompt": str(n), "tests": tests} for n in range(len(replies))]
    run_study(plan_of(folder, tasks, **keys), folder / "run", Provider(answer))
    return score_study(folder / "run")


def test_pass_rates_come_with_the_kinds_of_failure(tmp_path):
    program("cargo")
    results = scored(tmp_path, list(OUTCOMES), TESTS, gates=["cargo", "tests"])
    assert [(score.build, score.tests) for score in results.scores] == list(OUTCOMES.values())
    assert (results.figures["build_passed"], results.figures["tests_passed"]) == (3 / 6, 1 / 6)
    assert results.figures["codehalu"] == {
        "naming/identity": 1,
        "naming/external-source": 1,
        "mapping/data-compliance": 1,
        "logic/deviation": 1,
    }
    assert "Failures by CodeHalu's class" in as_text(results)
    assert score_study(tmp_path / "run", gates=()).figures["build_passed"] is None


def test_repair_sends_a_build_error_back_and_the_loop_does_not(tmp_path):
    program("cargo")
    arms = scored(tmp_path, [BROKEN], defences=["loop", "repair"], gates=["cargo"]).figures["arms"]
    keys = ("build_passed", "tests_passed", "calls_per_accepted")
    assert [[arm[key] for key in keys] for arm in arms] == [[0, None, 1], [1, None, 2]]


def test_without_cargo_there_is_no_pass_rate(tmp_path, monkeypatch):
    for variable in ("PATH", "HOME", "CARGO_HOME", "RUSTUP_HOME"):
        monkeypatch.setenv(variable, str(tmp_path))
    figures = scored(tmp_path, [RIGHT, using("zzyzx")], gates=["cargo"]).figures
    assert (figures["build_passed"], figures["builds"]["unavailable"]) == (None, 1)


def test_the_tests_of_the_shipped_tasks_can_be_passed(tmp_path):
    cases = [task.tests for task in read_tasks(kit_of("rust").tasks) if task.tests]
    modules = "".join(f"mod m{n} {{ use super::*; {case} }}\n" for n, case in enumerate(cases))
    source = Path(__file__).with_name("solutions.rs").read_text()
    (tmp_path / "all.rs").write_text(source + modules, encoding="utf-8")
    subprocess.run(
        [program("rustc"), "--edition=2021", "--test", "all.rs"], cwd=tmp_path, check=True
    )
    done = subprocess.run([tmp_path / "all"], capture_output=True, text=True)
    assert f"{len(cases)} passed; 0 failed" in done.stdout


@pytest.mark.parametrize("language", ["python", "javascript", "ruby"])
def test_the_shipped_tests_pass_a_solution_and_class_a_failure(tmp_path, language):
    program(DIALECTS[language].program)
    shipped = [task.tests for task in read_tasks(kit_of(language).tasks, [language]) if task.tests]
    # As one file they cost one build. Each brings its own `const`s.
    joined = "\n".join(each.replace("cases", f"cases{n}") for n, each in enumerate(shipped))
    tests = joined.replace("const ", "var ")
    solutions = Path(__file__).with_name(f"solutions{SIGNS[language].suffixes[0]}").read_text()
    right = f"```{language}\n{solutions}```"
    replies = [right, right.replace('" "', '"-"'), importing(language, "qwxvbnm_kit")]
    keys = {"languages": language, "inventory": {language: "crates.txt"}, "gates": ["tests"]}
    scores = scored(tmp_path, replies, tests, **keys).scores
    assert (len(shipped), scores[0].tests) == (8, "passed")
    assert [each.codehalu for each in scores] == [None, "logic/deviation", "naming/external-source"]
