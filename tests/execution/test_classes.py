"""Each failure has our kind and CodeHalu's class, and the audit log counts both."""

import pytest

from tests.audit.logs import Log
from tests.execution.dialects import CALLS

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("sandbox")]

SUBCLASSES = {
    "mapping/data-compliance": ("n + 'a'", "BigInt(n) + 1", "n + 'a'", "6 / (n - n)"),
    "mapping/structure-access": ("{}[n]", "[][n].size", "{}.fetch(n)", "vec![1][n as usize + 1]"),
    "naming/identity": ("n.doubled", "n.doubled()", "n.doubled", "n.doubled()"),
    "naming/external-source": (
        "exec('from json import turbo')",
        "import(\"data:text/javascript,import { turbo } from 'node:fs'\")",
        None,
        "{ use std::turbo; n }",
    ),
    "resource/physical-constraint": (
        "double(n)",
        "double(n)",
        "double(n)",
        "std::hint::black_box(double(n)) / 3",
    ),
    "resource/calculation-boundary": (
        "2.0 ** (n + 5000)",
        "new Array(-1)",
        "(1 / 0.0).to_i",
        "(n + 2) * i64::MAX",
    ),
    "logic/deviation": ("n + 1",) * 4,
}
CASES = [
    (language, expected, body)
    for expected, bodies in SUBCLASSES.items()
    for language, body in zip(("python", "javascript", "ruby", "rust"), bodies, strict=True)
    if body
]


def class_in(details):
    return f"{details['codehalu_class']}/{details['codehalu_subclass']}"


@pytest.mark.parametrize(("language", "expected", "body"), CASES)
def test_an_error_has_its_class(trial, expected, body):
    result = trial.with_cases(trial.function(body), CALLS[1:])
    assert (result.status, class_in(result.details)) == ("failed", expected), result


@pytest.mark.parametrize("language", ["python"])
def test_each_failure_has_its_own_class_and_evidence(trial):
    details = trial.with_cases(trial.function("6 // n")).details
    assert [(class_in(each), each["codehalu_evidence"][:33]) for each in details["failures"]] == [
        ("mapping/data-compliance", "`case 1` raised ZeroDivisionError"),
        ("logic/deviation", "`case 2` returned the wrong value"),
    ]


@pytest.mark.parametrize("language", ["python"])
@pytest.mark.parametrize("content", ["full", "hashes"])
def test_the_log_counts_them(trial, content):
    address = str(trial.folder / "audit.db")
    for body in ("n * n", "n * n * n", "{}['secret']", "n * 2"):
        trial.with_cases(trial.function(body), audit=address, audit_content=content)
    log = Log(address)
    stats = log.json("stats")
    assert stats["codehalu"] == {"logic/deviation": 2, "mapping/structure-access": 1}
    assert stats["failure_kinds"] == {"reasoning": 2, "mapping": 1}
    assert "logic/deviation" in log.run("stats")
    log.run("report", "-o", trial.folder / "report.html")
    assert ">logic/deviation<" in (trial.folder / "report.html").read_text()
    assert ("secret" in log.run("export")) == (content == "full")
