"""The loop that writes one reply, and which model each strategy asks for what."""

from collections.abc import Callable
from math import inf
from random import Random

import torch
from torch import Tensor

from guardrail import GuardrailError
from guardrail.edge import Strategy
from guardrail_adapters.local import _logits
from guardrail_adapters.local._attention import Cache
from guardrail_adapters.local._batcher import Asking, Writing
from guardrail_adapters.local._constrained import reviewer
from guardrail_adapters.local._draft import Draft
from guardrail_adapters.local._network import Network, Prediction
from guardrail_adapters.local._parameters import Parameters


class Decoder:
    def __init__(
        self,
        network: Network,
        second: Network,
        strategy: Strategy | None,
        prompt: list[int],
        draft: Draft,
    ) -> None:
        """`second` is the smaller or the larger model, for a strategy that has one."""
        self._network, self._second, self._prompt, self._draft = network, second, prompt, draft
        self._caches: dict[Network, Cache] = {}
        self._early_layers = [each for each in _logits.EARLY_LAYERS if each < network.depth]
        self._nudged_from: int | None = None
        self._review: Callable[[Draft], int] = lambda draft: len(draft.text)
        self._scores = self._plain
        match strategy.name if strategy else None:
            case None:
                pass
            case "constrained" if strategy and strategy.constraint:
                self._review = reviewer(strategy.constraint)
            case "contrastive":
                self._scores = self._contrastive
            case "dola" if self._early_layers:
                self._scores = self._dola
            case "alcd" if self._early_layers:
                self._scores = self._alcd
            case "nudging":
                self._scores = self._nudging
            case name:
                raise GuardrailError(f'decoding="{name}" cannot be applied to `{network.name}`')

    def write(self, asked: Parameters) -> Writing:
        self._caches = {each: each.open() for each in {self._network, self._second}}
        try:
            yield from self._write(asked)
        finally:
            for network, cache in self._caches.items():
                network.close(cache)

    def _write(self, asked: Parameters) -> Writing:
        draft, random, sent = self._draft, Random(asked.seed), 0
        while not draft.finish:
            scores = yield from self._scores()
            if draft.banned:
                scores = scores.index_fill(0, torch.tensor([*draft.banned]), -inf)
            sampling = asked.temperature, asked.top_k, asked.top_p, asked.min_p
            draft.append(_logits.sample(scores, random.random(), *sampling))
            settled = self._review(draft)
            if not draft.finish:
                settled = min(settled, draft.before_any_stop)
            if settled > sent:
                yield draft.text[sent:settled]
                sent = settled

    def _predict(self, network: Network, layers: list[int] | None = None) -> Asking[Prediction]:
        tokens = self._prompt + self._draft.tokens
        return network.predict(self._caches[network], tokens, layers or ())

    def _plain(self) -> Asking[Tensor]:
        return (yield from self._predict(self._network)).logits

    def _contrastive(self) -> Asking[Tensor]:
        expert = yield from self._plain()
        if (only := _logits.foregone(expert, _logits.CONTRASTIVE_PLAUSIBILITY)) is not None:
            return only
        amateur = yield from self._predict(self._second)
        return _logits.contrast(expert, amateur.logits)

    def _dola(self) -> Asking[Tensor]:
        prediction = yield from self._predict(self._network, self._early_layers)
        return (yield from self._against_early_layers(prediction))

    def _alcd(self) -> Asking[Tensor]:
        prediction = yield from self._predict(self._network, self._early_layers)
        if _logits.needs_contrast(prediction.logits):
            return (yield from self._against_early_layers(prediction))
        return prediction.logits

    def _against_early_layers(self, prediction: Prediction) -> Asking[Tensor]:
        if (only := _logits.foregone(prediction.logits, _logits.DOLA_PLAUSIBILITY)) is not None:
            return only
        early = yield from self._network.early_logits(prediction)
        return _logits.dola(prediction.logits, early, self._prompt + self._draft.tokens)

    def _nudging(self) -> Asking[Tensor]:
        """Where the model is unsure, the larger one writes until it would start another word."""
        draft, larger = self._draft, None
        if self._nudged_from is not None:
            larger = (yield from self._predict(self._second)).logits
            word = draft.decode([*draft.tokens[self._nudged_from :], int(larger.argmax())])
            if not any(map(str.isspace, word.lstrip())):
                return larger
            self._nudged_from = None
        own = yield from self._plain()
        if not _logits.needs_nudge(own):
            return own
        if larger is None:
            larger = (yield from self._predict(self._second)).logits
        self._nudged_from = len(draft.tokens)
        return larger
