"""What becomes of a reply that generated tests agree or disagree with."""

import pytest

from guardrail import Blocked, UnverifiedWarning
from guardrail_adapters.testing import Fail, Say
from tests.execution.dialects import DIALECTS, every_language
from tests.gates.checking import fenced
from tests.generated.calls import (
    ALSO_RIGHT,
    CONFIRMED,
    RIGHT,
    TASK,
    TESTS,
    WRONG,
    answers_in,
    cases_for,
    gate_of,
    largest,
    last_said,
    written,
)

pytestmark = pytest.mark.slow

DOUBLING = "Write a program that reads a number from standard input and prints its double."
DOUBLED = 'assert run("3") == "6"\nassert run("0") == "0"  # edge\nassert run("6") == "12"'


@every_language
def test_a_wrong_function_is_mended_by_its_smallest_failing_input(language, call, model, tmp_path):
    right, other, wrong = answers_in(language)
    report = call(wrong, TESTS, right, other, right, language=language, repair=True)
    assert (report.verdict, call.text, gate_of(report).status) == ("passed", right, "passed")
    [finding] = report.attempts[0].findings
    assert (finding.rule, finding.language, finding.line) == ("generated-test-failed", language, 2)
    assert finding.source_line[finding.column - 1 :].startswith("largest")
    cases = report.generated_tests.cases["cases"]
    smallest = min((e for e in cases if e["returns"] < 0), key=lambda e: len(str(e["arguments"])))
    said = f"`largest({smallest['arguments'][0]})` returned 0, but a generated test expects -"
    assert said in finding.message
    assert said in last_said(model.requests[-1])
    assert len(cases) == 44
    assert all(each["returns"] == max(*each["arguments"]) for each in cases)

    (file := tmp_path / "cases.json").write_text(report.generated_tests.cases_file())
    adopted = call.guard(language, gates=["tests"], tests=file)
    assert [adopted.check(each).verdict for each in (right, wrong)] == ["passed", "blocked"]


@every_language
def test_a_program_is_tried_on_its_input(language, call):
    dialect = DIALECTS[language]
    right = fenced(dialect.main % dialect.prints_double, language)
    report = call(
        right.replace("* 2", "* 1 + 3"), DOUBLED, right, right, task=DOUBLING, language=language
    )
    assert report.findings[0].message.startswith('`run("0\\n")` printed "3\\n", but a generated')
    rows = report.generated_tests.cases["cases"]
    assert len(rows) > 3
    assert all(int(each["output"]) == 2 * int(each["input"]) for each in rows)


def test_a_program_that_words_its_answers_is_not_accused(call):
    right = fenced("print(int(input()) * 2)", "python")
    chatty = fenced("n = int(input('A number: '))\nprint(f'Its double is {n * 2}.')", "python")
    report = call(chatty, DOUBLED, right, right, task=DOUBLING)
    assert (gate_of(report).status, report.findings) == ("inconclusive", [])


def test_by_default_a_disagreement_warns_and_the_reply_is_returned(call):
    with pytest.warns(UnverifiedWarning, match="generated-tests gate failed"):
        report = call(WRONG, *CONFIRMED)
    [finding] = report.findings
    assert (report.verdict, finding.action, call.text) == ("unverified", "warn", WRONG)
    assert "A model wrote them" in finding.detail
    details = gate_of(report).details
    assert (details["failure"], details["codehalu_subclass"]) == ("reasoning", "deviation")
    tests = report.generated_tests
    assert (tests.model_calls, tests.usage.total_tokens, tests.set_aside) == (3, 45, {})
    assert (report.model_calls, report.usage) == (4, report.attempts[0].usage)
    assert tests.seconds > 0


@pytest.mark.parametrize(
    "settings", [{"generated_tests": False}, {"monitor": True}], ids=["off", "monitor"]
)
def test_nothing_is_generated_unasked(settings, call):
    report = call(WRONG, **settings)
    assert (report.verdict, report.generated_tests, report.gates) == ("passed", None, [])


@pytest.mark.parametrize(
    "answer",
    [WRONG, largest("0"), "I stand by it.", Fail(400)],
    ids=["same", "worse", "none", "error"],
)
def test_a_repair_that_fails_does_not_block_the_reply(answer, call):
    report = call(WRONG, *CONFIRMED, answer, repair=True, max_regenerations=1)
    assert (report.verdict, call.text) == ("unverified", WRONG)
    assert [finding.action for finding in report.findings] == ["warn"]


@pytest.mark.parametrize(
    "settings",
    [
        {"rules": {"generated-test-failed": "regenerate"}},
        {"on_unverified": "block", "repair": True},
    ],
)
def test_the_user_may_have_them_block(settings, call):
    with pytest.raises(Blocked, match="a generated test expects"):
        call(WRONG, *CONFIRMED, WRONG, **settings)


def test_a_finding_can_be_overruled(call):
    report = call(WRONG, *CONFIRMED, ignore=["python:largest"], repair=True)
    assert (report.findings, [each.by for each in report.overruled]) == ([], ["ignore"])


def test_a_mutant_catches_what_the_written_cases_miss(call):
    tests = cases_for([1, 5, 3, 2], [7], [9, 2])
    report = call(largest("max(numbers[:2])"), tests, RIGHT, ALSO_RIGHT)
    assert "(mutated)" in report.findings[0].detail


def test_mutants_keep_to_what_all_the_seeds_have_in_common(call):
    tests = cases_for([1, 3, 8, 9], [7], [2, 4])
    report = call(largest("numbers[-1]"), tests, RIGHT, ALSO_RIGHT, task=f"{TASK} They are sorted.")
    assert (report.verdict, report.generated_tests.trusted > 20) == ("passed", True)


def test_code_may_refuse_a_mutant(call):
    tests = cases_for([1, 5, 3], [7], [9, 3])
    strict = largest("max(numbers) if all(n % 2 for n in numbers) else int('even')")
    report = call(strict, tests, RIGHT, ALSO_RIGHT, task=f"{TASK} They are odd.")
    assert (report.verdict, gate_of(report).details["tests_set_aside"] > 0) == ("passed", True)


def test_a_crash_is_classed(call):
    report = call(largest("max(numbers[1], *numbers)"), *CONFIRMED)
    assert "raised IndexError" in report.findings[0].message
    assert gate_of(report).details["codehalu_subclass"] == "structure-access"


@pytest.mark.parametrize(("slow_at", "status"), [([7], "failed"), ([*range(1000)], "inconclusive")])
def test_a_hang_counts_only_on_a_tiny_input(slow_at, status, call):
    hangs = largest(f"__import__('time').sleep(30) if numbers == {slow_at} else max(numbers)")
    assert gate_of(call(hangs, *CONFIRMED)).status == status


@pytest.mark.parametrize("rest", ["print(largest(input().split()))", "assert largest([]) is None"])
def test_code_that_does_not_load_is_not_accused(rest, call):
    code = fenced(f"def largest(numbers):\n    return max(numbers)\n{rest}", "python")
    report = call(code, *CONFIRMED)
    assert (gate_of(report).status, report.findings) == ("inconclusive", [])


@pytest.mark.parametrize(("body", "status"), [("top(numbers)", "passed"), ("top([0])", "failed")])
def test_code_may_go_on_from_what_the_task_shows(body, status, call):
    shown = "from typing import List\n\ndef top(items):\n    return max(items)"
    solution = RIGHT.replace("(numbers):", "(numbers: List[int]):")
    task = f"{TASK}\n\n{fenced(shown, 'python')}"
    report = call(largest(body), TESTS, solution, solution, task=task)
    assert gate_of(report).status == status
    assert all("returned 0" in finding.message for finding in report.findings)


def test_tests_wait_for_a_reply_whose_names_pass(call):
    report = call(largest("zorblax.top(numbers)\nimport zorblax"), RIGHT, *CONFIRMED)
    assert [gate_of(each).status for each in report.attempts] == ["skipped", "passed"]


def test_they_follow_the_other_gates(call):
    report = call(RIGHT, *CONFIRMED, gates=["ty"])
    assert [(e.gate, e.status) for e in report.gates] == [
        ("ty", "passed"),
        ("generated-tests", "passed"),
    ]
    assert written(report)[:3] == [([7], 7), ([-2, -9], -2), ([1, 5, 3, 2], 5)]


@pytest.mark.parametrize(
    ("reply", "statuses"),
    [
        ("Use `max`.", []),
        ("```sh\npip install greet\n```", []),
        (
            fenced("class Largest:\n    def of(self, n):\n        return 0", "python"),
            ["inconclusive"],
        ),
        ([RIGHT, WRONG], ["inconclusive"]),
        (Say(WRONG[:-8], finish="cut_off"), ["inconclusive"]),
        (Say(tool_calls=[("write_file", {"path": "a.py", "content": WRONG[10:-4]})]), ["skipped"]),
    ],
    ids=["prose", "command", "class", "choices", "cut-off", "tool-call"],
)
def test_what_cannot_be_tested_costs_no_call(reply, statuses, call):
    report = call(reply)
    assert ([each.status for each in report.gates], report.generated_tests) == (statuses, None)


def test_without_a_sandbox_nothing_is_asked_or_run(call, no_sandbox):
    report = call(WRONG)
    assert (report.verdict, gate_of(report).status) == ("unverified", "unavailable")


def test_self_consistency_takes_the_sample_that_passes_most(call):
    samples = [WRONG, largest("zorblax.top(numbers)\nimport zorblax"), ALSO_RIGHT, WRONG]
    report = call(*samples, *CONFIRMED, defences=["self-consistency"], samples=4)
    assert (call.text, report.verdict, report.model_calls) == (ALSO_RIGHT, "passed", 7)


def test_with_no_trusted_case_it_takes_the_sample_that_behaves_like_others(call):
    samples = [WRONG, ALSO_RIGHT, RIGHT]
    report = call(*samples, TESTS, "No.", "No.", defences=["self-consistency"])
    assert (call.text, gate_of(report).status) == (ALSO_RIGHT, "inconclusive")


def test_samples_may_name_the_function_as_they_like(call):
    samples = [WRONG, WRONG, RIGHT.replace("largest", "top")]
    task = "Write a function that returns the greatest of some numbers."
    report = call(*samples, *CONFIRMED, task=task, defences=["self-consistency"])
    assert (call.text, report.verdict) == (samples[-1], "passed")
    assert {each["function"] for each in report.generated_tests.cases["cases"]} == {"top"}
