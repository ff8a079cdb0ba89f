"""Attention over sequences that are packed into one row, each with a cache of its own."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

PACKED = "guardrail_packed"
_SPARE_POSITIONS = 128


class Cache:
    """The keys and values of one sequence."""

    def __init__(self, dtype: torch.dtype) -> None:
        self.tokens: list[int] = []
        self.dtype = dtype
        self._layers: dict[int, Tensor] = {}
        """Each is shaped (key or value, 1, head, position, channel)."""

    def shared_with(self, tokens: list[int]) -> int:
        """How many of `tokens` it holds, short of the last one, whose logits are wanted."""
        size = min(len(self.tokens), len(tokens) - 1)
        if self.tokens[:size] == tokens[:size]:
            return size
        return next(at for at in range(size) if self.tokens[at] != tokens[at])

    def start_from(self, other: "Cache", size: int) -> None:
        self.tokens = other.tokens[:size]
        if other is not self:
            self._layers = {at: each[..., :size, :].clone() for at, each in other._layers.items()}

    def extended(self, layer: int, new: Tensor) -> Tensor:
        start, size = len(self.tokens), new.shape[3]
        held = self._layers.get(layer)
        if held is None or held.shape[3] < start + size:
            shape = *new.shape[:3], start + size + _SPARE_POSITIONS, new.shape[4]
            grown = new.new_empty(shape, dtype=self.dtype)
            if held is not None:
                grown.narrow(3, 0, start).copy_(held.narrow(3, 0, start))
            held = self._layers[layer] = grown
        held.narrow(3, start, size).copy_(new)
        return held.narrow(3, 0, start + size)


def _attend(
    layer: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    _mask: None,
    *,
    caches: Sequence[Cache],
    sizes: Sequence[int],
    scaling: float | None = None,
    sliding_window: int | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    """Called by transformers for each layer. `sizes` says how many tokens each sequence brings."""
    dtype, outputs = caches[0].dtype, []
    queries = query.to(dtype).split(sizes, 2)
    news = torch.stack([key, value]).to(dtype).split(sizes, 3)
    for cache, each, new in zip(caches, queries, news, strict=True):
        keys, values = cache.extended(layer.layer_idx, new).unbind()
        if each.shape[2] == 1:
            outputs.append(_for_one_token(each, keys, values, scaling, sliding_window))
        else:
            wide = each.to(query.dtype), keys.to(query.dtype), values.to(query.dtype)
            outputs.append(_for_many_tokens(*wide, scaling, sliding_window).to(dtype))
    return torch.cat(outputs, 2).transpose(1, 2).to(query.dtype), None


def _for_one_token(
    query: Tensor, key: Tensor, value: Tensor, scale: float | None, window: int | None
) -> Tensor:
    if window:
        key, value = key[:, :, -window:], value[:, :, -window:]
    # Heads that share their keys go in as rows, so that the keys are read once.
    rows = query.reshape(1, key.shape[1], -1, query.shape[3])
    return scaled_dot_product_attention(rows, key, value, scale=scale).reshape(query.shape)


def _for_many_tokens(
    query: Tensor, key: Tensor, value: Tensor, scale: float | None, window: int | None
) -> Tensor:
    """Causal attention, where the queries are the last positions of the keys."""
    new, seen = query.shape[2], key.shape[2]
    mask = torch.ones(new, seen, dtype=torch.bool, device=query.device).tril(seen - new)
    if window:
        mask = mask.triu(seen - new - window + 1)
    return scaled_dot_product_attention(query, key, value, mask, scale=scale, enable_gqa=True)


AttentionInterface.register(PACKED, _attend)
