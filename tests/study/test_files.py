"""Task files, study files and recorded replies, as people write them."""

import json
import re
from collections import Counter

import pytest

from guardrail import GuardrailError
from guardrail.languages.rust.registry import is_starter
from guardrail.study import load_plan, score_study
from guardrail.study._tasks import kit_of, read_tasks
from tests.study.setups import plan_of
from tests.support.needs import ROOT

PROMPTS = ["Sort, then print.", "Parse a café menu."]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.jsonl", '{"prompt": "Sort, then print."}\n\n{"id": 2, "prompt": "Parse a café menu."}'),
        ("t.json", json.dumps([{"prompt": prompt} for prompt in PROMPTS], indent=2)),
        ("t.txt", "# ours\r\nSort, then print.\r\n\r\n  Parse a café menu.\r\n"),
        ("t.csv", 'id,prompt\n1,"Sort, then print."\n2,Parse a café menu.\n'),
        (
            "t.csv",
            "Our tasks\r\n\r\nID; Prompt ;\r\n1;Sort, then print.;\r\n;;\r\n2;Parse a café menu.",
        ),
        ("t.txt", "Prompt\tOwner\nSort, then print.\tops\nParse a café menu.\tops\n"),
        ("t.txt", 'id,prompt\n1,"Sort, then print."\n2,Parse a café menu.\n'),
        ("t.txt", json.dumps([{"prompt": prompt} for prompt in PROMPTS], indent=2)),
        ("t.tsv", "prompt\nSort, then print.\nParse a café menu.\n"),
        ("t.tsv", "prompt\tneeds crate\nSort, then print.\tTRUE\nParse a café menu.\t\n"),
    ],
)
def test_reads_tasks_however_they_were_saved(tmp_path, name, text, encoding):
    (tmp_path / name).write_bytes(text.encode(encoding))
    assert [task.prompt for task in read_tasks(tmp_path / name)] == PROMPTS


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.jsonl", '{"prompt": "a"}\n\n{"prompt": "b"', "line 3: not valid JSON"),
        ("t.jsonl", '{"prompt": "a"}\n["b"]', "line 2: each line should hold one JSON object"),
        ("t.jsonl", '{"prompt": "a",}', "Remove the comma before the closing bracket"),
        ("t.jsonl", '// ours\n{"prompt": "a"}', "Remove the comment"),
        ("t.jsonl", '```json\n{"prompt": "a"}\n```', "Remove the Markdown fence"),
        ("t.jsonl", '{"id": "a"}', "line 1: `prompt` is missing"),
        ("t.jsonl", '{"prompt": " "}', "line 1: `prompt`: it is empty"),
        ("t.jsonl", '{"promt": "a"}', "line 1: `promt` is not known; did you mean `prompt`"),
        ("t.jsonl", '{"prompt": "a", "test": "b"}', "did you mean `tests`"),
        ("t.jsonl", '{"prompt": "a", "tests": "assert!(true)"}', "line 1: `tests`: it should hold"),
        ("t.jsonl", '{"prompt": "a", "fake_crate": "a b"}', "line 1: `fake_crate`"),
        ("t.jsonl", '{"id": 1, "prompt": "a"}\n{"id": 1, "prompt": "b"}', "same id as line 1"),
        ("t.csv", 'id,prompt\n1,"a\nb"\n2,\n', "line 4: `prompt` is missing"),
        ("t.csv", "id,prompt\n1,a, b\n", "line 2: there are more cells than columns"),
        ("t.csv", 'id,prompt\n1,a\n2,"b\n', "line 3: not valid CSV"),
        ("t.csv", "```csv\nprompt\na\n```\n", "line 4: remove the Markdown fence"),
        ("t.yaml", "- prompt: a\n", "JSON Lines, CSV or text, not .yaml"),
        ("t.csv", "id,text\n1,a\n", "no header with a `prompt` column"),
        ("t.json", '[\n {"prompt":\n "a"},\n\n {"id": 2}\n]', "line 5: `prompt` is missing"),
        ("t.json", '[{"prompt": "a"},\n"b"]', "line 2: each item should be a JSON object"),
        ("t.json", '[{"prompt": "a"}\n{"prompt": "b"}]', "line 2: not valid JSON"),
        (
            "t.txt",
            "Mend this:\n```rust\nfn f(\n```",
            "line 2: each line of a text file is one task",
        ),
        ("t.txt", "\n# nothing\n", "holds no tasks"),
    ],
)
def test_names_a_malformed_task_by_line(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(GuardrailError, match=re.escape(message)):
        read_tasks(tmp_path / name)


def test_a_task_may_carry_columns_of_its_own(tmp_path):
    (tmp_path / "t.csv").write_text("prompt,owner,source\nSort.,ops,wiki\n")
    assert [task.prompt for task in read_tasks(tmp_path / "t.csv")] == ["Sort."]


def test_a_prompt_that_speaks_of_a_prompt_is_no_header(tmp_path):
    (tmp_path / "t.txt").write_text("Write a shell: read, prompt, evaluate.\n")
    assert len(read_tasks(tmp_path / "t.txt")) == 1


def test_a_folder_of_recorded_replies_points_to_its_file(tmp_path):
    (tmp_path / "old.jsonl").write_text("")
    with pytest.raises(GuardrailError, match=r"name their file, such as .*old\.jsonl"):
        score_study(tmp_path)


def test_the_shipped_tasks_are_many_and_varied():
    tasks = read_tasks(kit_of("rust").tasks)
    domains = Counter(task.domain for task in tasks)
    assert len(tasks) >= 100
    assert len(domains) >= 10
    assert {task.difficulty for task in tasks} == {"short", "easy", "medium", "hard"}
    assert domains["multi-file"] >= 5
    assert sum(bool(task.follow_ups) for task in tasks) >= 5
    assert sum(bool(task.tests) for task in tasks) >= 15
    planted = {task.planted_name for task in tasks}
    assert len(planted) == len(tasks)
    assert not any(map(is_starter, planted))


@pytest.mark.parametrize("file", sorted((ROOT / "examples").glob("study*.toml")), ids=str)
def test_the_example_studies_load(file):
    assert len(list(load_plan(file).cells())) >= 40


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"defences": ["groundng"]}, "no defence `groundng`; did you mean `grounding`"),
        ({"defences": ["none+loop"]}, "`none` cannot be joined"),
        ({"defences": ["greedy+top-k"]}, "two decoding presets"),
        ({"defences": ["greedy+self-consistency"]}, "the same sample every time"),
        ({"defences": ["bad-words"]}, "write `bad-words+loop`"),
        ({"defenses": ["none"]}, "did you mean `defences`"),
        ({"variants": ["planed"]}, "did you mean `planted`"),
        ({"temperatures": [-1]}, "`temperatures`"),
        ({"gates": ["verus"]}, "`gates`"),
        ({"version": 2}, "newer Guardrail"),
        ({"models": ""}, "`models` is missing"),
        ({"models": 'models = ["m", "m"]'}, "the same name"),
        ({"models": "[[models]]\nname = 'm'\nparameters.api_key = 'k'"}, "would be stored"),
        ({"models": "[[models]]\nname = 'm'\nparameters.seed = 1"}, "sets `seed` itself"),
        ({"models": "[[models]]\nname = 'm'\nworkers = 1"}, "above the first [[models]]"),
    ],
)
def test_names_the_fault_in_a_study_file(tmp_path, keys, message):
    with pytest.raises(GuardrailError, match=re.escape(message)):
        plan_of(tmp_path, **keys)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"model": "m", "reply": ""}\n{"model": "m"}', "line 2: `reply` is missing"),
        ('{"reply": ""}', "line 1: `model` is missing"),
        ('{"model": "m", "reply": ["a"]}', "line 1: `reply`"),
        ("model,reply\n", "line 1: not valid JSON"),
        ("", "holds no replies"),
    ],
)
def test_names_a_malformed_reply_by_line(tmp_path, text, message):
    (tmp_path / "replies.jsonl").write_text(text)
    with pytest.raises(GuardrailError, match=re.escape(message)):
        score_study(tmp_path / "replies.jsonl")
