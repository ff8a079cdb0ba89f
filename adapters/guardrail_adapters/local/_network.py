"""A transformer that reads many sequences in one pass.

Their new tokens are packed into one row, with no padding. Only attention tells the sequences
apart, and there each has a cache of its own, so one can join, leave or step back at any time.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import torch
from torch import Tensor

from guardrail_adapters.local._attention import Cache
from guardrail_adapters.local._batcher import Asking, Operation
from guardrail_adapters.local._loading import load_model, load_tokenizer

_TOKENS_A_PASS = 512
_CLOSED_CACHES_KEPT = 8


@dataclass(frozen=True)
class _Reading:
    cache: Cache
    tokens: list[int]
    layers: Sequence[int]


@dataclass(frozen=True)
class Prediction:
    logits: Tensor
    hidden: Tensor | None
    """The state after each of the layers that were asked for."""


class Network:
    def __init__(self, name: str, device: str | None, in_int8: bool) -> None:
        self.name = name
        self.tokenizer = load_tokenizer(name)
        self._model = model = load_model(name, device, in_int8)
        self._device, self._vocabulary = model.device, len(self.tokenizer)
        self._cache_dtype = torch.bfloat16 if in_int8 else model.dtype
        self._open: list[Cache] = []
        self._closed: deque[Cache] = deque(maxlen=_CLOSED_CACHES_KEPT)
        config = model.config
        self.context: int = config.max_position_embeddings
        self.depth: int = config.num_hidden_layers
        ends = model.generation_config.eos_token_id
        ends = ends if isinstance(ends, list) else [ends]
        self.end_tokens = {*ends, self.tokenizer.eos_token_id} - {None}
        head = config.vocab_size * config.hidden_size
        layer = 4 * config.intermediate_size * config.hidden_size
        self._forward = Operation(self._read_all, head + self.depth * layer)
        self._exit = Operation(self._exit_all, head)

    def open(self) -> Cache:
        self._open.append(Cache(self._cache_dtype))
        return self._open[-1]

    def close(self, cache: Cache) -> None:
        """The latest are kept, since a re-prompt starts with the conversation so far."""
        self._open.remove(cache)
        self._closed.append(cache)

    def predict(
        self, cache: Cache, tokens: list[int], layers: Sequence[int] = ()
    ) -> Asking[Prediction]:
        """What follows `tokens`. Only those that no cache holds are read."""
        while True:
            prediction: Prediction = yield self._forward, _Reading(cache, tokens, layers)
            if len(cache.tokens) == len(tokens):
                return prediction

    def early_logits(self, prediction: Prediction) -> Asking[Tensor]:
        """What the output head makes of each of a prediction's early layers."""
        return (yield self._exit, prediction.hidden)

    @torch.inference_mode()  # type: ignore[untyped-decorator]
    def _read_all(self, readings: Sequence[_Reading]) -> list[Prediction]:
        room, news = _TOKENS_A_PASS, []
        for each in readings:
            if room:
                news.append(self._unread(each)[:room])
                room -= len(news[-1])
        served = list(zip(readings, news, strict=False))
        lasts = [end - 1 for end in accumulate(map(len, news))]
        positions = [len(each.cache.tokens) + at for each, new in served for at in range(len(new))]
        output = self._model(
            input_ids=self._tensor([token for new in news for token in new])[None],
            position_ids=self._tensor(positions)[None],
            logits_to_keep=self._tensor(lasts),
            output_hidden_states=any(each.layers for each, _ in served),
            use_cache=False,
            caches=[each.cache for each, _ in served],
            sizes=list(map(len, news)),
        )
        predictions, scores = [], self._scores(output.logits[0])
        for (each, new), last, logits in zip(served, lasts, scores, strict=True):
            each.cache.tokens += new
            states = [output.hidden_states[layer][0, last] for layer in each.layers]
            predictions.append(Prediction(logits, torch.stack(states) if states else None))
        return predictions

    def _unread(self, reading: _Reading) -> list[int]:
        """Steps the cache back to where the tokens leave it. A new one copies the best start."""
        cache, tokens = reading.cache, reading.tokens
        sources = [cache] if cache.tokens else [cache, *self._open, *self._closed]
        source = max(sources, key=lambda each: each.shared_with(tokens))
        cache.start_from(source, source.shared_with(tokens))
        return tokens[len(cache.tokens) :]

    @torch.inference_mode()  # type: ignore[untyped-decorator]
    def _exit_all(self, states: Sequence[Tensor]) -> list[Tensor]:
        return list(self._scores(self._model.lm_head(torch.stack(list(states)))))

    def _tensor(self, numbers: list[int]) -> Tensor:
        return torch.tensor(numbers, device=self._device)

    def _scores(self, logits: Tensor) -> Tensor:
        # Models that share a tokenizer may pad their output heads to different sizes.
        return logits[..., : self._vocabulary].float().cpu()
