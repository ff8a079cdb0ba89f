"""Packed, cached and shared, a reply is still the one that transformers writes alone."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from random import Random

import pytest
import torch

from guardrail.edge import Strategy
from guardrail_adapters.local import LocalModel
from guardrail_adapters.local._int8 import quantize
from guardrail_adapters.local._loading import ARCHITECTURES
from guardrail_adapters.local._network import Network
from tests.local.models import Reference, asking, greedy, text_of, tiny
from tests.support.command import output_of

WORDS = "".join(Random(0).choices("abcdefg ", k=700))
# Some share a start, one is another's start, and one takes two passes.
PROMPTS = [asking(each) for each in ("a", WORDS[:30], WORDS[:20] + "x", WORDS[:30], WORDS, "Zz")]
MIXED = {"sliding_window": 8, "layer_types": ["sliding_attention", "full_attention"]}
SPECIAL = {
    "gemma3_text": MIXED,
    "granite": {"attention_multiplier": 0.5, "logits_scaling": 4.0},
    "mistral": {"sliding_window": 8},
    "phi3": {"sliding_window": 8},
    "qwen2": MIXED | {"use_sliding_window": True},
    "qwen3": MIXED | {"use_sliding_window": True},
    "smollm3": MIXED | {"use_sliding_window": True, "no_rope_layers": [1, 0]},
    "starcoder2": {"sliding_window": 8},
}


def at_once(ask, items):
    with ThreadPoolExecutor(len(items)) as threads:
        return list(threads.map(ask, items))


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_a_batch_gives_what_transformers_generates(architecture, tmp_path):
    tiny(tmp_path, architecture, **SPECIAL.get(architecture, {}))
    reference = Reference(tmp_path)
    expected = [reference.greedy(each, 12) for each in PROMPTS]
    assert len(set(expected)) > 2
    assert at_once(partial(greedy, LocalModel(tmp_path)), PROMPTS) == expected


def test_a_reply_outgrows_its_cache(model, folder):
    assert greedy(model, asking("a"), 140) == Reference(folder).greedy(asking("a"), 140)


def test_a_cache_steps_back_to_any_point(folder):
    network, reference, random = Network(str(folder), "cpu", False), Reference(folder), Random(0)
    caches = {network.open(): [] for _ in range(3)}
    for _ in range(40):
        cache, tokens = random.choice(list(caches.items()))
        tokens[random.randint(0, len(tokens)) :] = random.choices([1, 2], k=random.randint(1, 9))
        operation, reading = next(network.predict(cache, tokens))
        expected = reference.model(torch.tensor([tokens])).logits[0, -1]
        torch.testing.assert_close(operation.run([reading])[0].logits, expected, atol=1e-3, rtol=0)


def test_calls_share_their_passes(model, passes):
    at_once(partial(greedy, model, max_tokens=50), [asking(each) for each in "abcdefgh"])
    assert len(passes) < 8 * 50 / 2


def test_more_calls_than_a_batch_holds_are_all_answered(model):
    assert at_once(partial(greedy, model), [asking("a")] * 80) == [greedy(model, asking("a"))] * 80


def test_the_start_of_an_earlier_prompt_is_not_read_again(model, passes):
    greedy(model, asking(WORDS[:100] + "x"), 1)
    greedy(model, asking(WORDS[:100] + "y"), 1)
    assert passes == [len("user:") + 100 + 6, 6]


@pytest.mark.parametrize("precision", ["full", "int8"])
def test_a_seed_gives_one_reply_whatever_it_is_batched_with(folder, precision):
    def ask(model, seed):
        return text_of(model(asking("abcdef"[seed]), seed=seed, max_tokens=10))

    load = partial(LocalModel, folder, precision=precision)
    assert at_once(partial(ask, load()), range(6)) == [ask(load(), seed) for seed in range(6)]


def test_a_failing_call_leaves_the_others_alone(model):
    def broken():
        raise OSError("no inventory")

    stream = model(asking("a"), stream=True, temperature=0, max_tokens=100)
    next(stream)
    with pytest.raises(OSError, match="no inventory"):
        model(asking("a"), strategy=Strategy("constrained", broken))
    assert list(stream)[-1]["usage"]["completion_tokens"] == 100


def error_of_8_bits():
    torch.manual_seed(0)
    layers, given = torch.nn.Sequential(torch.nn.Linear(256, 64)), torch.randn(1, 9, 256)
    given[..., 7] *= 100
    layers[0].weight.data[:, 7] /= 100
    with torch.inference_mode():
        exact = layers(given)
        quantize(layers)
        return float((layers(given) - exact).norm() / exact.norm())


def test_8_bits_cope_with_a_channel_that_dwarfs_the_rest():
    assert 0 < error_of_8_bits() < 0.06


def test_8_bits_do_not_overflow_on_a_cpu_without_vnni(monkeypatch):
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "AVX2")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    program = f"from {__name__} import error_of_8_bits; print(error_of_8_bits())"
    assert float(output_of(sys.executable, "-c", program)) < 0.1
