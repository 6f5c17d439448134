"""Integrated Gradients, through captum, from a baseline with every token of the text blanked."""

from collections.abc import Sequence

import torch
from captum.attr import IntegratedGradients
from torch import Tensor

from shortcut_lens.attribution.explain import Explanation, Target
from shortcut_lens.attribution.settings import IgOptions
from shortcut_lens.engine.classifier import Classifier
from shortcut_lens.engine.encoding import Encoded
from shortcut_lens.engine.forward import forward
from shortcut_lens.engine.memory import retrying
from shortcut_lens.progress import progress


@retrying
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
    tokens = torch.tensor(text.tokens, device=device)
    blanked = torch.full_like(tokens[text.own], classifier.blank_id)
    blanked[text.separators] = tokens[text.own][text.separators]
    embedded, weights = network.embed(tokens), weights.to(device)
    shared = 0 if network.bidirectional else text.first

    def explained(own: Tensor) -> Tensor:
        """The target for each point on the path, [points, own tokens, d_model], in one pack."""
        before, after = (
            part.expand(len(own), -1, -1)
            for part in (embedded[shared : text.first], embedded[text.own.stop :])
        )
        embeddings = torch.cat(
            [embedded[:shared], torch.cat([before, own, after], 1).flatten(0, 1)]
        )
        pack = network.pack([text.tokens] * len(own), range(len(own)), shared)
        return classifier.read_out(forward(network, pack, embeddings=embeddings)) @ weights

    points_a_pack = max(network.budget // 2 // (len(tokens) - shared), 1)
    attributions = IntegratedGradients(explained).attribute(
        embedded[None, text.own],
        network.embed(blanked)[None],
        n_steps=steps,
        internal_batch_size=min(points_a_pack, steps),
    )
    return attributions[0].sum(-1)
