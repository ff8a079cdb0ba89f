"""Linear layers in 8-bit integers, which a CPU multiplies several times faster than floats.

Each row of the weights and each token has a scale of its own, so a reply does not depend on what
it is batched with. A few channels of a transformer are far larger than the rest, and would take
all 8 bits. So both sides are first rotated by a Hadamard matrix, which spreads each channel over
its neighbours and leaves the product as it was.
"""

import torch
from torch import Tensor, nn

_BLOCK = 32
_LARGEST = 127
_ZERO = 128
"""oneDNN is fast with signed weights and unsigned inputs."""


def quantize(model: nn.Module) -> None:
    inputs, weights = _Rounder(_LARGEST), _Rounder(_LARGEST if _is_exact() else _LARGEST // 2)
    for parent in [each for each in model.modules() if type(each) is not nn.Linear]:
        for name, layer in list(parent.named_children()):
            if type(layer) is nn.Linear and layer.in_features % _BLOCK == 0:
                product = _Product(*weights(layer.weight.detach().float()))
                setattr(parent, name, _Linear(inputs, product, layer.bias))


class _Rounder:
    """Remembers its last answer, since the query, key and value layers are given one input."""

    def __init__(self, largest: int) -> None:
        self._largest, self._rotation = largest, torch.ones(1, 1)
        while len(self._rotation) < _BLOCK:
            self._rotation = torch.kron(torch.tensor([[1, 1], [1, -1]]) / 2**0.5, self._rotation)
        self._given: Tensor | None = None

    def __call__(self, given: Tensor) -> tuple[Tensor, Tensor]:
        """Rows of integers, and the scale of each."""
        if given is not self._given:
            rows = (given.reshape(-1, _BLOCK) @ self._rotation).view(-1, given.shape[-1])
            scales = rows.abs().amax(1, keepdim=True).clamp_(min=1e-30).div_(self._largest)
            self._given, self._answer = given, (rows.div_(scales).round_().to(torch.int8), scales)
        return self._answer


class _Product:
    def __init__(self, weights: Tensor, scales: Tensor) -> None:
        self._weights = torch.ops.onednn.qlinear_prepack(weights, [64, weights.shape[1]])
        self._scales, self._zeros = scales.flatten(), torch.zeros(len(scales), dtype=torch.long)

    def __call__(self, rows: Tensor) -> Tensor:
        return torch.ops.onednn.qlinear_pointwise.default(
            rows.view(torch.uint8) + _ZERO, 1.0, _ZERO, self._weights, self._scales, self._zeros,
            None, 1.0, 0, torch.float32, "none", [], "",
        )  # fmt: skip


class _Linear(nn.Module):  # type: ignore[misc]
    def __init__(self, rounder: _Rounder, product: _Product, bias: Tensor | None) -> None:
        super().__init__()
        self._round, self._product, self.bias = rounder, product, bias

    def forward(self, given: Tensor) -> Tensor:
        rows, scales = self._round(given)
        result = self._product(rows).mul_(scales).view(*given.shape[:-1], -1)
        return result if self.bias is None else result.add_(self.bias)


def _is_exact() -> bool:
    """A CPU without VNNI adds pairs of products in 16 bits, which 7-bit weights never overflow."""
    largest = torch.full((64, 64), _LARGEST, dtype=torch.int8)
    return bool((_Product(largest, torch.ones(64))(largest) == 64 * _LARGEST**2).all())
