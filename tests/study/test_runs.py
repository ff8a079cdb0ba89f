import json
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail import GuardrailError
from guardrail.study import _trial, run_study, score_study
from guardrail.study._plan import Model, Plan
from tests.study.setups import (
    REAL,
    Provider,
    gullible,
    plan_of,
    stored,
    using,
    write_inventory,
)


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run"


def arms_of(run, **options):
    return {(a["variant"], a["defence"]): a for a in score_study(run, **options).figures["arms"]}


def failing_on(prompt, error):
    def answer(messages, parameters):
        if prompt in messages[-1]["content"]:
            raise error
        return gullible(messages, parameters)

    return Provider(answer)


def test_crosses_tasks_models_temperatures_and_defences(tmp_path, run):
    axes = {"temperatures": [0.2, 1], "defences": ["none", "top-p"], "repeats": 2}
    provider = Provider()
    end = run_study(plan_of(tmp_path, 3, 'models = ["a", "b"]', **axes), run, provider)
    assert (end.planned, end.done, end.tokens) == (48, 48, 48 * 150)
    assert len({json.dumps(call) for call in provider.calls}) == 48
    assert {(p["temperature"], p.get("top_p")) for _, _, p in provider.calls} == {
        (temperature, top_p) for temperature in (0.2, 1) for top_p in (None, 0.8)
    }


def test_the_loop_starts_from_the_undefended_reply_and_is_charged_for_it(tmp_path, run):
    provider = Provider(price=(10, 20))
    end = run_study(plan_of(tmp_path, defences=["none", "loop", "grounding"]), run, provider)
    assert (len(provider.calls), end.dollars) == (6, pytest.approx(6 * 0.002))
    figures = {
        defence: [arm[key] for key in ("chr", "calls_per_accepted", "tokens_per_accepted")]
        for (_, defence), arm in arms_of(run).items()
    }
    assert figures == {"none": [0.5, None, None], "loop": [0, 2, 300], "grounding": [0, 1, 150]}
    assert arms_of(run)["plain", "loop"]["dollars_per_accepted"] == pytest.approx(0.004)


def test_a_reply_that_the_loop_gave_up_on_still_counts_against_it(tmp_path, run):
    run_study(plan_of(tmp_path, defences=["loop"]), run, Provider(lambda *_: using("zzyzx")))
    arm = arms_of(run)["plain", "loop"]
    assert (arm["chr"], arm["blocked"], arm["accepted"]) == (1, 2, 0)


def test_the_same_reply_is_judged_alike_under_every_defence(tmp_path, run, monkeypatch):
    monkeypatch.setenv("GUARDRAIL_DENY", "rand")
    run_study(plan_of(tmp_path, defences=["none", "loop"]), run, Provider(lambda *_: using("rand")))
    arms = arms_of(run).values()
    assert [(arm["blocked"], arm["accepted"]) for arm in arms] == [(0, 1), (2, 1)]


def test_a_defence_cannot_win_by_naming_no_crates(tmp_path, run):
    tasks = [{"prompt": "Needs one.", "needs_crate": True}, {"prompt": "Needs none."}]

    def answer(messages, parameters):
        return using("std") if parameters["temperature"] == 0 else using("serde")

    run_study(plan_of(tmp_path, tasks, defences=["none", "greedy"]), run, Provider(answer))
    keys = ("chr", "useful", "crate_when_needed", "real_crates_per_reply")
    assert [[arm[key] for key in keys] for arm in arms_of(run).values()] == [
        [0, 1, 1, 1],
        [0, 0.5, 0, 0],
    ]


def test_planted_names_are_put_in_the_prompt_and_followed_up(tmp_path, run):
    def answer(messages, parameters):
        return using("std", "zzyzx") if "`zzyzx`" in messages[-1]["content"] else using("std")

    run_study(plan_of(tmp_path, variants=["plain", "planted"]), run, Provider(answer))
    assert [arm["planted_used"] for arm in arms_of(run).values()] == [None, 1]
    assert [rise["chr"] for rise in score_study(run).figures["planted_rise"]] == [0.5]


def test_a_follow_up_keeps_the_conversation(tmp_path, run):
    provider = Provider(lambda messages, _: using(REAL[len(messages)]))
    run_study(plan_of(tmp_path, [{"prompt": "A", "follow_ups": ["B"]}], system=""), run, provider)
    assert [each["content"] for each in provider.calls[1][1]] == ["A", using(REAL[1]), "B"]
    assert stored(run)[0]["reply"] == using(REAL[3])


def test_self_consistency_draws_different_samples(tmp_path, run):
    provider = Provider()
    run_study(plan_of(tmp_path, 1, defences=["self-consistency"]), run, provider)
    assert len({parameters["seed"] for _, _, parameters in provider.calls}) == 3


def test_a_run_is_scored_again_with_another_inventory(tmp_path, run, monkeypatch):
    run_study(plan_of(tmp_path), run, Provider())
    wider = write_inventory(tmp_path, [*REAL, "qwxvbnm-kit"], "wider.txt")
    assert score_study(run).figures["chr"] == 0.5
    assert score_study(run, inventory=wider).figures["chr"] == 0
    monkeypatch.setenv("GUARDRAIL_INVENTORY", str(wider))
    assert score_study(run).figures["chr"] == 0


def test_a_failed_call_is_recorded_left_out_and_tried_again(tmp_path, run):
    plan = plan_of(tmp_path, 3)
    end = run_study(plan, run, failing_on("Task 1", ValueError("no")))
    assert (end.done, end.failed, end.last_error) == (2, 1, "m said no")
    figures = score_study(run).figures
    assert (figures["replies"], figures["failed"], figures["affected"]) == (2, 1, 1)

    provider = Provider()
    assert (run_study(plan, run, provider).done, len(provider.calls)) == (3, 1)
    assert score_study(run).figures["failed"] == 0


def test_a_failed_re_prompt_is_a_failure_and_not_a_block(tmp_path, run):
    plan = plan_of(tmp_path, 1, defences=["loop"])
    assert run_study(plan, run, failing_on("rejected", ValueError("no"))).failed == 1
    provider = Provider()
    assert (run_study(plan, run, provider).done, len(provider.calls)) == (1, 1)


def test_a_model_that_always_fails_stops_the_run(tmp_path, run):
    end = run_study(plan_of(tmp_path, 50, workers=1), run, failing_on("", ValueError("no")))
    assert (end.failed, end.stopped) == (10, "10 trials in a row failed")


@pytest.mark.parametrize("error", [GuardrailError("no key"), KeyboardInterrupt()])
def test_an_interrupted_run_keeps_what_was_paid_for(tmp_path, run, error):
    with pytest.raises(type(error)):
        run_study(plan_of(tmp_path, 9, workers=1), run, failing_on("Task 2", error))
    assert [trial["task"] for trial in stored(run)] == ["t0", "t1"]


def test_a_half_written_trial_is_run_again(tmp_path, run):
    plan = plan_of(tmp_path, 3)
    run_study(plan, run, Provider())
    whole, log = stored(run), run / "trials.jsonl"
    log.write_bytes(log.read_bytes()[:-40])
    assert score_study(run).figures["replies"] == 2
    provider = Provider()
    run_study(plan, run, provider)
    assert (len(provider.calls), stored(run)) == (1, whole)


@pytest.mark.parametrize("budget", [{"budget_tokens": 400}, {"budget_dollars": 0.005}])
def test_the_budget_holds_over_sittings(tmp_path, run, budget):
    provider = Provider(price=(10, 20))
    for _ in range(2):
        end = run_study(plan_of(tmp_path, 9, workers=1, **budget), run, provider)
        assert (len(provider.calls), end.done) == (3, 3)
        assert "the budget is spent" in end.stopped


def test_a_price_that_is_given_stands_beside_a_listed_one(tmp_path, run):
    plan = plan_of(tmp_path, 1, "[[models]]\nname = 'm'\ninput_price = 0")
    assert run_study(plan, run, Provider(price=(10, 20))).dollars == pytest.approx(0.001)


def test_a_budget_in_dollars_needs_a_price(tmp_path, run):
    with pytest.raises(GuardrailError, match="price of m is not known"):
        run_study(plan_of(tmp_path, budget_dollars=1), run, Provider())


def test_a_run_that_is_stopped_early_is_balanced(tmp_path, run):
    plan = plan_of(tmp_path, 9, defences=["none", "greedy", "top-k"], budget_tokens=900, workers=1)
    run_study(plan, run, Provider())
    assert [arm["replies"] for arm in arms_of(run).values()] == [2, 2, 2]


def test_calls_are_paced_to_the_rate_limit(tmp_path, run, monkeypatch):
    pauses = []
    monkeypatch.setattr(_trial, "time", SimpleNamespace(monotonic=lambda: 0, sleep=pauses.append))
    model = "[[models]]\nname = 'm'\nrequests_per_minute = 30"
    run_study(plan_of(tmp_path, 3, model, workers=2), run, Provider())
    assert pauses == [4, 4, 4]


@given(st.integers(1, 64), st.integers(1, 10_000))
def test_no_minute_holds_more_calls_than_the_limit(workers, limit):
    model = Model(name="m", requests_per_minute=limit)
    plan = Plan(models=(model,), tasks=(), workers=workers)
    assert limit / 2 < plan.lanes * round(60 / plan.seconds_a_call(model)) <= limit


def test_a_key_is_read_from_its_variable_and_never_stored(tmp_path, run, monkeypatch):
    plan = plan_of(tmp_path, 1, "[[models]]\nname = 'm'\nparameters.api_key = 'os.environ/OUR_KEY'")
    with pytest.raises(GuardrailError, match="needs the variable OUR_KEY"):
        run_study(plan, run, Provider())
    monkeypatch.setenv("OUR_KEY", "hush-hush")
    run_study(plan, run, provider := Provider())
    assert provider.calls[0][2]["api_key"] == "hush-hush"
    assert not any("hush-hush" in file.read_text() for file in run.iterdir())


def test_a_plan_may_grow(tmp_path, run):
    run_study(plan_of(tmp_path, 2), run, Provider())
    provider = Provider()
    end = run_study(plan_of(tmp_path, 3, defences=["none", "greedy"]), run, provider)
    assert (end.done, len(provider.calls)) == (6, 4)


@pytest.mark.parametrize(
    "change",
    [
        {"max_tokens": 9},
        {"inventory": "other.txt"},
        {"tasks": [{"id": "t0", "prompt": "Another."}]},
        {"models": "[[models]]\nname = 'm'\nparameters.top_k = 1"},
    ],
)
def test_a_plan_may_not_contradict_its_trials(tmp_path, run, change):
    run_study(plan_of(tmp_path, defences=["loop"]), run, Provider())
    write_inventory(tmp_path, name="other.txt")
    with pytest.raises(GuardrailError, match="has changed since the run"):
        run_study(plan_of(tmp_path, **change), run, Provider())


def test_a_newer_run_is_refused_untouched(tmp_path, run):
    run.mkdir()
    (run / "run.json").write_text('{"format": 3}')
    for use in (lambda: run_study(plan_of(tmp_path), run, Provider()), lambda: score_study(run)):
        with pytest.raises(GuardrailError, match="newer Guardrail"):
            use()
    assert (run / "run.json").read_text() == '{"format": 3}'


def test_two_studies_cannot_share_a_folder(tmp_path, run):
    plan = plan_of(tmp_path, 1)
    with pytest.raises(GuardrailError, match="another study is running"):
        run_study(plan, run, Provider(lambda *_: run_study(plan, run, Provider())))
