"""A frozen model's features of texts."""

from collections.abc import Sequence

import torch
from torch import Tensor

from shortcut_lens.engine.classifier import Classifier
from shortcut_lens.engine.forward import packs, run_layers
from shortcut_lens.engine.memory import retrying


@retrying
@torch.no_grad()
def mean_states(classifier: Classifier, texts: Sequence[str]) -> Tensor:
    """The last layer's output, averaged over each text's tokens: [texts, d_model], on the CPU."""
    network = classifier.network
    means = torch.empty(len(texts), classifier.model.config.hidden_size, device=network.device)
    for pack in packs(network, classifier.tokens(texts), "embedding packs"):
        first = network.first_residual(network.embed(pack.tokens), pack)
        states = network.final_norm(run_layers(network, pack, first, 0, every_token=True))
        means[pack.numbers] = torch.stack([states[path].mean(0) for path in pack.paths])
    return means.cpu()
