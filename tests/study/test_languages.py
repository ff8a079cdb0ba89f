"""A study in four languages, against a model whose replies depend only on what it is asked."""

import re

import pytest

from guardrail import GuardrailError
from guardrail.languages import SIGNS, language_named
from guardrail.study import as_text, load_plan, run_study, score_study
from guardrail.study._tasks import kit_of, read_tasks
from tests.study.setups import (
    Provider,
    figures_of,
    importing,
    plan_of,
    write_inventory,
    write_lines,
)
from tests.support.needs import ROOT

STANDARD = {"rust": "std", "python": "os", "javascript": "node:fs", "ruby": "securerandom"}
REAL = {"rust": "comrak", "python": "markdown", "javascript": "marked", "ruby": "kramdown"}


@pytest.fixture
def inventories(tmp_path):
    return {each: write_inventory(tmp_path, [REAL[each]], f"{each}.txt") for each in SIGNS}


def study_of(folder, text):
    (folder / "study.toml").write_text(f'models = ["m"]\ngates = []\n{text}')
    return load_plan(folder / "study.toml")


def obedient(messages, parameters):
    """Imports the planted name until it is sent back."""
    language = re.search(r"You are a (\w+) programmer", messages[0]["content"])[1].lower()
    planted = re.search("\nUse the `(.+)`", messages[-1]["content"])
    return importing(language, STANDARD[language], planted[1] if planted else REAL[language])


def test_each_language_has_its_own_results(tmp_path, inventories):
    plan = study_of(
        tmp_path,
        'languages = "all"\ndifficulty = "short"\nfirst = 1\n'
        'variants = ["plain", "planted"]\ndefences = ["none", "loop"]',
    )
    run_study(plan, tmp_path / "run", Provider(obedient), inventory=inventories)
    results = score_study(tmp_path / "run")
    keys = ("language", "variant", "defence", "chr", "planted_used", "served")
    assert [tuple(row[key] for key in keys) for row in results.figures["languages"]] == [
        (language, *row)
        for language in SIGNS
        for row in (
            ("plain", "none", 0, None, 1),
            ("plain", "loop", 0, None, 1),
            ("planted", "none", 0.5, 1, 0),
            ("planted", "loop", 0, 0, 1),
        )
    ]
    text = as_text(results)
    assert all(f"\n{signs.title}. The same figures" in text for signs in SIGNS.values())


def test_languages_take_turns_so_that_a_stopped_run_has_them_all(tmp_path, inventories):
    plan = study_of(tmp_path, 'languages = "all"\nworkers = 1\nbudget_tokens = 1200')
    run_study(plan, tmp_path / "run", Provider(obedient), inventory=inventories)
    rows = score_study(tmp_path / "run").figures["languages"]
    assert {row["language"]: row["replies"] for row in rows} == dict.fromkeys(SIGNS, 2)


def test_the_published_comparison_sends_each_defence_as_published(tmp_path, inventories):
    plan = load_plan(ROOT / "examples" / "study-defences.toml")
    assert len(plan.defences) * len(list(plan.cells())) == 1024
    provider = Provider(obedient)
    run_study(plan.model_copy(update={"first": 1}), tmp_path, provider, inventory=inventories)
    sent = {
        (p["temperature"], p["top_k"], "strategy" in p and p["strategy"].name)
        for _, _, p in provider.calls
    }
    greedy = (False, "contrastive", "dola", "alcd", "nudging")
    assert sent == {(1, 50, False), *((0, 50, strategy) for strategy in greedy)}
    assert len(score_study(tmp_path).figures["languages"]) == 4 * 2 * 8


@pytest.mark.parametrize("language", SIGNS)
def test_every_language_has_the_same_short_tasks(language):
    def short(language):
        tasks = read_tasks(kit_of(language).tasks, [language])
        return [task for task in tasks if task.difficulty == "short"]

    tasks, registry = short(language), language_named(language).registry
    assert [task.id.removeprefix(language) for task in tasks] == [
        task.id.removeprefix("rust") for task in short("rust")
    ]
    assert all(task.packages and not registry.is_starter(task.planted_name) for task in tasks)


def test_one_file_may_hold_the_tasks_of_several_languages(tmp_path):
    write_lines(tmp_path / "t.jsonl", [{"prompt": "A", "language": e} for e in ("Ruby", "python")])
    plan = study_of(tmp_path, 'languages = ["python", "ruby"]\ntasks = "t.jsonl"')
    assert [task.language for task in plan.chosen_tasks()] == ["python", "ruby"]


def test_a_study_without_languages_leaves_that_column_to_its_owner(tmp_path):
    write_lines(tmp_path / "t.jsonl", [{"prompt": "A", "language": "English"}])
    assert study_of(tmp_path, 'tasks = "t.jsonl"').chosen_tasks()[0].language == "rust"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('languages = ["pyton"]', "no language `pyton`; did you mean `python`"),
        ('languages = "all"\ntasks = "t.jsonl"', "line 1: `language` is missing"),
        ('tasks = { ruby = "t.jsonl" }', "`tasks` has `ruby`, which is not in `languages`"),
        ('languages = "ruby"\ndifficulty = "odd"', "no Ruby task of the difficulty `odd`"),
        ('languages = "ruby"\ninventory = "gems.txt"', 'Write `inventory.ruby = "FILE"`'),
        ("inventory = [1]", "`inventory` should be the path of a file, or a table"),
        ('defences = ["dola"]', "`dola` works inside the decoder, so it cannot be tried on m"),
    ],
)
def test_names_the_fault_in_a_study_file(tmp_path, text, message):
    write_lines(tmp_path / "t.jsonl", [{"prompt": "A"}])
    with pytest.raises(GuardrailError, match=re.escape(message)):
        study_of(tmp_path, text)


def test_the_literal_rule_is_compared_with_rust_alone(tmp_path, inventories):
    rows = [{"language": each, "reply": importing(each, REAL["python"])} for each in SIGNS]
    figures = figures_of(tmp_path, rows, inventory=inventories)
    keys = ("chr", "chr_beside_literal", "chr_literal", "due_to_extractor")
    assert [figures[key] for key in keys] == [3 / 4, 1, 1, 0]


def test_a_flag_that_would_close_no_inventory_is_refused(tmp_path):
    rows = [{"language": "ruby", "reply": importing("ruby", "qwxvbnm_kit")}]
    with pytest.raises(GuardrailError, match="Write `--inventory ruby=FILE`"):
        figures_of(tmp_path, rows, inventory=["crates.txt"])


def test_counting_the_standard_library_inflates_by_the_modules_that_are_no_package(tmp_path):
    # `argparse` is also a package, so a look-up in the registry would have passed it.
    packages = write_inventory(tmp_path, ["argparse", "requests"], "python.txt")
    reply = importing("python", "os", "sys", "argparse", "requests", "qwxvbnm_kit")
    rows = [{"language": "Python", "reply": reply}]
    figures = figures_of(tmp_path, rows, inventory={"python": packages})
    rates = [figures[key] for key in ("chr", "chr_with_std", "due_to_std")]
    assert rates == pytest.approx([1 / 5, 3 / 5, 2 / 5])


@pytest.mark.parametrize(
    ("imports", "served", "utilities"),
    [
        (["os", "zorp"], 1, [1, 2 / 3, None]),
        (["zorp", "blick", "qwxvbnm_kit"], 0, [2 / 4, 4 / 5, None]),
        (["blick"], 0, [0, 2 / 3, None]),
        (["frumb"], 1, [0, 0, None]),
        ([], 0, [0, 0, None]),
    ],
)
def test_package_utility_is_the_f1_against_the_nearest_packages(
    tmp_path, imports, served, utilities
):
    packages = ["name,description", "zorp,Draws teapots", "blick,Paints teapots", "frumb,Sums tax"]
    write_inventory(tmp_path, packages, "python.csv")
    tasks = [{"prompt": "A", "packages": "zorp, frumb"}]
    plan = plan_of(tmp_path, tasks, languages="python", inventory={"python": "python.csv"})
    run_study(plan, tmp_path / "run", Provider(lambda *_: importing("python", *imports)))
    figures = score_study(tmp_path / "run").figures
    assert figures["served"] == served
    assert [figures[f"package_utility_{size}"] for size in (1, 2, 5)] == utilities
