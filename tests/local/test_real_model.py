"""Every strategy for a few tokens, on a real model from the Hub."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from guardrail import Guard, report_of
from guardrail_adapters.local import LocalModel
from tests.local.models import REAL, Reference, asking, greedy, streamed_text, text_of
from tests.support.manual import run_examples
from tests.support.needs import ROOT

CAPITAL = asking("What is the capital of France?")
OPEN_ENDED = asking("Tell me a story.")
INVENTING = asking("Write Python code that reads a file with the fastjsonx package.")


@pytest.fixture(scope="module")
def model():
    return LocalModel(REAL)


@pytest.fixture(scope="module")
def trio():
    return LocalModel(REAL, smaller=REAL, larger=REAL, precision="int8")


def test_a_batch_gives_what_transformers_generates(model):
    prompts, reference = [CAPITAL, INVENTING, asking("Repeat this: 日本 🦀")], Reference(REAL)
    with ThreadPoolExecutor(3) as threads:
        replies = list(threads.map(partial(greedy, model), prompts))
    assert replies == [reference.greedy(each, 12) for each in prompts]


def test_a_stream_never_splits_a_character(model):
    asked = asking("Repeat this: 日本語")
    text = streamed_text(model(asked, temperature=0, max_tokens=16, stream=True))
    assert "日本" in text
    assert "\ufffd" not in text


def test_in_8_bits_the_model_answers_and_stops(trio):
    response = trio(CAPITAL, temperature=0)
    assert text_of(response) == "The capital of France is Paris."
    assert response["choices"][0]["finish_reason"] == "stop"


def decoded(decoding, model):
    return text_of(Guard(decoding=decoding).wrap(model)(OPEN_ENDED, max_tokens=16))


@pytest.mark.parametrize("decoding", ["contrastive", "dola", "alcd"])
def test_a_contrast_departs_from_greedy_decoding(trio, decoding):
    assert decoded(decoding, trio) not in ("", decoded("greedy", trio))


def test_a_model_that_nudges_itself_decodes_greedily(model):
    assert decoded("nudging", LocalModel(REAL, larger=REAL)) == decoded("greedy", model)


def test_constrained_decoding_keeps_out_a_name_that_the_model_would_write(model):
    assert "import fastjson" in greedy(model, INVENTING)
    inventory = {"python": ROOT / "examples" / "packages.txt"}
    guard = Guard(languages="python", inventory=inventory, decoding="constrained", gates=[])
    response = guard.wrap(model)(INVENTING, temperature=0, max_tokens=12)
    assert "import fastjson" not in text_of(response)
    assert response["choices"][0]["steps_back"]
    assert len(report_of(response).attempts) == 1
    stream = guard.wrap(model)(INVENTING, temperature=0, max_tokens=12, stream=True)
    assert streamed_text(stream) == text_of(response)


def test_the_manuals_examples_give_what_is_shown(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    run_examples(ROOT / "docs" / "local.md")
