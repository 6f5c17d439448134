"""Scores from the target's gradient at each token: one forward and one backward pass."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from shortcut_lens.attribution.explain import Explanation, Target
from shortcut_lens.engine.classifier import Classifier
from shortcut_lens.engine.encoding import Encoded
from shortcut_lens.engine.forward import forward, packs
from shortcut_lens.engine.memory import retrying
from shortcut_lens.engine.network import Network
from shortcut_lens.engine.packing import Pack

Pass = Callable[[Network, Pack, Tensor], tuple[Tensor, list[Tensor]]]
"""From a pack's embeddings to its final residuals, and the activations to take gradients at."""


def plain_pass(network: Network, pack: Pack, embeddings: Tensor) -> tuple[Tensor, list[Tensor]]:
    return forward(network, pack, embeddings=embeddings), [embeddings]


def times_input(gradients: Tensor, activations: Tensor) -> Tensor:
    return (gradients * activations).sum(-1)


@retrying
@torch.enable_grad()
def by_gradient(
    classifier: Classifier,
    texts: Sequence[Encoded],
    target: Target,
    score: Callable[[Tensor, Tensor], Tensor],
    run: Pass = plain_pass,
) -> list[Explanation]:
    """The mean, over the activations that `run` returns, of `score(gradient, activation)`."""
    network = classifier.network
    network.model.requires_grad_(False)
    # Texts that shared one of their own tokens would add their gradients up on it.
    prompt = min(text.first for text in texts)
    explanations = {}
    for pack in packs(network, [text.tokens for text in texts], "gradient packs", share=prompt):
        final, activations = run(network, pack, network.embed(pack.tokens).requires_grad_())
        logits = classifier.read_out(final)
        gradients = torch.autograd.grad((logits * target.weights(logits)).sum(), activations)
        scores = torch.stack(list(map(score, gradients, activations))).mean(0)
        for number, row, own in zip(pack.texts, logits.cpu(), pack.by_text(scores), strict=True):
            text = texts[number]
            explanations[number] = Explanation.of(text, row, target, own[text.own])
    return [explanations[number] for number in range(len(texts))]
