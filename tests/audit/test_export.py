import csv
import io
import json
import stat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.audit.logs import Log, at
from tests.support.command import guardrail


@pytest.fixture
def source(tmp_path):
    log = Log(tmp_path / "source.db")
    with at("2020-01-01T00:00"):
        log.record("fake", "chrono", tags={"team": "zürich"})
    log.record(
        messages=[{"role": "user", "content": "Keys that sort apart", "bias": {10: 1, 9: 2.0}}]
    )
    log.record(messages=[{"role": "user", "content": f"turn {n}"} for n in range(30)])
    log.record_prose()
    return log


@pytest.fixture
def exported(source, tmp_path):
    source.run("export", "-o", tmp_path / "log.jsonl")
    return tmp_path / "log.jsonl"


def test_a_log_moves_to_another_store_with_its_head(source, exported, either):
    assert "the same as the source's" in either.run("import", exported)
    assert either.head() == source.head()
    assert either.run("export") == exported.read_text()
    assert either.ids("--name", "fake") == source.ids("--name", "fake") != []


def test_export_pipes_into_import(source, log):
    lines = guardrail("audit", "export", GUARDRAIL_AUDIT=source.address).stdout
    assert guardrail("audit", "import", "-", "--audit", log.address, stdin=lines).returncode == 0
    assert log.head() == source.head()


def test_importing_again_adds_only_what_is_new(source, exported, either):
    either.run("import", exported)
    source.record()
    source.run("export", "-o", exported)
    assert "Imported 3 events" in either.run("import", exported)
    assert "Imported 0 events" in either.run("import", exported)
    assert either.head() == source.head()


def test_logs_merge_and_the_merger_is_recorded(source, exported, either):
    own = either.record()
    head = either.head()
    either.run("import", exported)
    assert set(either.ids()) == {own, *source.ids()}
    assert "intact" in either.run("verify", "--head", head)
    assert either.events()[-1]["source_head"] == source.head()


def test_a_pruned_log_moves_too(source, exported, either):
    source.run("prune", "--older-than", "2021-01-01")
    source.run("export", "-o", exported)
    either.run("import", exported)
    assert either.run("verify") == source.run("verify")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_an_export_that_was_saved_again_on_windows_is_read(source, exported, log, encoding):
    lines = [json.dumps(dict(reversed(e.items())), ensure_ascii=False) for e in source.events()]
    exported.write_bytes(("\r\n".join(lines) + "\r\n\r\n").encode(encoding))
    log.run("import", exported)
    assert log.head() == source.head()


def without_contents(line):
    return json.dumps({**json.loads(line), "contents": {}})


SPOILT = {
    "event edited": (lambda ls: [ls[0], ls[1].replace("blocked", "passed"), *ls[2:]], "line 2 "),
    "text edited": (lambda ls: [ls[0].replace("a date", "a time"), *ls[1:]], "line 1 "),
    "text dropped": (lambda ls: [without_contents(ls[0]), *ls[1:]], "is missing"),
    "line dropped": (lambda ls: ls[:2] + ls[3:], "line 3 does not follow"),
    "lines swapped": (lambda ls: [ls[0], ls[2], ls[1], *ls[3:]], "line 2 does not follow"),
    "start dropped": (lambda ls: ls[4:], "no prune accounts"),
    "end dropped": (lambda ls: ls[:-1], "breaks off after event 11 of 12"),
    "cut mid-line": (lambda ls: [*ls[:-1], ls[-1][:50]], "line 12 is not an event"),
    "empty": (lambda ls: [], "holds no events"),
    "other JSON": (lambda ls: ["[1]"], "line 1 is not an event"),
    "newer": (lambda ls: [ls[0].replace('"format":2', '"format":3')], "newer release"),
}


@pytest.mark.parametrize(("spoil", "complaint"), SPOILT.values(), ids=SPOILT)
def test_a_spoilt_export_is_refused_and_nothing_is_added(exported, log, spoil, complaint):
    log.record_prose()
    stored = log.everything_stored()
    exported.write_text("\n".join(spoil(exported.read_text().splitlines())))
    assert complaint in log.run("import", exported, code=2)
    assert log.everything_stored() == stored


def test_a_database_or_a_missing_file_is_not_taken_for_an_export(source, log, tmp_path):
    assert "guardrail audit export" in log.run("import", source.address, code=2)
    assert "cannot read" in log.run("import", tmp_path / "nowhere", code=2)


def test_an_exported_file_is_private_and_never_replaces_the_log(source, exported):
    assert stat.S_IMODE(exported.stat().st_mode) == 0o600
    assert "the log itself" in source.run("export", "-o", source.address, code=2)
    assert "intact" in source.run("verify")


def rows_of(log):
    text = log.run("export", "--format", "csv")
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


def test_csv_has_a_row_for_each_event(source):
    request, first, second, decision, *_ = rows_of(source)
    assert (request["model"], request["tags"]) == ("small", "team=zürich")
    assert (first["verdict"], first["names"], second["verdict"]) == ("blocked", "fake", "passed")
    assert "use fake::Date;" in first["reply"]
    assert (decision["released"], decision["input_tokens"]) == ("yes", "200")


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "\r=1", "＝1"])  # noqa: RUF001
def test_a_spreadsheet_takes_no_cell_for_a_formula(log, text):
    log.record(text, text=text, model=text)
    request, attempt, _ = rows_of(log)
    assert {request["model"][0], attempt["names"][0], attempt["reply"][0]} == {"'"}


@settings(max_examples=20)
@given(text=st.text(st.characters(exclude_categories=()), min_size=1, max_size=7))
def test_any_text_survives_the_journey(tmp_path_factory, text):
    folder = tmp_path_factory.mktemp("journey")
    source, target = Log(folder / "a.db"), Log(folder / "b.db")
    source.record(text, text=text, model=text, tags={text: text}, prompt=text)
    source.run("export", "-o", folder / "log.jsonl")
    target.run("import", folder / "log.jsonl")
    assert json.loads(json.dumps(text)) in target.json("show")["contents"].values()
