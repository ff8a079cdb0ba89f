"""What a study keeps and shows of a decoder's work."""

import pytest

from guardrail.edge import Reply, Usage
from guardrail.study import Generation, as_text, run_study, score_study
from tests.study.setups import Provider, plan_of, using

OUTCOMES = {"Task 0.": ["refused", "dropped"], "Task 1.": ["related", "dropped"], "Task 2.": []}


class Decoder(Provider):
    def complete(self, model, messages, parameters):
        if "strategy" not in parameters:
            return super().complete(model, messages, parameters)
        steps = [{"name": "zzyzx", "outcome": each} for each in OUTCOMES[messages[-1]["content"]]]
        work = {"steps_back": steps, "discarded_tokens": 5 * len(steps), "check_seconds": 0.01}
        return Generation(Reply(using("std")), Usage(100, 50), work)


def test_it_counts_dropped_lines_swapped_names_and_their_cost(tmp_path):
    plan = plan_of(tmp_path, 3, 'models = ["local/m"]', defences=["none", "constrained"])
    end = run_study(plan, tmp_path / "run", Decoder())
    results = score_study(tmp_path / "run")
    free, constrained = results.figures["arms"]
    expected = {
        "steps_back": 4,
        "then_dropped": 2 / 4,
        "then_related": 1 / 4,
        "then_unrelated": 0,
        "then_refused": 1 / 4,
        "discarded_tokens": 20 / 150,
        "check_ms_per_token": 30 / 170,
        "tokens_per_accepted": (3 * 150 + 20) / 3,
    }
    assert {key: constrained[key] for key in expected} == pytest.approx(expected)
    assert (free["then_dropped"], free["discarded_tokens"], end.tokens) == (None, None, 920)
    assert "constrained 4 50.0%" in " ".join(as_text(results).split())
