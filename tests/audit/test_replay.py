import shutil
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from guardrail import Guard
from guardrail._answers import Answer, Question
from guardrail._artifacts import Artifact, Inspection, Subject
from guardrail._policy import Gated, combine, judge
from guardrail._report import Crate, Finding, GateResult, Report
from guardrail.audit import _log
from guardrail.audit.reading import _replay
from guardrail.edge import Request, load_settings
from guardrail.languages import SIGNS, language_named
from tests.audit.guards import converse, listing, using
from tests.audit.logs import Log
from tests.support.registry import Registry

pytestmark = pytest.mark.filterwarnings("ignore::guardrail.UnverifiedWarning")

MANIFEST = '```toml\n[dependencies]\nrand = "0.9"\nzorblax = "1"\n```'
RUNS = {
    "clean": ([using("rand")], {}),
    "repaired": ([using("zorblax"), using("regexx"), using("regex")], {}),
    "blocked": ([using("zorblax")], {"max_regenerations": 0}),
    "no code in the end": ([using("zorblax"), "Sorry."], {}),
    "manifest and command": ([MANIFEST, "```sh\ncargo add rand\n```"], {}),
    "own policy": ([using("zorblax")], {"rules": {"invented-crate": "warn"}}),
    "allowed": ([using("zorblax")], {"rules": {"invented-crate": "allow"}}),
    "denied": ([using("rand"), using("regex")], {"deny": ["rand"]}),
    "monitored": ([using("zorblax")], {"monitor": True}),
    "ambiguous": ([using("my_crate")], {}),
    "registry down": ([using("zorblax")], {"inventory": None}),
    "redacted": (['```rust\nuse rand::Rng;\nconst TOKEN: &str = "hunter22";\n```'], {}),
    "cut off": (["```rust\nuse rand::Rng;\nuse reg"], {"max_regenerations": 0}),
}


@pytest.mark.parametrize(("replies", "settings"), RUNS.values(), ids=RUNS)
def test_recorded_evidence_gives_the_same_result_with_no_inventory(log, replies, settings):
    converse(log, *replies, **settings)
    listing(log, "rand", "regex").unlink()
    head = log.head()
    [replay] = log.json("replay", "last")
    assert replay["result"] == "same"
    assert replay["attempts"][0]["now"] == log.events()[1]["verdict"]
    assert log.head() == head


def test_the_code_is_really_judged_again(log, monkeypatch):
    converse(log, using("zorblax"), using("rand"))
    inspect = "guardrail.languages.rust.names._inspect.inspect"
    monkeypatch.setattr(inspect, lambda subject, ask: Inspection(subject))
    assert "attempt 1: was blocked, now passed" in log.run("replay", code=1)


@pytest.fixture
def registry(monkeypatch):
    with Registry() as registry:
        monkeypatch.setenv("GUARDRAIL_INDEX_URL", registry.url)
        monkeypatch.delenv("GUARDRAIL_OFFLINE")
        yield registry


@pytest.mark.parametrize("content", ["full", "hashes"])
def test_an_invented_name_that_was_since_registered_raises_the_alarm(log, registry, content):
    converse(log, using("zorblax"), using("rand"), audit_content=content)
    registry.publish("zorblax", published=f"{datetime.now(UTC):%FT%TZ}")
    output = log.run("replay", "--today", code=1)
    assert "ALERT: the invented name `zorblax` now exists" in output
    assert "+ regenerate[suspect-crate]" in output
    assert registry.downloads == []


def test_a_name_that_is_still_free_changes_nothing(log, registry):
    converse(log, using("zorblax"), using("rand"))
    converse(log, "No code.")
    assert "1 run with code: 1 same" in log.run("replay", "--today")
    assert "zorblax" in registry.names_asked


def test_an_outage_is_neither_a_change_nor_an_all_clear(log, registry):
    converse(log, using("zorblax"), using("rand"))
    registry.fail(503)
    [replay] = log.json("replay", "--today", code=3)
    assert (replay["result"], replay["attempts"][0]["now"]) == ("unverified", "blocked")


@pytest.mark.parametrize("content", ["full", "hashes"])
def test_todays_policy_is_applied(log, monkeypatch, content):
    converse(log, using("rand"), audit_content=content)
    monkeypatch.setenv("GUARDRAIL_DENY", "rand")
    output = log.run("replay", "last", "--inventory", listing(log, "rand"), code=1)
    assert "was passed, now blocked" in output
    assert "+ regenerate[unsafe-crate]" in output


def test_code_that_never_reached_the_gates_is_not_called_passed(log):
    converse(log, using("zorblax"), gates=["cargo"], max_regenerations=0)
    [replay] = log.json("replay", "--inventory", listing(log, "zorblax"), code=1)
    assert (replay["registered"], replay["attempts"][0]["now"]) == (
        {"zorblax": "zorblax"},
        "unverified",
    )


def test_hashes_alone_cannot_be_judged_again(log):
    converse(log, using("zorblax"), using("rand"), audit_content="hashes")
    assert "only hashes were kept" in log.run("replay", "last", code=3)


def test_names_that_were_private_then_are_not_sent_to_the_registry_now(log, registry, tmp_path):
    project = tmp_path / "app"
    project.mkdir()
    manifest = '[package]\nname = "app"\n[dependencies]\nbilling_core = { path = "../b" }\n'
    (project / "Cargo.toml").write_text(manifest)
    converse(log, using("billing_core"), project=project)
    converse(log, using("listed_only"), inventory=listing(log, "listed_only"))
    converse(log, using("acme_auth"), using("rand"), private_prefixes=["acme"])
    shutil.rmtree(project)
    assert "3 same" in log.run("replay", "--today")
    assert registry.names_asked == []
    assert "the record stands for `billing_core`" in log.run("replay", log.ids()[-1])


def test_a_check_with_no_model_is_replayed_too(log):
    Guard(audit=log.address, inventory=listing(log, "rand"), gates=[]).check(using("zorblax"))
    assert "attempt 1: blocked, as it was" in log.run("replay", "last")


def record_check(log, *parts):
    """Logs the verdict on these pairs of an inspection and what the gates made of it."""
    judgement = combine([judge(inspection, gated, load_settings()) for inspection, gated in parts])
    subject = Subject(tuple(each for part, _ in parts for each in part.subject.artifacts))
    run = log.writer.begin(Request("check"), inventory={})
    run.decided(Report(**vars(judgement)), [subject], released=judgement.verdict != "blocked")


def inspected(code, language="rust", inspect=None, existence="absent"):
    def ask(questions):
        return [Answer(question, existence, "list") for question in questions]

    subject = Subject((Artifact("source", code, language=language),))
    return (inspect or language_named(language).inspect)(subject, ask)


@pytest.mark.parametrize("stores_causes", [True, False], ids=["now", "first release"])
@pytest.mark.parametrize(("settled", "verdict"), [({"my_crate"}, "passed"), ((), "unverified")])
def test_a_name_is_settled_only_if_the_compiler_settled_it(
    log, monkeypatch, stores_causes, settled, verdict
):
    if not stores_causes:
        monkeypatch.setattr(
            _log, "_JUDGEMENT_FIELDS", _log._JUDGEMENT_FIELDS - {"unchecked_causes"}
        )
    gated = Gated((GateResult(gate="cargo", status="passed"),), settled=frozenset(settled))
    record_check(log, (inspected("use my_crate::Thing;"), gated))
    assert ("unchecked_causes" in log.events()[1]) == stores_causes
    [replay] = log.json("replay", "last")
    assert (replay["result"], replay["attempts"][0]["now"]) == ("same", verdict)


def test_hashes_keep_a_gates_cause_without_the_code_that_it_quotes(tmp_path):
    log = Log(tmp_path / "audit.db", audit_content="hashes")
    # The report shows only the worse of a gate's two results, but has a cause for each.
    unsure = [GateResult(gate="cargo", status="inconclusive", reason=f"at `hush{n}`") for n in "12"]
    record_check(log, *((inspected("fn f() {}"), Gated((result,))) for result in unsure))
    causes = log.events()[1]["unchecked_causes"]
    assert {(each["name"], each["status"]) for each in causes} == {("cargo", "inconclusive")}
    assert "hush" not in log.everything_stored()


def inspect_toy(subject, ask):
    """A language whose whole program is the name of one package."""
    [answer] = ask([Question(name := subject.artifacts[0].text, True, language="toy")])
    if answer.existence == "exists":
        return Inspection(subject, (Crate(name=name, status="registry"),), answers=(answer,))
    finding = Finding(rule="invented-crate", name=name, file="", line=1, column=1, message="no")
    return Inspection(
        subject, (Crate(name=name, status="hallucinated"),), (finding,), (), (answer,)
    )


@pytest.mark.parametrize(
    ("in_rust", "invented"), [("exists", ["toy:zorblax"]), ("absent", ["toy:zorblax", "zorblax"])]
)
def test_one_name_in_two_languages_is_two_names(log, monkeypatch, in_rust, invented):
    rust = inspected("use zorblax::Thing;", existence=in_rust)
    with monkeypatch.context() as later_release:
        later_release.setitem(SIGNS, "toy", SIGNS["rust"]._replace(name="toy"))
        record_check(log, (rust, Gated()), (inspected("zorblax", "toy", inspect_toy), Gated()))
    assert list(log.json("stats")["invented"]) == invented
    assert "holds toy, which this release cannot read" in log.run("replay", code=2)

    languages = {"rust": language_named("rust")}
    languages["toy"] = replace(languages["rust"], name="toy", inspect=inspect_toy)
    monkeypatch.setitem(SIGNS, "toy", SIGNS["rust"]._replace(name="toy"))
    monkeypatch.setattr(_replay, "language_named", languages.get)
    assert "attempt 1: blocked, as it was" in log.run("replay", "last")
