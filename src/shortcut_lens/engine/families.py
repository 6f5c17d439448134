"""Where each model family keeps its parts. Adding a family is one entry here."""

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
    attention_norm: str
    attention: str
    attention_output: str
    mlp_norm: str
    mlp_activation: str
    projections: Callable[[Any], list[Projection]]
    """Queries, keys and values, from the attention module."""
    fused: str | None = None
    """A module that gives all three side by side, with no positions to add to them."""
    final_norm: str | None = None
    positions: str | None = None
    """A decoder's learned position embeddings, if it has no `rotary_emb`."""
    encoder: "Encoder | None" = None


@dataclass(frozen=True)
class Encoder:
    """An encoder attends both ways, answers at its first token, and has norms after its sums."""

    mlp: Callable[[Any, Tensor], Tensor]
    """From a block and its MLP's input."""
    pool: Callable[[Any, Tensor], Tensor]
    """What the last linear layer reads, from the model and first vectors [texts, d_model]."""
    output: str = "classifier"
    """That layer, from the model."""


def _gpt2(attention: Any) -> list[Projection]:
    shape = (3, attention.num_heads, attention.head_dim)
    weights = attention.c_attn.weight.unflatten(1, shape).unbind(1)
    biases = attention.c_attn.bias.view(shape).unbind(0)
    return [(weight.permute(1, 2, 0), bias) for weight, bias in zip(weights, biases, strict=True)]


def _neox(attention: Any) -> list[Projection]:
    fused, shape = attention.query_key_value, (-1, 3, attention.head_size)
    biases = [None] * 3 if fused.bias is None else fused.bias.view(shape).unbind(1)
    return list(zip(fused.weight.unflatten(0, shape).unbind(1), biases, strict=True))


def _separate(size: str, *names: str) -> Callable[[Any], list[Projection]]:
    def projections(attention: Any) -> list[Projection]:
        shape = (-1, getattr(attention, size))
        return [
            (part.weight.unflatten(0, shape), None if part.bias is None else part.bias.view(shape))
            for part in map(attention.get_submodule, names)
        ]

    return projections


def _bert(pool: Callable[[Any, Tensor], Tensor], output: str = "classifier") -> Family:
    return Family(
        blocks="encoder.layer",
        attention_norm="attention.output.LayerNorm",
        attention="attention.self",
        attention_output="attention.output.dense",
        mlp_norm="output.LayerNorm",
        mlp_activation="intermediate.intermediate_act_fn",
        projections=_separate("attention_head_size", "query", "key", "value"),
        encoder=Encoder(lambda block, x: block.output.dense(block.intermediate(x)), pool, output),
    )


FAMILIES = {
    "gpt2": Family(
        blocks="h",
        final_norm="ln_f",
        attention_norm="ln_1",
        attention="attn",
        attention_output="attn.c_proj",
        mlp_norm="ln_2",
        mlp_activation="mlp.act",
        projections=_gpt2,
        fused="attn.c_attn",
        positions="wpe",
    ),
    "gpt_neox": Family(
        blocks="layers",
        final_norm="final_layer_norm",
        attention_norm="input_layernorm",
        attention="attention",
        attention_output="attention.dense",
        mlp_norm="post_attention_layernorm",
        mlp_activation="mlp.act",
        projections=_neox,
    ),
    "llama": Family(
        blocks="layers",
        final_norm="norm",
        attention_norm="input_layernorm",
        attention="self_attn",
        attention_output="self_attn.o_proj",
        mlp_norm="post_attention_layernorm",
        mlp_activation="mlp.act_fn",
        projections=_separate("head_dim", "q_proj", "k_proj", "v_proj"),
    ),
    "bert": _bert(lambda model, first: model.base_model.pooler(first[:, None])),
    "roberta": _bert(
        lambda model, first: model.classifier.dense(first).tanh(), "classifier.out_proj"
    ),
    "distilbert": Family(
        blocks="transformer.layer",
        attention_norm="sa_layer_norm",
        attention="attention",
        attention_output="attention.out_lin",
        mlp_norm="output_layer_norm",
        mlp_activation="ffn.activation",
        projections=_separate("attention_head_size", "q_lin", "k_lin", "v_lin"),
        encoder=Encoder(
            lambda block, x: block.ffn.ff_chunk(x),
            lambda model, first: model.pre_classifier(first).relu(),
        ),
    ),
}
