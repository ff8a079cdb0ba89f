"""The Verus gate: on public recordings, on a stand-in with made-up output, and on a real Verus."""

import json
import re
import shutil

import pytest

from guardrail.languages.rust.verus._output import read_output
from tests.gates.checking import check, fenced, gate, rules, script, write
from tests.support.needs import shared_data

CLEAN = {"encountered-error": False, "success": True, "verified": 1, "errors": 0}
PROOF = """use vstd::prelude::*;
verus! {
fn next(n: u8) -> (r: u8)
    requires n < 100,
    ensures r > n,
{
    n + 1
}
}"""


def results(**changes):
    kept = {key: value for key, value in (CLEAN | changes).items() if value is not None}
    return json.dumps({"verification-results": kept}, indent=2)


def error(message, file="input.rs", line=5, code=None):
    span = {"file_name": file, "line_start": line, "column_start": 13, "is_primary": True}
    return json.dumps({"level": "error", "message": message, "spans": [span], "code": code})


def test_each_public_recording_reads_as_its_label_says():
    folder = shared_data("verus")
    row = r"^\| (\S+?)\.(?:log|stdout\.json|stderr\.jsonl) \|.*\| (passed|failed|inconclusive) \|"
    labels = dict(re.findall(row, (folder / "SOURCES.md").read_text(), re.MULTILINE))
    assert len(labels) > 20
    read = {}
    for stem, label in labels.items():
        texts = {file.suffix: file.read_text() for file in folder.glob(f"{stem}.*")}
        stdout = texts.get(".json") or texts.get(".log", "")
        # The exit codes were not recorded. Zero is the one that could hide a failure.
        read[stem] = read_output(0, stdout, texts.get(".jsonl", "")).status
        assert label == "passed" or read_output(1, stdout, texts.get(".jsonl", "")).status == label
    assert read == labels


@pytest.mark.parametrize(
    ("code", "stdout", "stderr", "status"),
    [
        (0, results(), "", "passed"),
        (0, "note: {junk}\n" + results(), "plain text", "passed"),
        (0, results(verified=0), "", "inconclusive"),
        (0, results(verified=900) + results(verified=0), "", "inconclusive"),
        (0, results(success=None), "", "inconclusive"),
        (128, results(), "", "inconclusive"),
        (0, "", "", "inconclusive"),
        (0, results()[:-20], "", "inconclusive"),
        (0, results(), "thread 'rustc' panicked at a.rs:1:1:", "inconclusive"),
        (1, results(errors=1), error("Resource limit (rlimit) exceeded"), "inconclusive"),
        (0, results(), '{"level": "error", "message": "x", "spans": [{}]}', "inconclusive"),
        (0, results(), '{"level": "error", "message": "x", "rendered": [1]}', "inconclusive"),
        (0, results(), '{"level": "error", "message": ""}', "inconclusive"),
        (0, f"verification results:: {'9' * 5000} verified, 0 errors", "", "inconclusive"),
        (0, results(), error("mismatched types"), "failed"),
        (1, results(errors=1, success=False), "", "failed"),
    ],
)
def test_only_a_whole_clean_run_that_proved_something_passes(code, stdout, stderr, status):
    assert read_output(code, stdout, stderr).status == status


@pytest.fixture
def stand_in(first_on_path):
    """Makes a `verus` that gives a made-up answer, if it is called as the real one must be."""

    def install(stdout, stderr="", code=0):
        write(first_on_path, {"verus-root": "", "stdout": stdout, "stderr": stderr})
        flags = "input.rs --crate-type=lib --error-format=json --output-json --no-cheating"
        answer = f"cat {first_on_path}/stdout; cat {first_on_path}/stderr >&2; exit {code}"
        script(
            first_on_path / "verus", f'[ "$*" = "{flags}" ] && grep -q next "$1" && {{ {answer}; }}'
        )

    return install


def test_verus_decides_where_cargo_cannot(stand_in):
    stand_in(results())
    report = check(fenced(f"// vstd.rs\n{PROOF}"))
    assert [each.status for each in report.gates] == ["skipped", "passed"]
    assert (report.verdict, gate(report, "verus").details["verified"]) == ("passed", 1)


def test_a_run_that_verified_nothing_is_not_a_pass(stand_in):
    stand_in(results(verified=0))
    assert check(fenced(PROOF)).verdict == "unverified"


def test_a_failed_proof_points_into_the_reply(stand_in):
    stand_in(results(errors=1, success=False), error("postcondition not satisfied"), 1)
    [finding] = check("Proof:\n" + fenced(PROOF)).findings
    assert (finding.rule, finding.line, finding.column) == ("proof-failed", 7, 13)


def test_a_proof_that_leans_on_code_not_shown_is_inconclusive(stand_in):
    stand_in("", error("cannot find function `sorted` in this scope", code={"code": "E0425"}), 1)
    assert gate(check(fenced(PROOF)), "verus").status == "inconclusive"


def test_what_the_user_takes_on_trust_turns_no_cheating_off(stand_in, first_on_path):
    stand_in(results())
    script(first_on_path / "verus", f'[ -z "$5" ] && cat {first_on_path}/stdout')
    trusted = "#[verifier::external_body]\nfn clock() -> u8 { 0 }\n"
    reply = fenced(PROOF.replace("fn next", trusted + "fn next"))
    result = gate(check(reply, fenced(trusted)), "verus")
    assert (result.status, result.details["no_cheating"]) == ("passed", False)


def test_plain_rust_skips_verus_and_verus_code_needs_it():
    assert gate(check(fenced("fn ensures(requires: u8) {}")), "verus").status == "skipped"
    if not shutil.which("verus"):
        assert gate(check(fenced(PROOF)), "verus").status == "unavailable"


@pytest.mark.parametrize(
    ("builds", "status"), [("cargo check", "passed"), ("true", "inconclusive")]
)
def test_a_project_is_verified_through_cargo_every_time(
    stand_in, first_on_path, registry, tmp_path, builds, status
):
    stand_in(results())
    script(
        first_on_path / "cargo-verus",
        f'[ "$1 $2 $7 $8 $9" = "verus verify --message-format=json -- --output-json" ] && '
        f'grep -q "verify = true" "$6" && {builds} $3 $4 $5 "$6" $7 && cat {first_on_path}/stdout',
    )
    source = "pub mod prelude { pub use crate::verus; }\n"
    source += "#[macro_export] macro_rules! verus { ($($t:tt)*) => {} }"
    registry.publish("vstd", "0.0.0-2025-01-01", source=source)
    files = {"Cargo.toml": '[package]\nname = "shop"\nedition = "2021"', "src/lib.rs": ""}
    project = write(tmp_path / "shop", files)
    for _ in range(2):
        report = check(fenced(f"// src/lib.rs\n{PROOF}"), project=project)
        assert (gate(report).status, gate(report, "verus").status) == ("passed", status), report


@pytest.mark.skipif(not shutil.which("verus"), reason="Verus is not installed")
@pytest.mark.parametrize(("body", "expected"), [("n + 1", []), ("n", ["proof-failed"])])
def test_a_real_verus(body, expected):
    report = check(fenced(PROOF.replace("n + 1", body)), gates=["verus"])
    assert (rules(report), report.verdict) == (expected, "blocked" if expected else "passed")
