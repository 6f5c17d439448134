"""One view of every family's blocks, over the Hugging Face model's own modules and weights."""

import sys
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from shortcut_lens.engine.families import Family, Projection
from shortcut_lens.engine.gelu import TanhGelu
from shortcut_lens.engine.products import linear

Rotary = tuple[Tensor, Tensor] | None
"""Cosines and sines [tokens, rotated dimensions], or None where positions are learned."""


class Layer:
    """A block. Activations are [..., tokens, d_model] or [..., tokens, heads, d_head]."""

    def __init__(self, block: Any, family: Family, n_heads: int) -> None:
        self.block, self.family, self.n_heads = block, family, n_heads
        self.attention_norm = block.get_submodule(family.attention_norm)
        self.attention = block.get_submodule(family.attention)
        self.attention_output = block.get_submodule(family.attention_output)
        self.mlp_norm = block.get_submodule(family.mlp_norm)
        self.scaling: float = self.attention.scaling
        self.parallel: bool = getattr(block, "use_parallel_residual", False)
        if type(getattr(getattr(block, "mlp", None), "act", None)).__name__ == "NewGELUActivation":
            block.mlp.act = TanhGelu()
        self.mlp_activation = block.get_submodule(family.mlp_activation)
        self.gated = hasattr(getattr(block, "mlp", None), "gate_proj")

    def read(self, residual: Tensor) -> Tensor:
        """What attention gets of the block's input."""
        return self.attention_norm(residual)

    def projections(self) -> list[Projection]:
        return self.family.projections(self.attention)

    def project(
        self,
        normed: Tensor,
        projection: Projection,
        rotary: Rotary = None,
        heads: Sequence[int] | None = None,
    ) -> Tensor:
        """Queries, keys or values, for some heads or all. Shared keys and values are repeated."""
        weight, bias = projection
        group = self.n_heads // len(weight)
        if heads is not None:
            rows = [head // group for head in heads]
            weight, bias = weight[rows], None if bias is None else bias[rows]
        flat = linear(normed, weight.flatten(0, 1), None if bias is None else bias.flatten())
        vectors = flat.unflatten(-1, weight.shape[:2])
        vectors = self.rotate(vectors, rotary)
        return vectors.repeat_interleave(group, dim=-2) if heads is None and group > 1 else vectors

    def project_all(
        self, normed: Tensor, rotary: Rotary, asking: Tensor | None
    ) -> Sequence[Tensor]:
        """Queries, for the rows that are `asking` or for all; then keys and values."""
        # One product reads the weights faster, but its gradient cannot leave any of the three out.
        wants_all = self.attention_output.weight.requires_grad or not torch.is_grad_enabled()
        if self.family.fused and asking is None and wants_all:
            fused = self.block.get_submodule(self.family.fused)(normed)
            return fused.unflatten(-1, (3, self.n_heads, -1)).unbind(-3)
        to_queries, to_keys, to_values = self.projections()
        keys, values = self.project(normed, to_keys, rotary), self.project(normed, to_values)
        if asking is not None:
            normed, rotary = normed[asking], rotary and (rotary[0][asking], rotary[1][asking])
        return self.project(normed, to_queries, rotary), keys, values

    def rotate(self, vectors: Tensor, rotary: Rotary) -> Tensor:
        if rotary is None:
            return vectors
        apply = sys.modules[type(self.attention).__module__].apply_rotary_pos_emb
        return apply(vectors, vectors[..., :0, :], *rotary, unsqueeze_dim=-2)[0]

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
        """Each head's output. The mask is additive, [queries, keys]."""
        if torch.is_autocast_enabled("cpu"):
            # The processor's bfloat16 kernel is the slower one.
            with torch.autocast("cpu", enabled=False):
                return self.attend(queries.float(), keys.float(), values.float(), mask)
        # The fused kernels take four dimensions, with heads before tokens.
        q, k, v = (x.reshape(-1, *x.shape[-3:]).transpose(1, 2) for x in (queries, keys, values))
        mixed = functional.scaled_dot_product_attention(q, k, v, mask, scale=self.scaling)
        return mixed.transpose(1, 2).reshape(queries.shape)

    def pattern(self, queries: Tensor, keys: Tensor, mask: Tensor) -> Tensor:
        """Attention weights, [..., heads, queries, keys]."""
        scores = torch.einsum("...qhd,...khd->...hqk", queries, keys)
        return (scores * self.scaling + mask).softmax(-1)

    def output_weight(self) -> Tensor:
        """[heads, d_head, d_model]: what each head writes to the residual stream."""
        weight = self.attention_output.weight
        by_input = weight.T if isinstance(self.attention_output, nn.Linear) else weight
        return by_input.unflatten(0, (self.n_heads, -1))

    def write(self, heads: Tensor) -> Tensor:
        return self.attention_output(heads.flatten(-2).contiguous())

    def feed_forward(self, residual: Tensor, attention: Tensor) -> Tensor:
        """The MLP's output, from the block's input and what its attention wrote."""
        return self.block.mlp(self.mlp_norm(residual if self.parallel else residual + attention))

    def pull_back(self, direction: Tensor, residual: Tensor, attention: Tensor) -> Tensor:
        """A direction at the block's output as one at its input, skipping attention and MLP."""
        return direction


class PostNormLayer(Layer):
    """An encoder's block. What counts as its MLP's output includes the work of both its norms."""

    def read(self, residual: Tensor) -> Tensor:
        return residual

    def feed_forward(self, residual: Tensor, attention: Tensor) -> Tensor:
        summed = residual + attention
        middle = self.attention_norm(summed)
        return self.mlp_norm(middle + self._mlp(middle)) - summed

    def pull_back(self, direction: Tensor, residual: Tensor, attention: Tensor) -> Tensor:
        summed = (residual + attention).requires_grad_()
        middle = self.attention_norm(summed)
        output = self.mlp_norm(middle + self._mlp(middle).detach())
        return torch.autograd.grad(output, summed, direction)[0]

    def _mlp(self, middle: Tensor) -> Tensor:
        assert self.family.encoder
        return self.family.encoder.mlp(self.block, middle)
