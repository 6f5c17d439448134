"""Scoring with some heads switched off."""

import random
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from shortcut_lens.engine.classifier import Classifier
from shortcut_lens.engine.forward import Hook, Site, Trace, at_answers, forward, packs, run_layers
from shortcut_lens.engine.memory import retrying
from shortcut_lens.engine.network import Head, Network
from shortcut_lens.engine.packing import Tokens

Ablation = Mapping[Head, Tensor | float]
"""What each ablated head outputs at every position: zero, or a vector [d_head]."""


@retrying
@torch.no_grad()
def ablated_logits(
    classifier: Classifier, sequences: Sequence[Tokens], ablations: Sequence[Ablation]
) -> Tensor:
    """Label logits [ablations, sequences, classes]. Layers below every ablated head run once."""
    network = classifier.network
    shape = (len(ablations), len(sequences), len(classifier.labels))
    logits = torch.empty(shape, device=network.device)
    for pack in packs(network, sequences, "ablating packs"):
        trace = Trace("residual")
        intact = forward(network, pack, trace)
        for number, ablation in enumerate(ablations):
            final = intact
            if ablation:
                first = min(layer for layer, _ in ablation)
                final = run_layers(network, pack, trace["residual", first], first, _hook(ablation))
            logits[number, pack.numbers] = classifier.read_out(final)
    return logits.cpu()


def _hook(ablation: Ablation) -> Hook:
    def replace(site: Site, index: int, activation: Tensor) -> Tensor:
        for (layer, head), output in ablation.items():
            if site == "heads" and layer == index:
                activation[:, head] = output
        return activation

    return replace


@retrying
@torch.no_grad()
def mean_outputs(network: Network, sequences: Sequence[Tokens], heads: Sequence[Head]) -> Ablation:
    """Each head's mean output at the answer position."""
    sums: dict[Head, Tensor | float] = dict.fromkeys(heads, 0.0)
    for pack in packs(network, sequences, "averaging heads"):
        trace = Trace("heads")
        forward(network, pack, trace)
        for layer, head in heads:
            outputs = at_answers(network, pack, "heads", layer, trace["heads", layer])
            sums[layer, head] += outputs[:, head].sum(0)
    return {head: total / len(sequences) for head, total in sums.items()}


def random_heads(heads: Sequence[Head], n_heads: int, rng: random.Random) -> list[Head]:
    """As many other heads from the same layers, as far as those layers have others."""
    chosen = []
    for layer in sorted({layer for layer, _ in heads}):
        others = [(layer, head) for head in range(n_heads) if (layer, head) not in heads]
        chosen += rng.sample(others, min(n_heads - len(others), len(others)))
    return chosen
