"""A study whose model runs in its own process."""

import json

import pytest

from guardrail import GuardrailError
from guardrail.study import run_study, score_study
from guardrail_adapters._study_provider import Models
from tests.local.models import tiny
from tests.study.setups import plan_of, stored

DEFENCES = ["none", "constrained", "contrastive", "dola", "alcd", "nudging"]


def entry_for(model, **others):
    parameters = (f"parameters.{role} = {json.dumps(str(each))}" for role, each in others.items())
    return "\n".join(["[[models]]", f"name = {json.dumps(f'local/{model}')}", *parameters])


def test_it_tries_every_defence_inside_the_decoder(tmp_path, folder):
    deep = tiny(tmp_path / "deep", seed=1, num_hidden_layers=5)
    model = entry_for(deep, smaller=folder, larger=folder)
    plan = plan_of(tmp_path, 1, model, defences=DEFENCES, max_tokens=8)
    end = run_study(plan, tmp_path / "run", Models())
    assert (end.done, end.failed, end.dollars, end.unpriced) == (6, 0, 0, False)
    replies = {trial["defence"]: trial["reply"] for trial in stored(tmp_path / "run")}
    # With no name to refuse, the constraint leaves the sample as it was.
    assert replies["constrained"] == replies["none"]
    assert len({replies[each] for each in ("none", "contrastive", "dola", "nudging")}) == 4
    arms = {arm["defence"]: arm for arm in score_study(tmp_path / "run").figures["arms"]}
    assert (arms["none"]["cut_off"], arms["constrained"]["discarded_tokens"]) == (1, 0)
    assert arms["constrained"]["check_ms_per_token"] > 0


def test_a_defence_that_lacks_its_second_model_stops_the_run(tmp_path, folder):
    plan = plan_of(tmp_path, 1, entry_for(folder), defences=["nudging"])
    with pytest.raises(GuardrailError, match="needs a larger model"):
        run_study(plan, tmp_path / "run", Models())
