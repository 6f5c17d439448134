"""One view of every supported decoder, over the Hugging Face model's own modules and weights."""

import sys
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from shortcut_lens.engine.families import FAMILIES, Family, Projection
from shortcut_lens.errors import InputError

Head = tuple[int, int]
"""A layer, and a head in it."""
Rotary = tuple[Tensor, Tensor] | None
"""Cosines and sines [tokens, rotated dimensions], or None where positions are learned."""


def head_name(head: Head) -> str:
    return f"{head[0]}.{head[1]}"


def parse_head(name: str) -> Head:
    layer, head = name.split(".")
    return int(layer), int(head)


class Layer:
    """A block. Activations are [..., tokens, d_model] or [..., tokens, heads, d_head]."""

    def __init__(self, block: Any, family: Family, n_heads: int) -> None:
        self.family, self.n_heads = family, n_heads
        self.attention_norm = block.get_submodule(family.attention_norm)
        self.attention = block.get_submodule(family.attention)
        self.attention_output = block.get_submodule(family.attention_output)
        self.mlp_norm = block.get_submodule(family.mlp_norm)
        self.mlp = block.mlp
        self.scaling: float = self.attention.scaling
        self.parallel: bool = getattr(block, "use_parallel_residual", False)
        if type(getattr(self.mlp, "act", None)).__name__ == "NewGELUActivation":
            # The same function in one pass over memory instead of eight.
            self.mlp.act = nn.GELU(approximate="tanh")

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
        flat = functional.linear(
            normed, weight.flatten(0, 1), None if bias is None else bias.flatten()
        )
        vectors = flat.unflatten(-1, weight.shape[:2])
        if rotary is not None:
            rotate = sys.modules[type(self.attention).__module__].apply_rotary_pos_emb
            vectors, _ = rotate(vectors, vectors[..., :0, :], *rotary, unsqueeze_dim=-2)
        return vectors.repeat_interleave(group, dim=-2) if heads is None and group > 1 else vectors

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
        """Each head's output. The mask is additive, [queries, keys]."""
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
        return self.mlp(self.mlp_norm(residual if self.parallel else residual + attention))


class Network:
    """A causal language model. It runs without dropout, in training too, as the paper's does."""

    def __init__(self, model: Any) -> None:
        config = model.config
        if config.model_type not in FAMILIES:
            raise InputError(
                f"Models of type {config.model_type} are not supported; these are: "
                f"{', '.join(FAMILIES)}."
            )
        self.model = model.eval()
        self.family = FAMILIES[config.model_type]
        self.base = model.base_model
        self.n_heads: int = config.num_attention_heads
        self.max_tokens: int = config.max_position_embeddings
        blocks = self.base.get_submodule(self.family.blocks)
        self.layers = [Layer(block, self.family, self.n_heads) for block in blocks]
        self.final_norm = self.base.get_submodule(self.family.final_norm)

    @property
    def device(self) -> torch.device:
        return self.unembedding.device

    @property
    def unembedding(self) -> Tensor:
        return self.model.get_output_embeddings().weight

    def embed(self, tokens: Tensor) -> Tensor:
        return self.model.get_input_embeddings()(tokens)

    def add_positions(self, embeddings: Tensor, positions: Tensor) -> Tensor:
        if self.family.positions is None:
            return embeddings
        return embeddings + self.base.get_submodule(self.family.positions)(positions)

    def rotary(self, positions: Tensor) -> Rotary:
        if self.family.positions is not None:
            return None
        cosines, sines = self.base.rotary_emb(self.unembedding, positions[None])
        return cosines[0], sines[0]

    def norm_scale(self, norm: Any, residual: Tensor) -> Tensor:
        """What a norm divides each vector by, [..., 1]."""
        if self.family.centres:
            return (residual.var(-1, correction=0, keepdim=True) + norm.eps).sqrt()
        return (residual.square().mean(-1, keepdim=True) + norm.variance_epsilon).sqrt()

    def through_final_norm(self, directions: Tensor, final: Tensor) -> Tensor:
        """Directions in the residual stream that read as `directions` do after the final norm.

        The norm's scale is held at that of `final`, so the parts of the stream add up.
        """
        scaled = directions * self.final_norm.weight
        if self.family.centres:
            scaled = scaled - scaled.mean(-1, keepdim=True)
        return scaled / self.norm_scale(self.final_norm, final)
