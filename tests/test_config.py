import re
from datetime import date

import pytest

from guardrail import Guard, GuardrailError
from guardrail._guard import _Keywords
from guardrail.edge import Settings, load_settings, misspelt_variables
from guardrail.study._plan import load_plan
from tests.support.needs import ROOT


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_keywords_beat_variables_which_beat_the_file(folder, monkeypatch):
    (folder / "guardrail.toml").write_text("max_regenerations = 1\nsamples = 4\nrepair = true\n")
    monkeypatch.setenv("GUARDRAIL_MAX_REGENERATIONS", "2")
    monkeypatch.setenv("GUARDRAIL_SAMPLES", "5")
    settings = load_settings(samples=6)
    assert (settings.repair, settings.max_regenerations, settings.samples) == (True, 2, 6)


def test_rules_from_each_source_are_merged(folder, monkeypatch):
    (folder / "guardrail.toml").write_text('[rules]\nlook-alike = "block"\nnear-miss = "block"\n')
    monkeypatch.setenv("GUARDRAIL_RULES", "near-miss=warn")
    assert load_settings().rules == {"look-alike": "block", "near-miss": "warn"}


def test_paths_in_the_file_are_relative_to_it(folder):
    (folder / "crates.txt").write_text("serde\n")
    (folder / "guardrail.toml").write_text('inventory = "crates.txt"\naudit = "log.db"\n')
    (folder / "deep").mkdir()
    settings = load_settings(folder / "deep")
    assert (settings.inventory, settings.audit) == (folder / "crates.txt", str(folder / "log.db"))


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("gates", "none", ()),
        ("gates", "cargo, tests", ("cargo", "tests")),
        ("gates", '["verus"]', ("verus",)),
        ("audit", "off", False),
        ("audit", "postgresql://db/audit", "postgresql://db/audit"),
        ("tags", "team=core, env=ci", {"team": "core", "env": "ci"}),
        ("monitor", "true", True),
    ],
)
def test_a_variable_spells_its_value_as_text(monkeypatch, name, text, value):
    monkeypatch.setenv(f"GUARDRAIL_{name.upper()}", text)
    assert getattr(load_settings(), name) == value


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_of_the_first_format_opens_however_it_was_saved(folder, encoding):
    text = 'version = 1\r\ndeny = [" a", { name = "b", reason = "café", expires = 2030-01-02 }]\r\n'
    (folder / "guardrail.toml").write_bytes(text.encode(encoding))
    assert [(each.name, each.reason, each.expires) for each in load_settings().deny] == [
        ("a", "", None),
        ("b", "café", date(2030, 1, 2)),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_regeneration = 2", "is not a setting; did you mean `max_regenerations`?"),
        ('gates = ["carg"]', "did you mean `cargo`?"),
        ('rules = { near_miss = "warn" }', "did you mean `near-miss`?"),
        ('rules = { near-miss = "wran" }', "did you mean `warn`?"),
        (
            'rules = { near-miss = "fix" }',
            "`near-miss` cannot be set to `fix`; only module-as-crate",
        ),
        ("max_regenerations = -1", "cannot be -1"),
        ('inventory = "gone.txt"', "gone.txt, which does not exist"),
        ('index_url = "registry.test"', "should start with http"),
        ("version = 2\nnovelty = 1", "written for a newer Guardrail"),
        ("gates = [", "is not valid TOML"),
        ("```toml\ngates = []\n```", "Remove the Markdown fence"),
        ("gates =\u00a0[]", "column 8). There is a no-break space"),
        ("gates = [\u201ccargo\u201d]", "left double quotation mark"),
        ('inventory = "C:\\Users\\crates.txt"', "Put single quotes"),
        ('inventory = "lists\\crates.txt"', "Put single quotes"),
        ('deny = "denied.txt"', "'denied.txt' is not a crate's name"),
        ('deny = ["openssl, ring"]', "'openssl, ring' is not a crate's name"),
        ('allow = ["acme-*"]', "'acme-*' is not a crate's name"),
        ('deny = [{ nme = "a" }]', "did you mean `name`?"),
        ('deny = [{ name = "a", expires = "31/03/2027" }]', "a date such as 2027-03-31"),
    ],
)
def test_a_bad_setting_is_explained_with_its_file(folder, text, message):
    (folder / "guardrail.toml").write_text(text)
    with pytest.raises(GuardrailError, match=re.escape(message)) as caught:
        Guard()
    assert "guardrail.toml" in str(caught.value)


def test_a_misspelt_keyword_or_variable_gets_a_suggestion(monkeypatch):
    with pytest.raises(GuardrailError, match="did you mean `inventory`"):
        Guard(inventroy="crates.txt")
    monkeypatch.setenv("GUARDRAIL_INVENTROY", "crates.txt")
    assert misspelt_variables() == [
        "GUARDRAIL_INVENTROY is not a setting; did you mean `GUARDRAIL_INVENTORY`?"
    ]


def test_every_setting_is_a_typed_keyword_and_is_documented():
    assert {*_Keywords.__annotations__, "version"} == set(Settings.model_fields)
    page = (ROOT / "docs" / "settings.md").read_text()
    assert set(re.findall(r"^\| `(\w+)` \|", page, re.MULTILINE)) == set(Settings.model_fields)


def test_a_project_that_is_a_file_is_refused(folder):
    (folder / "Cargo.toml").write_text("")
    with pytest.raises(GuardrailError, match="give the folder"):
        load_settings(project=folder / "Cargo.toml")


@pytest.mark.parametrize(
    ("path", "cause"), [("a\\u0000", "NUL"), ("~no-one/a", "~no-one/a"), ("a" * 300, "aaaa")]
)
def test_a_path_that_cannot_exist_is_refused(folder, path, cause):
    (folder / "study.toml").write_text(f'models = ["m"]\ntasks = "{path}"')
    with pytest.raises(GuardrailError, match=cause):
        load_plan(folder / "study.toml")
    (folder / "guardrail.toml").write_text(f'inventory = "{path}"')
    with pytest.raises(GuardrailError, match=cause):
        load_settings()


def test_a_prompt_that_is_not_text_is_refused():
    with pytest.raises(GuardrailError, match="not a list"):
        Guard(gates=[], audit=False).check("fn main() {}", prompt=[{"role": "user"}])
