"""The `tests` gate, with one file of cases for every language, and with each one's usual tests."""

import json

import pytest

from guardrail import Guard, GuardrailError, report_of
from tests.execution.dialects import CALLS, every_language, interpreted
from tests.gates.checking import check, fenced, gate, write

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("sandbox")]
both_forms = pytest.mark.parametrize("form", ["with_cases", "with_tests"])


def counts(result):
    return [result.details.get(f"tests_{each}") for each in ("run", "passed", "set_aside")]


@every_language
def test_the_same_calls_pass_right_code_and_fail_wrong_code(trial):
    result = trial.with_cases(trial.function())
    assert (trial.report.verdict, counts(result)) == ("passed", [2, 2, 0]), result

    result = trial.with_cases(trial.function("n * n"))
    [finding] = trial.report.findings
    assert (finding.rule, finding.name, result.details["failure"]) == (
        "test-failed",
        "case 2",
        "reasoning",
    )
    assert "call: double(3)\nexpected: 6\nreturned: 9" in finding.detail


@interpreted
@pytest.mark.parametrize(("output", "status"), [("8", "passed"), ("9", "failed")])
def test_cases_feed_a_program(trial, output, status):
    cases = [{"input": "4\n", "output": output}]
    assert trial.with_cases(trial.main(trial.dialect.prints_double), cases).status == status


@interpreted
def test_the_usual_runner_passes_right_code_and_fails_wrong_code(trial):
    result = trial.with_tests(trial.function() + trial.main("double(1)"))
    assert (trial.report.verdict, counts(result)) == ("passed", [2, 2, 0]), result

    result = trial.with_tests(trial.function("n * n"))
    [finding] = trial.report.findings
    assert ("three" in finding.name, "9" in finding.detail) == (True, True), finding
    assert (counts(result), result.details["codehalu_subclass"]) == ([2, 1, 0], "deviation")


@interpreted
@both_forms
def test_a_function_of_another_name_is_a_mapping_failure(trial, form):
    result = getattr(trial, form)(trial.function().replace("double", "twice"))
    assert (result.status, result.details["failure"]) == ("failed", "mapping"), result


@every_language
@both_forms
def test_an_early_exit_passes_nothing(trial, form):
    result = getattr(trial, form)(trial.function(trial.dialect.exits))
    assert (result.status, counts(result)) == ("failed", [2, 0, 0]), result


@interpreted
@both_forms
def test_an_exit_while_the_code_is_loaded_passes_nothing(trial, form):
    code = f"{trial.dialect.function % 'n * 2'}\n{trial.dialect.exits}"
    result = getattr(trial, form)(fenced(code, trial.language))
    assert (result.status, result.details["tests_passed"]) == ("failed", 0), result


@every_language
def test_a_file_with_no_test_in_it_passes_nothing(trial):
    result = trial.with_tests(trial.function(), trial.dialect.header)
    assert (result.status, result.reason) == ("inconclusive", "no test ran")


@interpreted
def test_with_no_tests_at_all_nothing_passes(trial):
    assert "set `tests`" in trial.judge(trial.function(), "tests").reason
    assert trial.report.verdict == "unverified"


@interpreted
def test_tests_for_another_language_are_an_error_unless_that_is_on(trial):
    file = write(trial.folder, {"t.rs": "#[test] fn t() {}"}) / "t.rs"
    with pytest.raises(GuardrailError, match=r"t\.rs holds no tests for"):
        trial.judge(trial.function(), "tests", tests=file)

    report = check(
        trial.function(), languages=["rust", trial.language], gates=["tests"], tests=file
    )
    assert gate(report, "tests").status == "skipped"


@every_language
def test_tests_that_do_not_build_are_set_aside(trial):
    result = trial.with_tests(trial.function(), trial.tests(broken="1 +* ("))
    assert (result.status, result.details["tests_set_aside"]) == ("inconclusive", 1), result


@interpreted
def test_a_test_with_a_slip_of_its_own_is_set_aside(trial):
    result = trial.with_tests(
        trial.function(), trial.tests(slip=trial.dialect.expects % ("oops", 2))
    )
    assert (result.status, counts(result)) == ("inconclusive", [2, 2, 1]), result


@every_language
@pytest.mark.parametrize(("body", "status"), [("n * 2", "passed"), ("n * n", "failed")])
def test_cases_that_contradict_one_another_are_set_aside(trial, body, status):
    rivals = [{"function": "double", "arguments": [5], "returns": each} for each in (10, 11)]
    result = trial.with_cases(trial.function(body), [*rivals, *CALLS])
    assert (result.status, result.details["tests_set_aside"]) == (status, 2), result


@every_language
def test_a_test_that_is_slow_by_itself_is_set_aside(trial):
    result = trial.with_tests(trial.function(), trial.tests(slow=trial.dialect.spins), seconds=2)
    assert (result.status, counts(result)) == ("inconclusive", [2, 2, 1]), result


@every_language
@both_forms
def test_code_that_hangs_fails_at_the_limit(trial, form):
    result = getattr(trial, form)(trial.function(trial.dialect.spins), seconds=0.5)
    assert (result.status, result.details["failure"]) == ("failed", "resource-limit"), result


@pytest.mark.parametrize(
    ("language", "body"),
    [
        ("python", "n and exec('import pytest; pytest.skip()')"),
        ("python", "n and exec('import unittest; raise unittest.SkipTest')"),
        ("ruby", "n.zero? ? 0 : raise(Minitest::Skip)"),
    ],
)
def test_the_code_cannot_pass_by_skipping_a_test(trial, body):
    result = trial.with_tests(trial.function(body))
    assert (result.status, counts(result)) == ("inconclusive", [1, 1, 1]), result


@pytest.mark.parametrize(
    ("language", "skips"), [("python", "import pytest; pytest.skip()"), ("ruby", "skip")]
)
def test_a_test_may_skip_itself(trial, skips):
    result = trial.with_tests(trial.function(), trial.tests(later=skips))
    assert (result.status, counts(result)) == ("passed", [2, 2, 0]), result


@pytest.mark.parametrize(
    ("language", "name", "text"),
    [
        ("python", "abs", "def test_it(): assert abs(-1) == 1"),
        ("javascript", "parseInt", "test('it', () => require('assert').equal(parseInt(1), 1))"),
    ],
)
def test_a_function_with_the_name_of_a_built_in_is_the_one_that_is_tested(trial, name, text):
    assert trial.with_tests(trial.function().replace("double", name), text).status == "failed"


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("javascript", "it('is Mocha', (done) => { double(1); done(); })"),
        ("javascript", "test('is Jest', () => setImmediate(() => expect(double(1)).toBe(2)))"),
        ("ruby", "RSpec.describe('double') { it('works') { expect(double(1)).to eq 2 } }"),
    ],
)
def test_tests_for_another_runner_are_set_aside(trial, text):
    assert "another runner" in trial.with_tests(trial.function(), text).reason


@pytest.mark.parametrize("language", ["python"])
def test_a_failed_case_goes_back_to_the_model(trial):
    cases = write(trial.folder, {"cases.json": json.dumps(CALLS)}) / "cases.json"
    guard = Guard(languages=["python"], gates=["tests"], tests=cases, repair=True, audit=False)
    replies, asked = [trial.function("n * n"), trial.function()], []

    @guard.wrap
    def ask(messages):
        asked.append(messages[-1]["content"])
        return replies.pop(0)

    assert report_of(ask(messages=[{"role": "user", "content": "Double it"}])).verdict == "passed"
    assert all(each in asked[1] for each in ("double(3)", "expected: 6", "returned: 9")), asked
