"""`guardrail check`, with real cargo against a registry on loopback."""

import json
from pathlib import Path

import pytest

from tests.support.command import guardrail

pytestmark = pytest.mark.usefixtures("registry")

GOOD = "fn main() { greet::hello(); }\n"
INVENTED = "use zorblax::Thing;\nfn main() {}\n"


def check(code, *arguments, **variables):
    done = guardrail("check", "-", "--format", "json", *arguments, stdin=code, **variables)
    return done.returncode, json.loads(done.stdout)


def statuses(report, part):
    return {each.get("gate") or each["name"]: each["status"] for each in report[part]}


def test_a_real_crate_is_looked_up_fetched_and_compiled():
    code, report = check(GOOD)
    assert (code, report["verdict"]) == (0, "passed")
    assert statuses(report, "crates") == {"greet": "registry"}
    assert statuses(report, "gates") == {
        "lockfile": "passed",
        "cargo": "passed",
        "verus": "skipped",
    }


@pytest.mark.parametrize(
    ("source", "rule", "cargo"),
    [
        (INVENTED, "invented-crate", "skipped"),
        ("fn main() { greet::goodbye(); }", "fabricated-api", "failed"),
        ('fn main() { let _: u8 = "one"; }', "build-error", "failed"),
    ],
)
def test_a_mistake_is_blocked_under_its_rule(source, rule, cargo):
    code, report = check(source)
    assert (code, report["verdict"]) == (1, "blocked")
    assert [finding["rule"] for finding in report["findings"]] == [rule]
    assert statuses(report, "gates")["cargo"] == cargo


def test_an_outage_is_unknown_and_never_hallucinated(registry):
    registry.fail(503)
    code, report = check(INVENTED, GUARDRAIL_INDEX_URL=registry.url)
    assert (code, statuses(report, "crates")) == (3, {"zorblax": "unknown"})


def test_without_cargo_the_code_is_unverified(tmp_path):
    nowhere = {"PATH": tmp_path, "HOME": tmp_path, "RUSTUP_HOME": tmp_path}
    code, report = check("fn main() {}", **nowhere)
    assert (code, statuses(report, "gates")["cargo"]) == (3, "unavailable")


def test_a_closed_inventory_keeps_names_from_the_registry(registry):
    Path("crates.txt").write_text("serde\n")
    code, report = check(GOOD, "--inventory", "crates.txt")
    assert (code, registry.requests) == (1, [])
    assert "not in the inventory" in report["findings"][0]["message"]


def test_an_inventory_may_name_its_language():
    Path("crates.txt").write_text("serde\n")
    code, report = check(GOOD, "--languages", "all", "--inventory", "rust=crates.txt")
    assert (code, statuses(report, "crates")) == (1, {"greet": "hallucinated"})


def test_a_check_is_logged():
    run = check(INVENTED)[1]["run_id"]
    assert "blocked" in guardrail("audit", "list").stdout
    assert "zorblax" in guardrail("audit", "show", run).stdout


@pytest.mark.parametrize(
    ("arguments", "variables", "cause"),
    [
        (["absent.rs"], {}, "absent.rs"),
        (["picture.rs"], {}, "not text"),
        (["main.rs", "--inventory", "absent.txt"], {}, "absent.txt"),
        (["main.rs", "--project", "absent"], {}, "absent"),
        (["main.rs", "--languages", "rsut"], {}, "did you mean `rust`"),
        (["main.rs", "--gates", "crago"], {}, "did you mean `cargo`"),
        (["main.rs"], {"GUARDRAIL_MAX_REGENERATIONS": "many"}, "GUARDRAIL_MAX_REGENERATIONS"),
    ],
)
def test_bad_input_gives_one_message_and_exit_code_2(arguments, variables, cause):
    Path("main.rs").write_text(GOOD)
    Path("picture.rs").write_bytes(b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00\x01\xff")
    done = guardrail("check", *arguments, **variables)
    [message] = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in message
