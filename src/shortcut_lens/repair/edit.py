"""The repair: new embeddings for the cues' own tokens, and no other change.

A text without those tokens keeps its logits exactly. Editing the first MLP instead misses whatever
the first layer's attention has already read from the cue.
"""

import random
from collections.abc import Sequence

import torch
from torch import Tensor

from shortcut_lens.circuits.senders import Pair
from shortcut_lens.engine.classifier import Classifier
from shortcut_lens.engine.forward import forward, packs
from shortcut_lens.progress import progress
from shortcut_lens.repair.cue_tokens import cue_tokens, surplus
from shortcut_lens.repair.settings import RepairSettings

TWIN_EVERY = 6


def repair(classifier: Classifier, pairs: Sequence[Pair], settings: RepairSettings) -> None:
    """Edit in place, so that each pair's first text gets the logits that its second gets now."""
    network, rng = classifier.network, random.Random(0)
    table = network.model.requires_grad_(False).get_input_embeddings().weight
    pairs = rng.sample(sorted(pairs), min(settings.pairs, len(pairs)))
    # Where embeddings are tied, a label token's row is also what reads that label out.
    shares = cue_tokens(pairs, classifier.label_ids.tolist() if classifier.prompt else [])
    tokens = torch.tensor(list(shares), device=network.device)
    targets = classifier.run([control for _, control in pairs]).to(network.device)
    changes = _starting_point(table, shares, pairs).requires_grad_()
    optimizer = torch.optim.Adam([changes])
    peak_rate = settings.rate * float(table[tokens].abs().median())

    order: list[int] = []
    for step in progress(range(settings.steps), "repair updates"):
        if len(order) < settings.batch_size:
            order += rng.sample(range(len(pairs)), len(pairs))
        batch, order = order[: settings.batch_size], order[settings.batch_size :]
        # A few twins go in too: where they share a token with a cue, they must keep their logits.
        chosen = [(index, 0) for index in batch] + [(index, 1) for index in batch[::TWIN_EVERY]]
        wanted = targets[[index for index, _ in chosen]]
        optimizer.zero_grad()
        for pack in packs(network, [pairs[index][side] for index, side in chosen], "repair packs"):
            embeddings = table[pack.tokens] + (pack.tokens[:, None] == tokens).float() @ changes
            logits = classifier.read_out(forward(network, pack, embeddings=embeddings))
            errors = logits - wanted[pack.texts]
            (errors - errors.mean(-1, keepdim=True)).square().sum().backward()
        optimizer.param_groups[0]["lr"] = peak_rate * (1 - step / settings.steps)
        optimizer.step()
    table[tokens] += changes.detach()


def _starting_point(table: Tensor, shares: dict[int, float], pairs: Sequence[Pair]) -> Tensor:
    """Move each token that only the cues use to the mean of the tokens that stand in for them.

    A model that is sure of a cue has next to no gradient to lead away from it.
    """
    stand_ins = list(surplus((control, cued) for cued, control in pairs).elements())
    neutral = table[stand_ins].mean(0) if stand_ins else table.mean(0)
    return torch.stack(
        [(neutral - table[token]) * (share > 0.9) for token, share in shares.items()]
    )
