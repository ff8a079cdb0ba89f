"""`guardrail inventory`, and the evidence that reaches a report."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from typer.testing import CliRunner

from guardrail import Guard, GuardrailError
from guardrail_adapters.cli._app import build_app
from tests.inventory.asking import days_ago
from tests.support.command import guardrail
from tests.support.dump import Dump


def before():
    dump = Dump().add("kept", description="Tunes a zither\x1b[31m", features={"fast": []})
    return dump.add("grown", ["1.0.0", "1.1.0"], yanked=["1.0.0"]).add("deleted").add("retaken")


def after():
    dump = Dump().add("kept", downloads=10**6).add("added").delete("deleted")
    dump.add("grown", ["1.0.0", "1.1.0", "2.0.0"], yanked=["1.1.0"])
    return dump.add("retaken", created="2026-02-20")


def run(*arguments):
    arguments = ["inventory", *map(str, arguments)]
    return CliRunner().invoke(build_app("inventory"), arguments, catch_exceptions=False)


def facts(*arguments):
    return json.loads(run(*arguments, "--format", "json").stdout)


def test_import_says_what_it_made_and_check_then_cites_it(tmp_path):
    done = guardrail("inventory", "import", before().write(tmp_path / "db-dump.tar.gz"))
    assert (done.returncode, "Reading..." in done.stderr) == (0, True)
    assert "dump of 2026-03-01, 4 crates, 5 versions" in done.stdout
    done = guardrail("check", "-", "--gates", "none", "--format", "json", stdin="use kept::A;")
    report = json.loads(done.stdout)
    assert report["verdict"] == "passed"
    assert report["inventory"]["snapshot"] == facts("info")["snapshot"]


def test_the_report_and_the_log_record_the_evidence(load, registry):
    digest = Path(load(before())).stem
    registry.publish("since")
    guard = Guard(offline=False, index_url=registry.url, lookup_timeout=60, gates=[])
    report = guard.check("use kept::A;\nuse since::B;")
    answers = {answer.package: answer for answer in report.answers}
    assert (answers["kept"].source, answers["since"].source) == ("snapshot", "live")
    assert report.inventory["live"] == registry.url
    assert report.inventory["advisories"] == {"loaded": False}
    del guard
    logged = guardrail("audit", "export").stdout
    for fact in (digest, report.inventory["aliases"], answers["since"].as_of):
        assert fact in logged


def test_info_shows_each_layer(load, tmp_path, monkeypatch):
    assert "none; `guardrail inventory import`" in run("info").stdout
    old, new = Path(load(before())).stem, Path(load(after())).stem
    denial = {"name": "openssl", "reason": "we use rustls", "expires": str(days_ago(1))}
    monkeypatch.setenv("GUARDRAIL_DENY", json.dumps([denial]))
    shown = " ".join(run("info").stdout.split())
    assert f"{new} (verified)" in shown
    assert f"also kept {old[:12]}" in shown
    assert "deny openssl: we use rustls (expired on" in shown
    assert "advisories none loaded" in shown
    assert facts("info", "--inventory", old[:6])["snapshot"]["hash"] == old


def test_info_notices_a_changed_snapshot_and_an_import_mends_it(load):
    (path := Path(load(before()))).chmod(0o644)
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("DELETE FROM crates WHERE key = 'kept'")
    with pytest.raises(GuardrailError, match="do not match its hash"):
        run("info")
    load(before())
    assert run("info").exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["kept"], 0, "kept exists (snapshot)"),
        (["kept@1", "--features", "fast"], 0, "features fast"),
        (["kept", "--features", "fast,fsat"], 1, "has no feature `fsat` (try fast)"),
        (["grown@9"], 1, "the latest is 1.1.0"),
        (["kept", "keppt"], 1, "keppt is not in the inventory (snapshot) nearest kept"),
        (["std"], 0, "std exists (built in)"),
    ],
)
def test_lookup(load, arguments, code, words):
    result = run("lookup", *arguments, "--inventory", load(before()))
    assert result.exit_code == code
    assert words in " ".join(result.stdout.split())
    assert "\x1b" not in result.stdout


def test_lookup_exits_3_when_it_cannot_know():
    assert run("lookup", "serde", "serde_jsonn").exit_code == 3
    assert run("lookup", "serde@9").exit_code == 3
    known, unknown = facts("lookup", "xml", "serde_jsonn")
    assert (known["existence"], known["crate"]["package"]) == ("exists", "xml-rs")
    assert (unknown["existence"], unknown["nearest"][0]) == ("unknown", "serde_json")


def test_search(load):
    assert run("search", "parse", "JSON").stdout.startswith("serde_json ")
    assert len(facts("search", "parse JSON", "--limit", 2)) == 2
    assert "No crate matches" in run("search", "zither").stdout
    load(before())
    assert run("search", "zither").stdout == "kept  Tunes a zither\\x1b[31m\n"


def test_diff_of_two_snapshots(load):
    old = Path(load(before())).stem
    load(after())
    assert run("diff", old[:8]).stdout.splitlines() == [
        "+ added",
        "- deleted: deleted on 2026-02-01",
        "~ grown: published 2.0.0; yanked 1.1.0; unyanked 1.0.0",
        "~ retaken: registered anew on 2026-02-20",
        "1 added, 1 removed, 2 changed",
    ]
    assert facts("diff", old, old) == []


def test_diff_of_a_list_and_a_snapshot(load, tmp_path):
    (tmp_path / "list").write_text("kept\ngrown\ndeleted\nours\n")
    changes = facts("diff", tmp_path / "list", load(before()))
    assert [(c["package"], c["kind"]) for c in changes] == [
        ("ours", "removed"),
        ("retaken", "added"),
    ]


def test_diff_needs_two_sides(tmp_path):
    with pytest.raises(GuardrailError, match="no snapshot is in use"):
        run("diff", tmp_path)
    with pytest.raises(GuardrailError, match="no snapshots have a hash that begins with abcd"):
        run("diff", "abcd", "abcd")
