"""A small transformer given by its weights alone, under TransformerLens's names for them."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from shortcut_lens.circuits.edges.graph import Graph
from shortcut_lens.circuits.edges.stack import Block, Function, Stack

Weights = Mapping[str, Tensor]


def plain_stack(weights: Weights, shortformer: bool = False, compiled: bool = False) -> Stack:
    """Norms, biases and ReLU MLPs are there if their weights are.

    A `shortformer` adds positions to queries and keys, not to the stream. A `compiled` model
    attends both ways, and sends its tokens and its positions apart.
    """
    words, places = weights["embed.W_E"], weights["pos_embed.W_pos"]

    def embed(tokens: Tensor, positions: Tensor) -> Tensor:
        if compiled:
            return torch.stack([words[tokens], places[positions]])
        return (words[tokens] + places[positions] * (not shortformer))[None]

    layers = sum(name.endswith("attn.W_Q") for name in weights)
    blocks = [
        _block(weights, f"blocks.{n}.", places if shortformer else None) for n in range(layers)
    ]
    senders = ("token", "position") if compiled else ("embed",)
    graph = Graph(layers, len(blocks[0].output_weight), bool(blocks[0].mlp), embeddings=senders)
    final_norm, unembedding = _norm(weights, "ln_final"), weights["unembed.W_U"].T
    return Stack(
        graph, embed, blocks, final_norm, unembedding, weights.get("unembed.b_U"), not compiled
    )


def _norm(weights: Weights, name: str) -> Function:
    if f"{name}.w" not in weights:
        return lambda stream: stream
    gain, bias = weights[f"{name}.w"], weights[f"{name}.b"]
    return lambda stream: functional.layer_norm(stream, gain.shape, gain, bias)


def _block(weights: Weights, prefix: str, places: Tensor | None) -> Block:
    own = {name.removeprefix(prefix): value for name, value in weights.items()}
    weight = torch.cat([own[f"attn.W_{kind}"].mT for kind in "QKV"])
    heads, d_head, d_model = own["attn.W_O"].shape
    bias = torch.cat([own.get(f"attn.b_{kind}", weight.new_zeros(heads, d_head)) for kind in "QKV"])
    mlp_norm = _norm(own, "ln2")

    def mlp(stream: Tensor) -> Tensor:
        return (mlp_norm(stream) @ own["mlp.W_in"] + own["mlp.b_in"]).relu() @ own["mlp.W_out"]

    def place(vectors: Tensor, positions: Tensor, which: Tensor) -> Tensor:
        assert places is not None
        return vectors + torch.einsum("rd,hed->rhe", places[positions], weight[which])

    return Block(
        _norm(own, "ln1"),
        weight,
        bias,
        own["attn.W_O"],
        own.get("attn.b_O", weight.new_zeros(d_model)),
        d_head**-0.5,
        mlp if "mlp.W_in" in own else None,
        None if places is None else place,
    )
