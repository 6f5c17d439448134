"""Integrated Gradients, through captum, from a baseline with every token of the text blanked."""

from collections.abc import Sequence

import torch
from captum.attr import IntegratedGradients
from torch import Tensor

from shortcut_lens.attribution.explain import Explanation, Target
from shortcut_lens.attribution.settings import IgOptions
from shortcut_lens.engine.classifier import Classifier
from shortcut_lens.engine.forward import forward
from shortcut_lens.engine.packing import PACK_TOKENS, branch_pack
from shortcut_lens.engine.prompts import Encoded
from shortcut_lens.progress import progress


def attribute(
    classifier: Classifier, texts: Sequence[Encoded], target: Target, **options: int
) -> list[Explanation]:
    steps = IgOptions.model_validate(options).steps
    classifier.network.model.requires_grad_(False)
    logits = classifier.run([text.tokens for text in texts])
    return [
        Explanation.of(text, row, target, _integrate(classifier, text, target.weights(row), steps))
        for text, row in zip(progress(texts, "integrated gradients"), logits, strict=True)
    ]


def _integrate(classifier: Classifier, text: Encoded, weights: Tensor, steps: int) -> Tensor:
    network, device = classifier.network, classifier.network.device
    embedded = network.embed(torch.tensor(text.tokens, device=device))
    blank = network.embed(torch.tensor([classifier.blank_id], device=device))

    def explained(own: Tensor) -> Tensor:
        """The target for each point on the path, [points, own tokens, d_model], in one pack."""
        tails = torch.cat([own, embedded[text.own.stop :].expand(len(own), -1, -1)], dim=1)
        embeddings = torch.cat([embedded[: text.first], tails.flatten(0, 1)])
        pack = branch_pack(text.tokens, text.first, len(own), device)
        return classifier.read_out(forward(network, pack, embeddings=embeddings)) @ weights.to(
            device
        )

    inputs = embedded[None, text.own]
    points_a_pack = max(PACK_TOKENS[device.type] // 2 // (len(text.tokens) - text.first), 1)
    attributions = IntegratedGradients(explained).attribute(
        inputs,
        blank.expand_as(inputs),
        n_steps=steps,
        internal_batch_size=min(points_a_pack, steps),
    )
    return attributions[0].sum(-1)
