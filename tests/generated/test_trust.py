"""Which of a model's tests are believed, and how the rest are counted."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail.gates import Input
from guardrail.generated._cases import cases_in
from guardrail.generated._mutation import mutants
from guardrail_adapters.testing import Fail, Say
from tests.gates.checking import fenced
from tests.generated.calls import (
    ALSO_RIGHT,
    RIGHT,
    TASK,
    TESTS,
    WRONG,
    answers_in,
    cases_for,
    gate_of,
    largest,
    written,
)

pytestmark = pytest.mark.slow

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**20), 10**20) | st.floats(-1e9, 1e9) | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


def test_bad_tests_are_counted_and_do_not_fail_the_code(call):
    bad = """assert largest([4, 8]) == 4
assert largest([6, 6]) == 6
assert largest([6, 6]) == 12
assert largest([1, 2) == 2
assert largest(random.sample(range(9), 9)) == 8
assert largest([]) == 0
assert largest([500, 600]) == 600
"""
    slow = largest("__import__('time').sleep(30) if 600 == numbers[-1] else max(numbers)")
    report = call(RIGHT, TESTS + bad, slow, slow, ALSO_RIGHT)
    assert (report.verdict, len(written(report))) == ("passed", 4)
    assert report.generated_tests.set_aside == {
        "disputed": 1,
        "contradictory": 2,
        "unreadable": 2,
        "unconfirmed": 1,
        "timed-out": 1,
    }


def test_a_case_that_does_not_build_costs_no_other(call):
    right, other, _ = answers_in("rust")
    unfit = 'assert largest("abc") == 3\nassert largest(1, 2) == 2'
    report = call(right, TESTS + unfit, right, other, right, language="rust")
    assert (report.verdict, len(written(report))) == ("passed", 4)
    assert report.generated_tests.set_aside == {"unconfirmed": 2}


def test_one_solution_does_not_confirm_a_wrong_test(call):
    tests = "assert largest([3, 4]) == 4\nassert largest([-2, -9]) == 0"
    report = call(RIGHT, tests, WRONG, RIGHT, ALSO_RIGHT)
    assert (report.verdict, written(report)) == ("passed", [([3, 4], 4)])


def test_a_mutant_on_which_solutions_differ_is_not_trusted(call):
    tests = cases_for([1, 5, 3, 2], [7], [9, 2])
    report = call(RIGHT, tests, largest("max(numbers[:2])"), ALSO_RIGHT)
    assert (report.verdict, report.generated_tests.set_aside["disputed"] > 0) == ("passed", True)


def test_a_solution_that_fails_the_tasks_own_example_has_no_say(call):
    task, tests = f"{TASK} So largest([-1]) returns -1.", "assert largest([-2, -9]) == 0"
    report = call(RIGHT, tests, WRONG, WRONG, task=task)
    assert (gate_of(report).status, report.findings) == ("inconclusive", [])


def test_a_solution_that_names_an_invented_package_is_not_run(call):
    invented = largest("max(numbers)\ndef unused():\n    import zorblax")
    report = call(WRONG, TESTS, invented, invented)
    assert (gate_of(report).status, report.generated_tests.trusted) == ("inconclusive", 0)


def test_a_function_that_returns_nothing_is_not_called_passed(call):
    shows = largest("print(max(numbers))")
    report = call(largest("print(0)"), "assert largest([1, 2]) == None", shows, shows)
    assert gate_of(report).status == "inconclusive"


@pytest.mark.parametrize(
    ("replies", "settings", "reason"),
    [
        (["I cannot."], {}, "wrote no test"),
        ([Say("assert largest([1, 25]) == 2", finish="cut_off")], {}, "wrote no test"),
        ([Fail(400, "no such thing")], {}, "asking for tests failed"),
        ([TESTS, RIGHT, Fail(400)], {}, "asking for a solution failed"),
        ([TESTS, "def largest(:", "No."], {}, "two independent solutions"),
        ([TESTS], {"max_total_tokens": 30}, "the tokens are spent"),
        ([], {"max_total_seconds": 1e-6}, "the time is spent"),
    ],
)
def test_with_no_trusted_case_the_reply_is_unverified(replies, settings, reason, call):
    report = call(WRONG, *replies, **settings)
    assert (report.verdict, report.findings, call.text) == ("unverified", [], WRONG)
    assert reason in gate_of(report).reason


def test_cases_are_read_in_the_forms_that_models_write(call):
    forms = {
        "assert same(1) == 1, 'message'": 1,
        "assert 2 == same(2)": 2,
        ">>> same((3, 'a'))\n(3, 'a')": [3, "a"],
        "assert_eq!(same(vec![Some(4u8), None]), [4, None]);": [4, None],
        "assert_equal [5, nil], same([5, nil])": [5, None],
        "self.assertEqual(same(x=-6.5), -6.5)": -6.5,
        "expect(same({ a: true })).toEqual({ a: true });": {"a": True},
        'console.log(same("\\u00e9\\n")); // "é\\n"': "é\n",
        "- `same(10**9 + 7)` should return `1_000_000_007`.": 10**9 + 7,
        "assert not same(False)": False,
        "row = [0] * 3\nresult = same(row)\nassert result == [0; 3]": [0, 0, 0],
        "assert same(1) != 9\nassert same([0] * 10**9) == 0\nassert same(9**9**9) == 0": 1,
    }
    same = fenced("def same(x):\n    return x", "python")
    report = call(same, "\n".join(forms), same, same, task="Write same(x), which returns x.")
    assert {repr(value) for value, _ in written(report)} == set(map(repr, forms.values()))
    assert report.generated_tests.set_aside == {"unreadable": 3}


def test_a_value_that_doubles_with_each_line_is_refused():
    text = "x = [1]\n" + "x = [x, x]\n" * 22 + "assert f(x) == 1\nassert f(2) == 2"
    assert [case and case.expected for case in cases_in(text, ["f"])] == [None, 2]


@given(VALUES, VALUES)
def test_any_json_value_is_read_as_written(argument, result):
    [case] = cases_in(f"assert f({json.dumps(argument)}) == {json.dumps(result)}", ["f"])
    assert (case.given.arguments, case.expected) == ((argument,), result)


_PIECES = [*"()[]{},;:*+-=\n'\"#1", "f(", "**", "range(", "x = ", "x", "9" * 200, "1e400", ".5"]
_PIECES += ["assert ", " == ", "'a'", "None", ".repeat(", '"\\u{d800}"', "0"]


@given(st.lists(st.sampled_from(_PIECES), max_size=30))
def test_whatever_is_read_can_be_kept(pieces):
    for case in filter(None, cases_in("assert f(" + "".join(pieces) + ") == 1", ["f"])):
        assert json.loads(json.dumps(case.expected, allow_nan=False)) == case.expected


@given(st.lists(st.lists(VALUES, max_size=3), min_size=1, max_size=4))
def test_mutants_are_new_repeatable_and_of_the_seeds_types(rows):
    def types(given):
        return set(enumerate(map(type, given.arguments)))

    seeds = [Input(function="f", arguments=tuple(row)) for row in rows]
    made = mutants(seeds, 5)
    assert made == mutants(seeds, 5)
    assert {json.dumps(e, sort_keys=True) for e in made}.isdisjoint(map(json.dumps, seeds))
    assert all(types(each) <= set().union(*map(types, seeds)) for each in made)
