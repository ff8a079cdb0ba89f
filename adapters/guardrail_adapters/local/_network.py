"""A transformer that reads many sequences in one pass.

Their new tokens are packed into one row, with no padding. Only attention tells the sequences
apart, and there each has a cache of its own, so one can join, leave or step back at any time.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, AutoModelForCausalLM, AutoTokenizer

from guardrail import GuardrailError
from guardrail_adapters.local._batcher import Asking, Operation

_ATTENTION = "guardrail_packed"
_TOKENS_A_PASS = 1024
_SPARE_POSITIONS = 128


@dataclass
class Cache:
    """The keys and values of one sequence, for each layer."""

    tokens: list[int] = field(default_factory=list)
    layers: dict[object, Tensor] = field(default_factory=dict)

    def crop_for(self, tokens: list[int]) -> None:
        """Keeps what starts `tokens`, short of the last one, whose logits are wanted."""
        size = min(len(self.tokens), len(tokens) - 1)
        while self.tokens[:size] != tokens[:size]:
            size -= 1
        del self.tokens[size:]

    def extended(self, layer: object, new: Tensor) -> Tensor:
        """Both `new` and the result are shaped (key or value, 1, head, position, channel)."""
        start = len(self.tokens)
        end = start + new.shape[3]
        held = self.layers.get(layer)
        if held is None or held.shape[3] < end:
            grown = new.new_empty(*new.shape[:3], end + _SPARE_POSITIONS, new.shape[4])
            if held is not None:
                grown.narrow(3, 0, start).copy_(held.narrow(3, 0, start))
            held = self.layers[layer] = grown
        held.narrow(3, start, end - start).copy_(new)
        return held.narrow(3, 0, end)


@dataclass(frozen=True)
class _Reading:
    cache: Cache
    new: list[int]
    layers: Sequence[int]


@dataclass(frozen=True)
class Prediction:
    logits: Tensor
    hidden: Tensor | None
    """The state after each of the layers that were asked for."""


class Network:
    def __init__(self, name: str, device: str | None) -> None:
        self.name = name
        self._device = torch.device(device or torch.accelerator.current_accelerator(True) or "cpu")
        try:
            self.tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            model = AutoModelForCausalLM.from_pretrained(
                name,
                trust_remote_code=False,
                use_safetensors=True,
                attn_implementation=_ATTENTION,
                # Most CPUs have no 16-bit arithmetic, and batch several times slower in it.
                dtype=torch.float32 if self._device.type == "cpu" else "auto",
            )
        except (OSError, ValueError) as error:
            raise GuardrailError(f"cannot load the model `{name}`: {error}") from error
        self._model = model.to(self._device)
        config = model.config.get_text_config()
        self.context: int = config.max_position_embeddings
        self.depth: int = config.num_hidden_layers
        ends = model.generation_config.eos_token_id
        self.end_tokens = {*(ends if isinstance(ends, list) else [ends])} - {None}
        self.end_tokens.add(self.tokenizer.eos_token_id)
        self._head = model.get_output_embeddings()
        self._forward = Operation(self._read_all, model.num_parameters())
        self._exit = Operation(self._exit_all, self._head.weight.numel())

    def predict(
        self, cache: Cache, tokens: list[int], layers: Sequence[int] = ()
    ) -> Asking[Prediction]:
        """What follows `tokens`. Only those that the cache lacks are read."""
        cache.crop_for(tokens)
        while True:
            new = tokens[len(cache.tokens) :][:_TOKENS_A_PASS]
            prediction: Prediction = yield self._forward, _Reading(cache, new, layers)
            if len(cache.tokens) == len(tokens):
                return prediction

    def early_logits(self, prediction: Prediction) -> Asking[Tensor]:
        """What the output head makes of each of a prediction's early layers."""
        return (yield self._exit, prediction.hidden)

    def _read_all(self, readings: Sequence[_Reading]) -> list[Prediction]:
        ends = accumulate(len(each.new) for each in readings)
        lasts = [end - 1 for end in ends if end <= _TOKENS_A_PASS]
        readings = readings[: len(lasts)]
        tokens = [token for each in readings for token in each.new]
        positions = [len(each.cache.tokens) + n for each in readings for n in range(len(each.new))]
        with torch.inference_mode():
            output = self._model(
                input_ids=torch.tensor([tokens], device=self._device),
                position_ids=torch.tensor([positions], device=self._device),
                logits_to_keep=torch.tensor(lasts, device=self._device),
                output_hidden_states=any(each.layers for each in readings),
                use_cache=False,
                readings=readings,
            )
        predictions = []
        for each, last, logits in zip(readings, lasts, self._scores(output.logits[0]), strict=True):
            each.cache.tokens += each.new
            states = [output.hidden_states[layer][0, last] for layer in each.layers]
            predictions.append(Prediction(logits, torch.stack(states) if states else None))
        return predictions

    def _exit_all(self, states: Sequence[Tensor]) -> list[Tensor]:
        with torch.inference_mode():
            return list(self._scores(self._head(torch.stack(list(states)))))

    def _scores(self, logits: Tensor) -> Tensor:
        # Models that share a tokenizer may pad their output heads to different sizes.
        return logits[..., : len(self.tokenizer)].float().cpu()


def _attend(
    layer: object,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    _mask: None,
    *,
    readings: Sequence[_Reading],
    scaling: float | None = None,
    sliding_window: int | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    sizes = [len(each.new) for each in readings]
    parts = zip(
        readings, query.split(sizes, 2), torch.stack([key, value]).split(sizes, 3), strict=True
    )
    outputs = [
        _attention(queries, *each.cache.extended(layer, new), scaling, sliding_window)
        for each, queries, new in parts
    ]
    return torch.cat(outputs, 2).transpose(1, 2), None


def _attention(
    query: Tensor, key: Tensor, value: Tensor, scale: float | None, window: int | None
) -> Tensor:
    """Causal attention, where the queries are the last positions of the keys."""
    new, seen = query.shape[2], key.shape[2]
    if new == 1 and seen <= (window or seen):
        # Heads that share their keys go in as rows, so that the keys are read once.
        rows = query.reshape(1, key.shape[1], -1, query.shape[3])
        return scaled_dot_product_attention(rows, key, value, scale=scale).reshape(query.shape)
    mask = torch.ones(new, seen, dtype=torch.bool, device=query.device).tril(seen - new)
    if window:
        mask = mask.triu(seen - new - window + 1)
    return scaled_dot_product_attention(query, key, value, mask, scale=scale, enable_gqa=True)


AttentionInterface.register(_ATTENTION, _attend)
