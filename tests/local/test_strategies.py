"""Each strategy against an example worked on paper, then against a loop with no short cuts."""

from math import inf, log

import pytest
import torch

from guardrail import Guard
from guardrail_adapters.local import LocalModel, _logits
from tests.local.models import Reference, asking, text_of, tiny

ASKED = asking("go on")
LENGTH = 40


def logits(*probabilities):
    """Shifted, since logits are log-probabilities only up to a constant."""
    return torch.tensor(probabilities).log() + 3


def test_contrast_prefers_the_plausible_token_that_the_amateur_likes_least():
    # The third has the best ratio, 15, but is under half as likely as the first.
    scores = _logits.contrast(logits(0.5, 0.3, 0.15, 0.05), logits(0.6, 0.1, 0.01, 0.29))
    assert scores.tolist() == pytest.approx([log(5 / 6), log(3), -inf, -inf], abs=1e-5)


def test_dola_contrasts_with_the_furthest_layer():
    # Their Jensen-Shannon divergences from the last layer are 0.006, 0.110 and 0.023.
    early = torch.stack([logits(0.5, 0.45, 0.05), logits(0.8, 0.05, 0.15), logits(0.4, 0.5, 0.1)])
    scores = _logits.dola(logits(0.6, 0.36, 0.04), early, seen=[])
    assert scores.tolist() == pytest.approx([log(0.6 / 0.8), log(0.36 / 0.05), -inf], abs=1e-5)


def test_dola_lowers_a_token_that_was_seen_once_however_often_it_was():
    scores = _logits.dola(logits(0.4, 0.4, 0.2), logits(0.8, 0.1, 0.1)[None], seen=[0, 1, 1])
    assert scores.tolist() == pytest.approx([log(0.5) * 1.2, log(4) / 1.2, log(2)], abs=1e-5)


def test_alcd_contrasts_from_an_entropy_of_one():
    assert _logits.needs_contrast(logits(0.5, 0.3, 0.2))  # 1.03
    assert not _logits.needs_contrast(logits(0.6, 0.2, 0.2))  # 0.95


def test_a_model_is_nudged_below_a_confidence_of_two_fifths():
    assert _logits.needs_nudge(logits(0.39, 0.31, 0.3))
    assert not _logits.needs_nudge(logits(0.41, 0.3, 0.29))


@pytest.mark.parametrize(
    ("sampling", "shares"),
    [
        ({}, [0.1, 0.6, 0.3]),
        ({"temperature": 0}, [0, 1, 0]),
        ({"temperature": 1e-300}, [0, 1, 0]),
        ({"temperature": 0.5}, [1 / 46, 36 / 46, 9 / 46]),
        ({"top_k": 2}, [0, 2 / 3, 1 / 3]),
        ({"top_p": 0.7}, [0, 2 / 3, 1 / 3]),
        ({"top_p": 0}, [0, 1, 0]),
        ({"min_p": 0.2}, [0, 2 / 3, 1 / 3]),
    ],
)
def test_sampling_gives_each_token_its_share(sampling, shares):
    given = {"temperature": 1, "top_k": 0, "top_p": 1, "min_p": 0} | sampling
    drawn = [_logits.sample(logits(0.1, 0.6, 0.3), at / 200, **given) for at in range(200)]
    assert [drawn.count(token) / 200 for token in range(3)] == pytest.approx(shares, abs=0.01)


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """With few letters, so that the models are sure of some tokens, and words are short."""
    sizes = {"letters": "abcdegnorsuy:Ġ", "num_hidden_layers": 9, "initializer_range": 0.25}
    return [tiny(tmp_path_factory.mktemp("model"), seed=seed, **sizes) for seed in (1, 2)]


def next_logits(reference, tokens):
    return reference.model(torch.tensor([tokens])).logits[0, -1]


def plain(own, other, tokens):
    return [next_logits(own, tokens).argmax().item()]


def contrastive(own, other, tokens):
    return [_logits.contrast(next_logits(own, tokens), next_logits(other, tokens)).argmax().item()]


def dola(own, other, tokens):
    output = own.model(torch.tensor([tokens]), output_hidden_states=True)
    early = own.model.lm_head(torch.stack([output.hidden_states[at][0, -1] for at in (4, 8)]))
    return [_logits.dola(output.logits[0, -1], early, tokens).argmax().item()]


def alcd(own, other, tokens):
    return (dola if _logits.needs_contrast(next_logits(own, tokens)) else plain)(own, other, tokens)


def nudging(own, other, tokens):
    if not _logits.needs_nudge(next_logits(own, tokens)):
        return plain(own, other, tokens)
    word = []
    while len(word) <= LENGTH:
        word += plain(other, own, tokens + word)
        if " " in own.tokenizer.decode(word).lstrip():
            return word[:-1]
    return word


def written(step, pair):
    own, other = map(Reference, pair)
    prompt, tokens = own.prompt(ASKED), []
    while len(tokens) < LENGTH:
        tokens += step(own, other, prompt + tokens)
    return own.tokenizer.decode(tokens[:LENGTH]).split("<end>")[0]


@pytest.mark.parametrize("step", [contrastive, dola, alcd, nudging])
def test_a_strategy_writes_what_its_definition_does(step, pair):
    chat = Guard(decoding=step.__name__).wrap(LocalModel(pair[0], smaller=pair[1], larger=pair[1]))
    assert text_of(chat(ASKED, max_tokens=LENGTH)) == written(step, pair) != written(plain, pair)
