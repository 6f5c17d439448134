"""What each head at the answer position takes from each token, in units of the target."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from shortcut_lens.attribution.explain import Target
from shortcut_lens.engine.classifier import Classifier
from shortcut_lens.engine.devices import upload
from shortcut_lens.engine.encoding import Encoded
from shortcut_lens.engine.forward import Site, at_answers, forward, packs
from shortcut_lens.engine.packing import Pack


@dataclass(frozen=True)
class HeadReading:
    """One text. Tensors are [layers, heads, tokens], over the prompt's tokens too, on the CPU."""

    text: int
    logits: Tensor
    attention: Tensor
    contributions: Tensor
    """Attention times the logit difference of the token's value. A head's sum to its own."""


@torch.no_grad()
def read_heads(
    classifier: Classifier, texts: Sequence[Encoded], target: Target
) -> Iterator[HeadReading]:
    """One forward pass. Readings come in the order of the packs; `text` says whose each is."""
    for pack in packs(classifier.network, [text.tokens for text in texts], "reading heads"):
        yield from _read_pack(classifier, pack, target)


def _read_pack(classifier: Classifier, pack: Pack, target: Target) -> Iterator[HeadReading]:
    network = classifier.network
    mask = pack.mask(pack.answers)
    latest: dict[Site, Tensor] = {}
    patterns, values, sums = [], [], []

    def keep(site: Site, layer: int, activation: Tensor) -> Tensor:
        latest[site] = activation
        if site == "queries":
            queries = at_answers(network, pack, site, layer, activation)
            patterns.append(network.layers[layer].pattern(queries, latest["keys"], mask))
            values.append(latest["values"])
        elif site == "attention":
            sums.append(
                (
                    latest["residual"][pack.answers],
                    at_answers(network, pack, site, layer, activation),
                )
            )
        return activation

    final = forward(network, pack, keep)
    logits = classifier.read_out(final)
    directions = _directions(classifier, final, target.weights(logits), sums)
    contributions = []
    for layer, pattern, value, direction in zip(
        network.layers, patterns, values, directions, strict=True
    ):
        in_head = torch.einsum("hdm,nm->hnd", layer.output_weight(), direction)
        contributions.append(pattern * (in_head @ value.permute(1, 2, 0)))  # [heads, texts, tokens]

    lengths = [len(path) for path in pack.paths]
    owners = upload(np.repeat(np.arange(len(lengths)), lengths), network.device)
    attention, parts = (
        torch.stack([layer[:, owners, torch.cat(pack.paths)] for layer in kept])
        .cpu()
        .split(lengths, -1)
        for kept in (patterns, contributions)
    )
    yield from map(HeadReading, pack.texts, logits.cpu(), attention, parts)


@torch.enable_grad()
def _directions(
    classifier: Classifier, final: Tensor, weights: Tensor, sums: Sequence[tuple[Tensor, Tensor]]
) -> list[Tensor]:
    """For each layer, how what it writes at the answer reads in the target, [texts, d_model].

    This is the direct path, with the norms' scales held so that the parts of the stream add up.
    """
    network, directions = classifier.network, []
    with network.norm_scales_held():
        final = final.detach().requires_grad_()
        (direction,) = torch.autograd.grad(classifier.read_out(final), final, weights)
        for layer, (residual, attention) in zip(network.layers[::-1], sums[::-1], strict=True):
            direction = layer.pull_back(direction, residual, attention)
            directions.append(direction)
    return directions[::-1]
