"""The `run` gate, for code that comes with no tests."""

import pytest

from guardrail.gates import _trials
from guardrail.languages import _runner
from guardrail.languages.rust.build.execution import _gate
from tests.execution.dialects import DIALECTS, every_language, interpreted
from tests.gates.checking import fenced

pytestmark = pytest.mark.usefixtures("sandbox")

CRASHES = {
    "python": "print([1, 2][5])",
    "javascript": "console.log([[1]][5][0]);",
    "ruby": "puts [1, 2].fetch(5)",
    "rust": 'let v = vec![1]; println!("{}", v[5]);',
}
HOARDS = {
    "python": "print(len([bytearray(100 << 20) for _ in range(12)]))",
    "javascript": "Array.from({ length: 12 }, () => Buffer.alloc(100 << 20, 1)).pop();",
    "ruby": 'puts Array.new(12) { "x" * (100 << 20) }.size',
    "rust": "std::hint::black_box(vec![1u8; 1200 << 20]);",
}
SERVES = {
    "python": "import socket\nsocket.create_server(('127.0.0.1', 0)).accept()",
    "javascript": "require('http').createServer().listen(0, '127.0.0.1');",
    "ruby": "require 'socket'\nTCPServer.new('127.0.0.1', 0).accept",
    "rust": 'std::net::TcpListener::bind("127.0.0.1:0").unwrap().accept().unwrap();',
}
CONNECTS = {
    "python": "import socket\nsocket.create_connection(('127.0.0.1', 9))",
    "javascript": "require('net').createConnection(9, '127.0.0.1');",
    "ruby": "require 'socket'\nSocket.tcp('127.0.0.1', 9)",
    "rust": 'std::net::TcpStream::connect("127.0.0.1:9").unwrap();',
}
READS_INPUT = {
    "python": "print(int(input()))",
    "javascript": "console.log(JSON.parse(require('fs').readFileSync(0, 'utf8')));",
    "ruby": "puts gets.chomp",
    "rust": DIALECTS["rust"].prints_double,
}
READS_A_FILE = {
    "python": "print(open('data.csv').read())",
    "javascript": "require('fs').readFileSync('data.csv');",
    "ruby": "puts File.read('data.csv')",
    "rust": 'std::fs::read("data.csv").unwrap();',
}


@pytest.fixture
def impatient(monkeypatch):
    for module in (_trials, _runner, _gate):
        monkeypatch.setattr(module, "RUN_SECONDS", 1.0)


@every_language
def test_a_program_that_ends_passes_and_one_that_crashes_fails(trial):
    assert trial.judge(trial.main("1 + 1;"), "run").status == "passed"

    result = trial.judge(trial.main(CRASHES[trial.language]), "run")
    assert [each.rule for each in trial.report.findings] == ["run-failed"]
    assert (trial.report.verdict, result.details["codehalu_subclass"]) == (
        "blocked",
        "structure-access",
    )


@every_language
@pytest.mark.usefixtures("impatient")
def test_a_hang_fails(trial):
    result = trial.judge(trial.main(f"{trial.dialect.spins};"), "run")
    assert (result.status, result.reason) == (
        "failed",
        "`the program` was stopped at the limit of 1 s",
    )


@every_language
def test_runaway_memory_fails(trial):
    result = trial.judge(trial.main(HOARDS[trial.language]), "run", gate_memory_mb=600)
    classes = [result.details.get(key) for key in ("failure", "codehalu_subclass")]
    assert classes == ["resource-limit", "physical-constraint"], result


@every_language
@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize(
    "programs",
    [SERVES, CONNECTS, READS_INPUT, READS_A_FILE],
    ids=["server", "network", "input", "file"],
)
def test_a_program_that_wants_what_it_cannot_have_is_inconclusive(trial, programs):
    result = trial.judge(trial.main(programs[trial.language]), "run")
    assert (result.status, result.details["tests_set_aside"]) == ("inconclusive", 1), result


@every_language
def test_definitions_alone_are_not_passed(trial):
    assert "no program to run" in trial.judge(trial.function(), "run").reason
    assert trial.report.verdict == "unverified"


@every_language
def test_its_own_tests_are_run_and_one_that_disagrees_only_warns(trial):
    tests = fenced(trial.tests(), trial.language)
    result = trial.judge(trial.function() + tests, "run")
    assert (result.status, result.details["tests_passed"]) == ("passed", 2), result

    result = trial.judge(trial.function("n * n") + tests, "run")
    actions = [each.action for each in trial.report.findings if each.rule == "run-failed"]
    assert (result.status, actions) == ("inconclusive", ["warn"]), result


@pytest.mark.parametrize("language", ["python"])
@pytest.mark.parametrize(
    ("body", "status"), [("n * 2", "passed"), ("n", "inconclusive"), ("n / 0", "failed")]
)
def test_examples_in_a_docstring_are_run(trial, body, status):
    code = f'def double(n):\n    """\n    >>> double(2)\n    4\n    """\n    return {body}'
    assert trial.judge(fenced(code, "python"), "run").status == status


@interpreted
def test_an_example_of_use_goes_on_from_the_block_before_it(trial):
    assert trial.judge(trial.function() + trial.main("double(1)"), "run").status == "passed"


@interpreted
@pytest.mark.parametrize("has_name", [False, True])
def test_an_excerpt_is_not_failed_for_a_name_that_the_reader_supplies(trial, has_name):
    name = f"`show.{trial.dialect.test_file.rpartition('.')[2]}`:\n\n" * has_name
    assert "excerpt" in trial.judge(name + trial.main("table.show(5)"), "run").reason


@every_language
def test_a_crash_that_a_comment_announces_is_not_failed(trial):
    comment = "#" if trial.language in ("python", "ruby") else "//"
    crash = f"\n{comment} This raises an error:\n{CRASHES[trial.language]}\n"
    assert trial.judge(trial.main(crash), "run").status == "inconclusive"


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "import threading\nthreading.Thread(target=lambda: 1 / 0).start()"),
        ("ruby", "thread = Thread.new { 1 / 0 }\nThread.pass while thread.alive?"),
        ("rust", "let _ = std::thread::spawn(|| panic!()).join();"),
    ],
)
def test_a_program_whose_thread_dies_is_not_passed(trial, code):
    assert "lost a thread" in trial.judge(trial.main(code), "run").reason


@interpreted
def test_a_block_that_does_not_parse_is_left_to_the_builds_gate(trial):
    assert "not whole code" in trial.judge(trial.main("f(1)\n<p>Hello</p> ]"), "run").reason


@pytest.mark.parametrize("language", ["python"])
@pytest.mark.parametrize("use", ["hello()", ""])
def test_a_package_that_is_not_here_is_not_held_against_the_code(trial, use):
    code = f'''def hello():
    """
    >>> hello()
    """
    try:
        import greet
    except ImportError:
        raise RuntimeError("install greet")
{use}'''
    assert "needs what is not here" in trial.judge(fenced(code, "python"), "run").reason
