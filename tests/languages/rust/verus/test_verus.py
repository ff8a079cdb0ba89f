"""The Verus gate: on recordings, on a stand-in with made-up output, and on a real Verus.

`runs/` holds replies, and what Verus 0.2026.07.24 printed for each.
"""

import json
import re
import shutil
from pathlib import Path

import pytest

from guardrail.languages.rust.verus._output import read_output
from tests.gates.checking import check, fenced, gate, rules, script, write
from tests.support.command import guardrail
from tests.support.needs import shared_data

RUNS = Path(__file__).with_name("runs")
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
    # The labels count an unsupported feature as a failure. It says nothing of the proof.
    labels["unsupported-text-1"] = "inconclusive"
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
    """Makes a `verus` that gives this answer, if it is called as the real one must be."""

    def install(stdout, stderr="", code=0, folder=first_on_path, name="verus", edition="20??"):
        write(folder, {"stdout": stdout, "stderr": stderr})
        flags = f"input.rs --crate-type=lib --edition={edition} --error-format=json --output-json"
        return script(
            folder / name,
            f"""case "$*" in
            -) [ {name} = verus ] || read nothing;;
            --version) echo "  Version: 0.2026.07.24.a9099bc";;
            {flags.replace(" ", "?")}?--no-cheating) grep -q vstd "$1" || exit 9
                cat {folder}/stdout; cat {folder}/stderr >&2; exit {code};;
            esac""",
        )

    return install


@pytest.fixture
def replay(stand_in):
    """Checks a recorded run's reply, with a `verus` that says what the real one said."""

    def run(name, **options):
        stdout, stderr, code, reply = (
            (RUNS / f"{name}.{suffix}").read_text() for suffix in ("stdout", "stderr", "exit", "md")
        )
        stand_in(stdout, stderr, int(code), **options)
        return check(reply, gates=["verus"])

    return run


RECORDED = {
    "attributes": ("passed", ""),
    "bare": ("passed", ""),
    "success": ("passed", ""),
    "code-outside-verus": ("inconclusive", "`first` is outside `verus!`"),
    "nothing": ("inconclusive", "nothing to verify"),
    "println": ("inconclusive", "Unsupported constant type"),
    "unsupported-std": ("inconclusive", "sort_unstable` is not supported"),
    "rlimit": ("inconclusive", "Resource limit"),
    "old-builtin-name": ("failed", "unresolved import `builtin`"),
    "invented-lemma": ("failed", "lemma_no_such_thing"),
    "no-cheating": ("failed", "`admit` gives up"),
    "syntax-error": ("failed", "expected an expression"),
    "type-error": ("failed", "mismatched types"),
    "edition-2024": ("failed", "Rust 2024"),
    "index": ("failed", "help: Establish the callee's `requires`"),
    "main-breaks-requires": ("failed", "help: Establish the callee's `requires`"),
    "trait-postcondition": ("failed", "help: Establish the callee's `requires`"),
    "invariant": ("failed", "loop_isolation(false)"),
    "overflow": ("failed", "help: Bound each operand"),
    "postcondition": ("failed", "help: Assert the failed clause"),
}


@pytest.mark.parametrize("name", sorted(each.stem for each in RUNS.glob("*.md")))
def test_each_run_of_a_real_verus_gives_its_result(replay, name):
    report, (status, words) = replay(name), RECORDED[name]
    result = gate(report, "verus")
    said = " ".join([result.reason, *(finding.detail for finding in report.findings)])
    assert (result.status, words in said) == (status, True), said
    assert "assume_specification" not in said
    assert ("Add only proof" in said) == (status == "failed")


def test_cargo_s_run_counts_every_crate_of_the_user_s():
    stdout, stderr = ((RUNS / f"cargo-focus-right.{x}").read_text() for x in ("stdout", "stderr"))
    assert read_output(0, stdout, stderr)[::3] == ("passed", 1)
    assert read_output(0, stdout + results(verified=0), stderr)[::3] == ("passed", 1)


def test_the_edition_is_passed_on(stand_in):
    stand_in(results(), edition="2024")
    manifest = fenced('[package]\nname = "a"\nedition = "2024"', "toml")
    assert check(manifest + fenced(PROOF), gates=["verus"]).verdict == "passed"


def test_a_main_outside_verus_is_listed_as_not_verified(stand_in):
    stand_in(results())
    result = gate(check(fenced(PROOF + "\nfn main() { next(200); }"), gates=["verus"]), "verus")
    assert (result.status, result.details["not_verified"]) == ("passed", ["main"])


def test_a_hint_that_would_be_blocked_is_left_out(stand_in):
    record = json.loads(error("loop must have a decreases clause"))
    record["rendered"] = (
        "error: loop must have a decreases clause\n --> input.rs:5:13\n  |\n  = help: to disable "
        "this check, use #[verifier::exec_allows_no_decreases_clause] on the function\n"
    )
    stand_in("", json.dumps(record), 1)
    [finding] = check(fenced(PROOF), gates=["verus"]).findings
    assert "decreases n - i" in finding.detail
    assert "exec_allows" not in finding.detail


@pytest.mark.parametrize(
    "launcher",
    [
        'exec "{folder}/rust_verify" "$@"',
        'root="$(dirname "$0")/../elsewhere"; "$root/rust_verify" "$@"',
        'export VERUS_USE_RUSTUP=0; exec "{folder}/another_script" "$@"',
    ],
)
@pytest.mark.usefixtures("sandbox")
def test_verus_starts_in_the_sandbox_behind_any_script(stand_in, first_on_path, launcher):
    folder = first_on_path.parent / "elsewhere"
    stand_in(results(), folder=folder, name="rust_verify")
    script(folder / "another_script", f'exec {folder}/rust_verify "$@"')
    script(first_on_path / "verus", launcher.format(folder=folder))
    assert check(fenced(PROOF), gates=["verus"]).verdict == "passed"


@pytest.mark.parametrize(
    ("stdout", "said"),
    [(results(), r"ok +verus +0\.2026\.07\.24"), ("", "did not prove a small lemma")],
)
def test_doctor_has_verus_prove_a_lemma(stand_in, stdout, said):
    stand_in(stdout)
    assert re.search(said, " ".join(guardrail("doctor").stdout.split()))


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
    script(first_on_path / "verus", f'[ -z "$6" ] && cat {first_on_path}/stdout')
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
        f'[ "$1 $2 $7 $8 $9" = "verus focus --message-format=json -- --output-json" ] && '
        f'grep -q "verify = true" "$6" && grep -q 2026-07-27 "${{6%.toml}}.lock" && '
        f'{builds} $3 $4 $5 "$6" $7 && cat {first_on_path}/stdout',
    )
    source = "pub mod prelude { pub use crate::verus; }\n"
    source += "#[macro_export] macro_rules! verus { ($($t:tt)*) => {} }"
    for day in ("07-12-0122", "07-27-0206", "08-02-0110"):
        registry.publish("vstd", f"0.0.0-2026-{day}", source=source)
    files = {"Cargo.toml": '[package]\nname = "shop"\nedition = "2021"', "src/lib.rs": ""}
    project = write(tmp_path / "shop", files)
    for _ in range(2):
        report = check(fenced(f"// src/lib.rs\n{PROOF}"), project=project)
        assert (gate(report).status, gate(report, "verus").status) == ("passed", status), report


def test_warming_vstd_builds_it_with_verus(stand_in, first_on_path, registry):
    stand_in(results())
    script(first_on_path / "cargo-verus", 'echo "error: asked to $2" >&2; exit 1')
    registry.publish("vstd", "0.0.0-2026-07-27-0206")
    done = guardrail("gates", "warm", "vstd")
    assert "asked to focus" in " ".join((done.stdout + done.stderr).split())


@pytest.mark.skipif(not shutil.which("verus"), reason="Verus is not installed")
@pytest.mark.parametrize(("body", "expected"), [("n + 1", []), ("n", ["proof-failed"])])
def test_a_real_verus(body, expected):
    report = check(fenced(PROOF.replace("n + 1", body)), gates=["verus"])
    assert (rules(report), report.verdict) == (expected, "blocked" if expected else "passed")
