"""What each head at the answer position takes from each token, in units of the target."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from shortcut_lens.attribution.explain import Target
from shortcut_lens.engine.classifier import Classifier
from shortcut_lens.engine.forward import Site, at_answers, forward, packs
from shortcut_lens.engine.packing import Pack
from shortcut_lens.engine.prompts import Encoded


@dataclass(frozen=True)
class HeadReading:
    """One text. Tensors are [layers, heads, tokens], over the prompt's tokens too."""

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
    patterns, values = [], []

    def keep(site: Site, layer: int, activation: Tensor) -> Tensor:
        latest[site] = activation
        if site == "queries":
            queries = at_answers(network, pack, site, layer, activation)
            patterns.append(network.layers[layer].pattern(queries, latest["keys"], mask))
            values.append(latest["values"])
        return activation

    final = forward(network, pack, keep)
    logits = classifier.read_out(final)
    directions = target.weights(logits) @ classifier.label_directions()
    directions = network.through_final_norm(directions, final)  # [texts, d_model]
    contributions = []
    for layer, pattern, value in zip(network.layers, patterns, values, strict=True):
        in_head = torch.einsum("hdm,nm->hnd", layer.output_weight(), directions)
        contributions.append(pattern * (in_head @ value.permute(1, 2, 0)))  # [heads, texts, tokens]

    attention, parts = torch.stack(patterns), torch.stack(contributions)
    for row, (text, path) in enumerate(zip(pack.texts, pack.paths, strict=True)):
        yield HeadReading(text, logits[row], attention[:, :, row, path], parts[:, :, row, path])
