"""What swapping one head's or MLP's output does to the residual stream, with attention frozen."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from shortcut_lens.engine.forward import Site
from shortcut_lens.engine.network import Network, head_name
from shortcut_lens.engine.packing import Tokens
from shortcut_lens.errors import InputError

Mode = Literal["through_mlps", "residual"]
"""Whether later MLPs respond to the swap, as in the paper's code, or are frozen too."""
Pair = tuple[Tokens, Tokens]
"""A base run, and the donor whose activations are patched into it."""
SITES: tuple[Site, ...] = ("residual", "heads", "attention", "mlp")


@dataclass(frozen=True)
class Rows:
    """Activations of a base run and its donor at the same rows, by site and layer."""

    base: dict[tuple[Site, int], Tensor]
    donor: dict[tuple[Site, int], Tensor]

    def difference(self, site: Site, layer: int) -> Tensor:
        return self.donor[site, layer] - self.base[site, layer]


def sender_names(network: Network) -> list[str]:
    """Layer by layer, the heads and then the MLP: the order of every result's sender axis."""
    return [
        name
        for layer in range(len(network.layers))
        for name in [*(head_name((layer, head)) for head in range(network.n_heads)), f"mlp{layer}"]
    ]


def changes(
    network: Network, rows: Rows, layer: int, mode: Mode, mlp_only: bool = False
) -> Iterator[Tensor]:
    """The change [senders, rows, d_model] that each sender of a layer makes to the stream.

    Yields it after that layer, and then after each later one, computing only as far as asked.
    """

    if network.bidirectional and mode == "residual":
        raise InputError("An encoder has norms between its blocks, so its mode is through_mlps.")

    def respond(index: int, change: Tensor) -> Tensor:
        if mode == "residual":
            return change
        output = network.layers[index].feed_forward(
            rows.base["residual", index] + change, rows.base["attention", index]
        )
        return change + (output - rows.base["mlp", index])

    change = rows.difference("mlp", layer)[None]
    if not mlp_only:
        block = network.layers[layer]
        by_head = rows.difference("heads", layer).transpose(0, 1) @ block.output_weight()
        change = torch.cat([by_head if block.parallel else respond(layer, by_head), change])
    yield change
    for index in range(layer + 1, len(network.layers)):
        change = respond(index, change)
        yield change
