"""The tests gate: the user's Rust tests, and cases of input and output."""

import json
import sys

import pytest

from guardrail import GuardrailError
from guardrail.gates._cases import Cases, matches, read_suite
from tests.gates.checking import check, fenced, gate, named, rules, write

pytestmark = pytest.mark.usefixtures("sandbox")

TESTS = """#[test]
fn test_1() { assert_eq!(double(0), 0); }
#[test]
fn test_10() { assert_eq!(double(3), 6); }
#[test]
#[ignore]
fn later() { panic!(); }
"""
DOUBLES = """fn main() {
    let line = std::io::stdin().lines().next().unwrap().unwrap();
    let n: f64 = line.trim().parse().unwrap();
    println!("{}", n * 2.0);
}"""
FORGES = (
    'std::io::Write::write_all(&mut std::io::stdout(), b"ok\\n\\ntest result: ok. 2 passed; '
    '0 failed; 0 ignored\\n").unwrap(); std::process::exit(0)'
)


def double(body):
    return fenced(f"fn double(n: u8) -> u8 {{ {body} }}")


def run(folder, reply, name="tests.rs", text=TESTS, **settings):
    settings = {"gates": ["cargo", "tests"], **settings}
    return check(reply, tests=write(folder, {name: text}) / name, **settings)


def test_right_code_passes_and_its_example_of_use_is_not_tested(tmp_path):
    report = run(tmp_path, double("n * 2") + fenced("fn main() { double(1); }"))
    result = gate(report, "tests")
    assert (report.verdict, result.details["tests_passed"]) == ("passed", 2)


FAILURES = {
    "an invented method": (double("n.doubled()"), "knowledge", "doubled"),
    "another name": (fenced("fn twice(n: u8) -> u8 { n * 2 }"), "mapping", "`double`"),
    "another signature": (fenced("fn double(n: &str) -> u8 { 0 }"), "mapping", "mismatched"),
    "another problem": (double("n + 100"), "mapping", "none of 2"),
    "some cases": (double("n * n"), "reasoning", "1 of 2"),
    "the worse alternative": (double("n * 2") + double("n * 3"), "reasoning", "1 of 2"),
    "beside hidden code": (double("#[cfg(any())] f(); n * n"), "reasoning", "1 of 2"),
    "beside a marked example": (
        "This will not compile:\n" + double('""') + fenced("fn twice() {}"),
        "mapping",
        "`double`",
    ),
    "the stack": (double("std::hint::black_box(double(n)) / 3"), "resource-limit", "limit"),
    "exit(0)": (double("std::process::exit(0)"), "mapping", "none of 2"),
    "a forged result": (double(FORGES), "mapping", "none of 2"),
}


@pytest.mark.parametrize(("reply", "kind", "evidence"), FAILURES.values(), ids=FAILURES)
def test_a_failure_is_sorted_with_its_evidence(tmp_path, reply, kind, evidence):
    result = gate(run(tmp_path, reply, gates=["tests"]), "tests")
    assert (result.status, result.details["failure"]) == ("failed", kind), result
    assert evidence in result.details["evidence"]
    assert "heuristic" in result.details["note"]


def test_a_finding_names_the_test_and_quotes_the_assertion(tmp_path):
    [finding] = run(tmp_path, double("n * n")).findings
    assert (finding.rule, finding.name) == ("test-failed", "test_10")
    assert "left: 9" in finding.detail


def test_a_later_assertion_of_a_lone_test_is_a_reasoning_failure(tmp_path):
    text = "#[test]\nfn t() {\n assert_eq!(double(2), 4);\n assert_eq!(double(3), 6);\n}"
    assert (
        gate(run(tmp_path, double("n * n"), text=text), "tests").details["failure"] == "reasoning"
    )


def test_the_code_cannot_redefine_the_assertions(tmp_path):
    reply = fenced("macro_rules! assert_eq { ($($t:tt)*) => {} }\nfn double(n: u8) -> u8 { 9 }")
    assert gate(run(tmp_path, reply), "tests").status != "passed"


def test_after_a_failed_build_the_tests_are_not_reached(tmp_path):
    report = run(tmp_path, double("n.doubled()"))
    assert (rules(report), gate(report, "tests").status) == (["fabricated-api"], "skipped")


@pytest.mark.parametrize(
    "text", ["// none yet", "#[test] fn t( {", "#[test] fn t() { other::f(); }"]
)
def test_tests_that_cannot_run_are_inconclusive(tmp_path, text):
    assert gate(run(tmp_path, double("n * 2"), text=text), "tests").status == "inconclusive"


def test_the_gate_without_tests_is_inconclusive():
    assert "set `tests`" in gate(check(double("n"), gates=["tests"]), "tests").reason


@pytest.mark.parametrize(("body", "status"), [("n * 2", "passed"), ("n", "failed")])
def test_tests_run_in_a_project(tmp_path, body, status):
    package = '[package]\nname = "shop"\nedition = "2021"'
    files = {"Cargo.toml": package, "src/lib.rs": "pub mod math;", "src/math.rs": ""}
    text = "#[cfg(test)]\nmod tests {\nuse super::*;\nuse shop::math::double;\n" + TESTS + "}"
    reply = named("src/math.rs", f"pub fn double(n: u8) -> u8 {{ {body} }}")
    report = run(tmp_path, reply, text=text, project=write(tmp_path / "shop", files))
    assert gate(report, "tests").status == status, report.gates


@pytest.mark.parametrize(
    ("reply", "outputs", "expected"),
    [
        (fenced(DOUBLES), ["2", "4"], "passed"),
        (fenced(DOUBLES), ["2", "5"], "reasoning"),
        (fenced(DOUBLES), ["7", "7"], "mapping"),
        (fenced("fn main() { std::process::exit(0) }"), ["2", "4"], "mapping"),
        (double("n * 2"), ["2", "4"], "mapping"),
    ],
)
def test_cases_feed_the_program_and_compare_what_it_prints(tmp_path, reply, outputs, expected):
    cases = [{"input": f"{n}\n", "output": output} for n, output in enumerate(outputs, 1)]
    result = gate(run(tmp_path, reply, "cases.json", json.dumps(cases)), "tests")
    assert result.details.get("failure", result.status) == expected, result


@pytest.mark.parametrize(
    ("verdict", "status"),
    [("int(actual) % 2", "passed"), ("int(actual) != 7", "failed"), ("1 / 0", "inconclusive")],
)
def test_a_custom_checker_decides(tmp_path, verdict, status):
    write(
        tmp_path, {"even.py": f"import sys\nactual = open(sys.argv[3]).read()\nsys.exit({verdict})"}
    )
    text = f'compare = "custom"\nchecker = "{sys.executable} even.py"\n'
    text += '[[cases]]\ninput = 4\noutput = ""'
    assert gate(run(tmp_path, fenced(DOUBLES), "cases.toml", text), "tests").status == status


@pytest.mark.parametrize(
    ("compare", "expected", "actual", "same"),
    [
        ("exact", "1 2\n", "1 2\n", True),
        ("exact", "1 2\n", "1 2", False),
        ("whitespace", "1 2\n", " 1\n2", True),
        ("whitespace", "1 2", "12", False),
        ("numeric", "x 0.3", "x 0.30000001", True),
        ("numeric", "x 0.3", "y 0.3", False),
        ("numeric", "0.3", "0.31", False),
        ("numeric", "0.3", "NaN", False),
        ("numeric", "0.3", "0.3 0.3", False),
        ("numeric", "10000000", "10000001", False),
    ],
)
def test_comparisons(compare, expected, actual, same):
    assert matches(expected, actual, Cases(compare=compare)) is same


@pytest.mark.parametrize(
    ("path", "files"),
    [
        (".", {"a.in": "1\r\n", "a.out": "\ufeff2"}),
        ("c.jsonl", {"c.jsonl": '{"input": "1\\n", "output": 2}\r\n\r\n'}),
        ("c.jsonl", {"c.jsonl": '[\n{"name": null, "input": "1\\n", "output": 2}\n]'}),
        ("c.toml", {"c.toml": 'version = 1\n[[cases]]\ninput = "1\\n"\noutput = "2"'}),
    ],
)
def test_each_form_of_cases_reads_the_same(tmp_path, path, files):
    [case] = read_suite(write(tmp_path, files) / path).cases
    assert (case.input, case.output) == ("1\n", "2")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("c.json", "[{", "not valid JSON"),
        ("c.json", '[{"input": "1"}]', "case 1: `output` is missing"),
        ("c.jsonl", '{"output": "1"}\n{', "line 2: not valid JSON"),
        ("c.jsonl", '\n{"ouput": "1"}', "line 2: `ouput` is not known; did you mean `output`"),
        ("c.json", '["1"]', "case 1: it should have keys"),
        ("c.toml", 'compare = "Exact"', "did you mean `exact`"),
        ("c.toml", "tolerence = 1", "did you mean `tolerance`"),
        ("c.toml", "version = 2", "newer Guardrail"),
        ("c.toml", 'compare = "custom"', "go together"),
        ("c.toml", "", "holds no tests"),
        ("c.txt", "1 2", "holds no tests"),
        ("a.in", "1", "cannot read .*a.out"),
    ],
)
def test_a_faulty_file_of_tests_is_named(tmp_path, name, text, message):
    with pytest.raises(GuardrailError, match=message):
        run(tmp_path, fenced(DOUBLES), name, text)
