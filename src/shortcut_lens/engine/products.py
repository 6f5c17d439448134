"""Products with a weight matrix, by the faster of the two libraries that PyTorch ships.

Its default, MKL, leaves AVX-512 unused on AMD processors. oneDNN uses it, at twice the rate.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

ONEDNN = (
    torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
)
SMALL = 1 << 21
"""With fewer multiplications than this, oneDNN's start-up costs more than it saves."""


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """As `torch.nn.functional.linear`."""
    suits = ONEDNN and inputs.is_cpu and inputs.dtype == weight.dtype == torch.float32
    if not suits or inputs.numel() * len(weight) < SMALL or torch.is_autocast_enabled("cpu"):
        return functional.linear(inputs, weight, bias)
    flat = _Linear.apply(inputs.reshape(-1, inputs.shape[-1]), weight, bias)
    return flat.view(*inputs.shape[:-1], -1)


def _product(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    # A slice of a wider matrix would get oneDNN's reference code, a thousand times slower.
    weight = weight.T.contiguous().T if weight.stride(0) == 1 else weight.contiguous()
    bias = None if bias is None else bias.contiguous()
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(inputs if weight.requires_grad else None, weight)
        return _product(inputs, weight, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight = context.saved_tensors
        for_inputs, for_weight, for_bias = context.needs_input_grad
        of_weight = None
        if for_weight:
            # In the weight's own layout, so that it is kept without a copy.
            by_input = weight.stride(0) == 1
            of_weight = (
                _product(inputs.T, gradient.T).T if by_input else _product(gradient.T, inputs.T)
            )
        return (
            _product(gradient, weight.T) if for_inputs else None,
            of_weight,
            gradient.sum(0) if for_bias else None,
        )
