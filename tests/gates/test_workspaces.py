"""Warm workspaces and cached results never turn broken code into a pass."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from guardrail import Blocked, Guard, report_of
from tests.gates.checking import check, fenced, gate, write
from tests.support.command import guardrail


def program(number, *, broken):
    """Both kinds are equally long, so that only their contents tell them apart."""
    return fenced(f"fn main() {{ let _n{number}: {'i8' if not broken else 'u8'} = -1; }}")


def home():
    return Path(os.environ["GUARDRAIL_HOME"])


def test_broken_code_straight_after_good_code_fails():
    reports = [check(program(number, broken=number % 2)) for number in range(6)]
    assert [gate(report).status for report in reports] == ["passed", "failed"] * 3


def test_sixteen_checks_at_once_each_get_their_own_result():
    guard = Guard(audit=False, gate_timeout=600)
    with ThreadPoolExecutor(16) as pool:
        reports = list(pool.map(guard.check, (program(n, broken=n % 2) for n in range(16))))
    assert [report.verdict for report in reports] == ["passed", "blocked"] * 8
    assert all(f"_n{n}:" in reports[n].findings[0].detail for n in range(1, 16, 2))


@pytest.mark.parametrize("broken", [False, True])
def test_a_result_is_remembered_and_still_points_into_each_reply(broken):
    first, again = (check(lead + program(0, broken=broken)) for lead in ("", "Here:\n\n"))
    assert [gate(each).details["cached"] for each in (first, again)] == [False, True]
    assert first.verdict == again.verdict
    assert [each.line + 2 for each in first.findings] == [each.line for each in again.findings]


def test_a_damaged_cache_costs_only_time():
    check(program(0, broken=True))
    for file in home().glob("gates/*/cache/*/*"):
        file.write_bytes(file.read_bytes()[:20])
    result = gate(check(program(0, broken=True)))
    assert (result.status, result.details["cached"]) == ("failed", False)


def test_kept_builds_stay_under_the_cap(registry):
    registry.publish("greet", source="pub fn hello() {}", files={"data.txt": "x" * 2_000_000})
    reply = fenced("fn main() { greet::hello(); }")
    assert check(reply, workspace_cache_mb=1).verdict == "passed"
    assert sum(file.lstat().st_size for file in home().glob("gates/**/*")) < 1 << 20
    assert check(reply.replace("main()", "main( )")).verdict == "passed"


def test_a_home_that_cannot_be_written_is_inconclusive(tmp_path):
    result = gate(check(program(0, broken=False), home=write(tmp_path, {"file": ""}) / "file"))
    assert (result.status, "work folder" in result.reason) == ("inconclusive", True)


def test_a_home_with_spaces_inside_another_workspace_works(tmp_path):
    write(tmp_path, {"Cargo.toml": "[workspace]", ".cargo/config.toml": 'build.rustc = "false"'})
    reply = fenced("// src/main.rs\nmod a;\nfn main() {}\n// src/a.rs\nfn f() {}")
    assert check(reply, home=tmp_path / "my state é").verdict == "passed"


def test_without_cargo_the_gate_is_unavailable(tmp_path):
    done = guardrail("check", "-", stdin=program(0, broken=False), PATH=tmp_path)
    assert (done.returncode, "cargo is not installed" in done.stdout) == (3, True)


def test_diagnostics_go_back_to_the_model_only_where_policy_asks():
    def model(*, messages):
        asked.append(messages[-1]["content"])
        return fenced(
            f"fn main() {{ vec![1].{'psh' if len(asked) < 3 else 'push'}({len(asked)}); }}"
        )

    asked, task = [], [{"role": "user", "content": "Push a number."}]
    with pytest.raises(Blocked, match="repair=True"):
        Guard().wrap(model)(messages=task)
    assert report_of(Guard(repair=True).wrap(model)(messages=task)).verdict == "passed"
    assert "`psh`" in asked[2]
    assert "`push`" in asked[2]
