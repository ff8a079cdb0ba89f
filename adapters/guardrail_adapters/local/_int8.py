"""Linear layers in 8-bit integers, which a CPU multiplies several times faster than floats.

Each row of the weights and each token has a scale of its own, so a reply does not depend on what
it is batched with. A few channels of a transformer are far larger than the rest, and would take
all 8 bits. So both sides are first rotated by a Hadamard matrix, which spreads each channel over
its neighbours and leaves the product as it was.
"""

import torch
from torch import Tensor, nn

_LARGEST = 127
_ZERO = 128
_BLOCK = 32


def quantize(model: nn.Module) -> None:
    rounder = _Rounder()
    for parent in list(model.modules()):
        for name, layer in list(parent.named_children()):
            if type(layer) is nn.Linear and layer.in_features % _BLOCK == 0:
                setattr(parent, name, _Linear(layer, rounder))


class _Rounder:
    """Remembers its last answer, since the query, key and value layers are given one input."""

    def __init__(self) -> None:
        self._rotation = torch.ones(1, 1)
        while len(self._rotation) < _BLOCK:
            self._rotation = torch.kron(torch.tensor([[1, 1], [1, -1]]) / 2**0.5, self._rotation)
        self._given: Tensor | None = None

    def __call__(self, given: Tensor) -> tuple[Tensor, Tensor]:
        """Rows of unsigned bytes, and the scale of each."""
        if given is not self._given:
            rows = (given.reshape(-1, _BLOCK) @ self._rotation).view(-1, given.shape[-1])
            scales = rows.abs().amax(1, keepdim=True).clamp_(min=1e-30).div_(_LARGEST)
            signed = rows.div_(scales).round_().to(torch.int8)
            self._given, self._answer = given, (signed.view(torch.uint8).add_(_ZERO), scales)
        return self._answer


class _Linear(nn.Module):  # type: ignore[misc]
    def __init__(self, layer: nn.Linear, rounder: _Rounder) -> None:
        super().__init__()
        self._round, self.bias = rounder, layer.bias
        weights, scales = rounder(layer.weight.detach().float())
        weights = (weights.short() - _ZERO).to(torch.int8)
        self._weights = torch.ops.onednn.qlinear_prepack(weights, [64, layer.in_features])
        self._scales, self._zeros = scales.flatten(), torch.zeros(len(scales), dtype=torch.long)

    def forward(self, given: Tensor) -> Tensor:
        rows, scales = self._round(given)
        product = torch.ops.onednn.qlinear_pointwise.default(
            rows, 1.0, _ZERO, self._weights, self._scales, self._zeros,
            None, 1.0, 0, torch.float32, "none", [], "",
        )  # fmt: skip
        product = product.mul_(scales).view(*given.shape[:-1], -1)
        return product if self.bias is None else product.add_(self.bias)
