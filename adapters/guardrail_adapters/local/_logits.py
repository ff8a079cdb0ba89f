"""The arithmetic of each strategy: from logits to scores, and from scores to a token."""

from collections.abc import Sequence
from math import inf, log

import torch
from torch import Tensor

# The settings of the comparison by Djire et al. (ASE 2026), but for DoLa's own plausibility.
EARLY_LAYERS = (4, 8, 12, 16)
CONTRASTIVE_PLAUSIBILITY = 0.5
DOLA_PLAUSIBILITY = 0.1
_REPETITION_PENALTY = 1.2
_ALCD_ENTROPY = 1.0
_NUDGING_CONFIDENCE = 0.4


def contrast(
    expert: Tensor, amateur: Tensor, plausibility: float = CONTRASTIVE_PLAUSIBILITY
) -> Tensor:
    """How much likelier the expert finds each token, among those that it finds plausible."""
    gains = expert.log_softmax(-1) - amateur.log_softmax(-1)
    return gains.masked_fill(~_is_plausible(expert, plausibility), -inf)


def foregone(expert: Tensor, plausibility: float) -> Tensor | None:
    """The scores, if one token alone is plausible, so that no contrast could change the choice."""
    is_plausible = _is_plausible(expert, plausibility)
    return expert.masked_fill(~is_plausible, -inf) if is_plausible.count_nonzero() == 1 else None


def dola(final: Tensor, early: Tensor, seen: Sequence[int]) -> Tensor:
    """Contrasts the last layer with the early one that is furthest from it (Jensen-Shannon)."""
    p, q = final.softmax(-1), early.softmax(-1)
    divergences = _entropy((p + q) / 2) - (_entropy(p) + _entropy(q)) / 2
    scores = contrast(final, early[divergences.argmax()], DOLA_PLAUSIBILITY)
    index = torch.tensor(seen, dtype=torch.long)
    repeats = scores[index]
    scores[index] = torch.minimum(repeats * _REPETITION_PENALTY, repeats / _REPETITION_PENALTY)
    return scores


def needs_contrast(logits: Tensor) -> bool:
    return bool(_entropy(logits.softmax(-1)) >= _ALCD_ENTROPY)


def needs_nudge(logits: Tensor) -> bool:
    return bool(logits.softmax(-1).max() < _NUDGING_CONFIDENCE)


def sample(
    scores: Tensor, chance: float, temperature: float, top_k: int, top_p: float, min_p: float
) -> int:
    """The token on which `chance`, from 0 to 1, falls. A `top_k` of 0 keeps all."""
    if not temperature:
        return int(scores.argmax())
    best, tokens = scores.topk(min(top_k or len(scores), len(scores)))
    shares = ((best - best[0]).double() / temperature).softmax(-1)
    is_kept = (shares.cumsum(-1) - shares <= top_p) & (shares >= min_p * shares[0])
    bounds = (shares * is_kept).cumsum(-1)
    return int(tokens[torch.searchsorted(bounds, chance * bounds[-1])])


def _is_plausible(logits: Tensor, plausibility: float) -> Tensor:
    return logits >= logits.max() + log(plausibility)


def _entropy(probabilities: Tensor) -> Tensor:
    return -(probabilities * probabilities.clamp(min=1e-30).log()).sum(-1)
