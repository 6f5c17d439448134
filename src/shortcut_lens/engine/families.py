"""Where each model family keeps its parts. Adding a decoder family is one entry here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch import Tensor

Projection = tuple[Tensor, Tensor | None]
"""A weight [heads, d_head, d_model] and a bias [heads, d_head], as views of the model's own."""


@dataclass(frozen=True)
class Family:
    """Attribute paths from the base model (`blocks`, `final_norm`, ...) or from a block."""

    blocks: str
    final_norm: str
    attention_norm: str
    attention: str
    attention_output: str
    mlp_norm: str
    projections: Callable[[Any], list[Projection]]
    """Queries, keys and values, from the attention module."""
    positions: str | None = None
    """Learned position embeddings. A family without them has `rotary_emb`."""
    centres: bool = True
    """Whether its norms subtract the mean (LayerNorm) or not (RMSNorm)."""


def _gpt2(attention: Any) -> list[Projection]:
    shape = (3, attention.num_heads, attention.head_dim)
    weights = attention.c_attn.weight.unflatten(1, shape).unbind(1)
    biases = attention.c_attn.bias.view(shape).unbind(0)
    return [(weight.permute(1, 2, 0), bias) for weight, bias in zip(weights, biases, strict=True)]


def _neox(attention: Any) -> list[Projection]:
    fused, shape = attention.query_key_value, (-1, 3, attention.head_size)
    biases = [None] * 3 if fused.bias is None else fused.bias.view(shape).unbind(1)
    return list(zip(fused.weight.unflatten(0, shape).unbind(1), biases, strict=True))


def _llama(attention: Any) -> list[Projection]:
    shape = (-1, attention.head_dim)
    return [
        (part.weight.unflatten(0, shape), None if part.bias is None else part.bias.view(shape))
        for part in (attention.q_proj, attention.k_proj, attention.v_proj)
    ]


FAMILIES = {
    "gpt2": Family(
        blocks="h",
        final_norm="ln_f",
        attention_norm="ln_1",
        attention="attn",
        attention_output="attn.c_proj",
        mlp_norm="ln_2",
        projections=_gpt2,
        positions="wpe",
    ),
    "gpt_neox": Family(
        blocks="layers",
        final_norm="final_layer_norm",
        attention_norm="input_layernorm",
        attention="attention",
        attention_output="attention.dense",
        mlp_norm="post_attention_layernorm",
        projections=_neox,
    ),
    "llama": Family(
        blocks="layers",
        final_norm="norm",
        attention_norm="input_layernorm",
        attention="self_attn",
        attention_output="self_attn.o_proj",
        mlp_norm="post_attention_layernorm",
        projections=_llama,
        centres=False,
    ),
}
