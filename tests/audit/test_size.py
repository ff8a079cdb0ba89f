"""What keeps the log small: files left out, long texts compressed, repeats stored once."""

import json
import random
from dataclasses import replace

import pytest

from guardrail._artifacts import Artifact, Subject
from guardrail._engine import Engine
from guardrail.edge import Request, load_settings, subjects_at
from tests.audit.guards import listing
from tests.audit.logs import Log, at

LINES = [f"pub fn number_{n}() -> u32 {{ {n} }}" for n in range(600)]
TEXT = "\n".join(LINES)
NAMES = [f"zorblax{n}" for n in range(12)]


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "app"
    (folder / "src").mkdir(parents=True)
    (folder / "Cargo.toml").write_text('[package]\nname = "app"\nedition = "2021"\n')
    (folder / "src/lib.rs").write_text("".join(f"use {name}::Thing;\n" for name in NAMES) + TEXT)
    return folder


@pytest.fixture
def check(log):
    def check(into, subjects, **settings):
        inventory = listing(log, "rand")
        engine = Engine(
            load_settings(audit=into.address, inventory=inventory, gates=[], **settings)
        )
        return engine.check(subjects, Request("check"))

    return check


def edit_of(file, text):
    edit = Artifact("source", text, file.name, path=str(file), before=file.read_text())
    return [Subject((edit,), unfinished=True)]


def test_a_large_project_is_replayed_from_disk_for_as_long_as_it_is_unchanged(log, check, project):
    check(log, subjects_at([project], None))
    assert "number_7" not in log.everything_stored()
    assert "use zorblax3::Thing;" in log.everything_stored()
    assert "lib.rs (not kept" in log.run("show")
    assert "1 same" in log.run("replay")
    for spoil in (lambda file: file.write_text(TEXT), lambda file: file.unlink()):
        spoil(project / "src/lib.rs")
        [replay] = log.json("replay", code=3)
        assert (replay["result"], replay["attempts"][0]["now"]) == ("unverified", "blocked")
        assert "lib.rs has changed or gone" in replay["unchecked"][0]
    assert "ALERT" in log.run("replay", "--inventory", listing(log, "zorblax3"), code=1)


def test_the_setting_keeps_large_files_whole(log, check, project):
    check(log, subjects_at([project], None), audit_files_kb=1000)
    (project / "src/lib.rs").write_text("")
    assert "number_7" in log.run("show")
    assert "1 same" in log.run("replay")


def test_a_new_file_is_kept_whole_and_compressed(log, check, project):
    new = Artifact("source", TEXT, "new.rs", path=str(project / "src/new.rs"))
    check(log, [Subject((new,)), Subject((replace(new, on_disk=True, changed=True),))])
    assert log.run("show", "--full").count("number_599") == 2
    [(size,)] = log.sql("SELECT max(length(body) + length(packed)) FROM guardrail_contents")
    assert size < len(TEXT) / 4


@pytest.mark.parametrize("seed", range(6))
def test_an_edit_is_kept_as_its_changes_and_replayed_from_either_side(log, check, tmp_path, seed):
    chance, lines, file = random.Random(seed), list(LINES), tmp_path / "lib.rs"
    for line in ("use zorblax::Thing;", 'const TOKEN: &str = "hunter22";', ""):
        place = chance.choice([0, len(lines), chance.randrange(len(lines))])
        lines[place:place] = [line]
        del lines[chance.choice([n for n, each in enumerate(lines) if "number" in each])]
    file.write_text(TEXT)
    check(log, edit_of(file, "\n".join(lines)))
    assert "+use zorblax::Thing;" in log.run("show")
    assert log.everything_stored().count("pub fn") < 10
    assert "hunter22" not in log.everything_stored()
    for text in (TEXT, "\n".join(lines)):
        file.write_text(text)
        assert "1 same" in log.run("replay")
    file.write_text(TEXT + "\n// later")
    assert "has changed or gone" in log.run("replay", code=3)


def test_a_repeated_check_adds_no_contents_and_is_exported_whole(either, check, project, tmp_path):
    with at("2020-01-01T00:00"):
        check(either, subjects_at([project], None))
    contents = set(either.sql("SELECT digest FROM guardrail_contents"))
    check(either, subjects_at([project], None))
    assert set(either.sql("SELECT digest FROM guardrail_contents")) == contents
    stored = [body for (body,) in either.sql("SELECT body FROM guardrail_events")]
    assert all(len(body) < 1_500 and json.loads(body) for body in stored)

    assert either.run("prune", "--older-than", "2020-06-01").startswith("Pruned 3")
    assert sorted(either.json("list")[0]["rejected"]) == sorted(NAMES)
    copy = Log(tmp_path / "copy.db")
    either.run("export", "-o", tmp_path / "export.jsonl")
    copy.run("import", tmp_path / "export.jsonl")
    assert copy.head() == either.head()


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE guardrail_contents SET packed = substr(packed, 2)",
        "UPDATE guardrail_contents SET body = ' ' WHERE packed IS NOT NULL",
        "DELETE FROM guardrail_contents WHERE packed IS NOT NULL",
    ],
)
def test_the_chain_covers_what_is_compressed_or_stored_apart(either, check, project, statement):
    check(either, subjects_at([project], None))
    either.sql(statement)
    assert either.run("verify", code=1).startswith("broken: event 2 ")
