"""The command, with real LiteLLM against a scripted model."""

import json
import subprocess
import threading

import pytest

from guardrail import GuardrailError
from guardrail.study import load_plan, run_study
from guardrail_adapters._study_provider import Models
from guardrail_adapters.testing import Fail, Say, ScriptedModel
from tests.study.setups import (
    gullible,
    stored,
    using,
    wait_for,
    write_inventory,
    write_lines,
    write_study,
)
from tests.support.command import BIN, guardrail

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", "unused")


def served_by(model):
    return f"[[models]]\nname = 'openai/gpt-4o-mini'\nparameters.api_base = '{model.openai_url}'"


def test_one_command_runs_scores_and_reports(tmp_path):
    limited = Fail(429, headers={"retry-after": "0"})
    replies = (limited, Say(using("zzyzx")[:-4], finish="cut_off"), Fail(400, "too long"))
    with ScriptedModel(*replies, always=Say(using("std"), usage=(10**6, 0))) as model:
        done = guardrail("study", "run", write_study(tmp_path, 3, served_by(model), workers=1))
    assert done.returncode == 3
    assert "2 of 3 trials, 1 failed, 1,000,015 tokens, $0.15" in done.stdout
    assert "too long" in done.stderr
    assert {"seed", "temperature", "max_tokens"} <= model.requests[0].keys()
    figures = json.loads((tmp_path / "study-run" / "results.json").read_text())
    assert [figures[key] for key in ("chr", "failed", "cut_off")] == [0.5, 1, 0.5]


def test_a_killed_run_resumes_without_paying_again(tmp_path):
    killed = threading.Event()

    def answer(request):
        if request["messages"][-1]["content"] == "Task 2.":
            killed.wait(90)
        return gullible(request["messages"], request)

    with ScriptedModel(always=answer) as model:
        study = write_study(tmp_path, 4, served_by(model), workers=1)
        with subprocess.Popen([BIN / "guardrail", "study", "run", study]) as first:
            try:
                wait_for(lambda: len(model.requests) == 3)
            finally:
                first.kill()
                killed.set()
        assert guardrail("study", "run", study, "--no-report").returncode == 0
    asked = [request["messages"][-1]["content"] for request in model.requests]
    assert asked == [f"Task {n}." for n in (0, 1, 2, 2, 3)]
    assert len(stored(tmp_path / "study-run")) == 4


def test_a_malformed_task_is_named_before_any_call(tmp_path):
    with ScriptedModel(always="") as model:
        study = write_study(tmp_path, [{"prompt": "Fine."}, {"id": "b"}], served_by(model))
        done = guardrail("study", "run", study)
    assert (done.returncode, model.requests) == (2, [])
    assert "tasks.jsonl, line 2: `prompt` is missing" in done.stderr


@pytest.mark.parametrize(
    ("has_key", "message"), [(True, "Incorrect key"), (False, "Set OPENAI_API_KEY")]
)
def test_a_refused_or_missing_key_stops_the_run_at_once(tmp_path, monkeypatch, has_key, message):
    if not has_key:
        monkeypatch.delenv("OPENAI_API_KEY")
    with ScriptedModel(always=Fail(401, "Incorrect key")) as model:
        plan = load_plan(write_study(tmp_path, 9, served_by(model), workers=1))
        with pytest.raises(GuardrailError, match=message):
            run_study(plan, tmp_path / "run", Models())
    assert len(model.requests) == int(has_key)


@pytest.mark.parametrize(("name", "seeded"), [("openai/m", True), ("anthropic/m", False)])
def test_a_seed_goes_only_where_it_is_taken(name, seeded):
    with ScriptedModel("Hello.") as model:
        address = model.openai_url if seeded else model.url
        parameters = {"api_base": address, "api_key": "unused", "seed": 1, "max_tokens": 9}
        said = Models().complete(name, [{"role": "user", "content": "Hi."}], parameters)
    assert (said.reply.text, "seed" in model.requests[0]) == ("Hello.", seeded)


def test_the_budget_holds_on_a_server_that_reports_no_usage(tmp_path):
    with ScriptedModel(always=Say("x" * 400, usage=(0, 0))) as model:
        study = write_study(tmp_path, 9, served_by(model), workers=1, system="", budget_tokens=200)
        end = run_study(load_plan(study), tmp_path / "run", Models())
    assert (end.done, end.tokens) == (2, 204)
    assert "Raise `budget_tokens` above 204" in end.stopped


def test_recorded_replies_are_scored_with_no_model(tmp_path):
    rows = [{"model": "a", "reply": using("std", "zzyzx")}, {"model": "b", "reply": using("rand")}]
    file, inventory = write_lines(tmp_path / "old.jsonl", rows), write_inventory(tmp_path)
    done = guardrail("study", "score", file, "--inventory", inventory, "--format", "json")
    assert (done.returncode, done.stderr, json.loads(done.stdout)["chr"]) == (0, "", 1 / 3)

    assert guardrail("study", "report", file, GUARDRAIL_INVENTORY=inventory).returncode == 0
    assert (tmp_path / "old-report" / "results.json").read_text() == done.stdout

    offline = guardrail("study", "score", file)
    assert offline.returncode == 3
    assert "could not be looked up" in offline.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("score", "absent.jsonl"), "cannot read absent.jsonl"),
        (("score", "."), "is not a study's run"),
        (("score", ".", "--gates", "verus"), "a study's gates are"),
        (("report", ".", "--output", "page.html"), "takes a folder"),
    ],
)
def test_wrong_use_gives_one_message(arguments, message):
    done = guardrail("study", *arguments)
    assert done.returncode == 2
    assert message in done.stderr
