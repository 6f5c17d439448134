"""Path patching of every head and MLP to the output."""

from collections import deque
from collections.abc import Sequence

import torch
from torch import Tensor

from shortcut_lens.circuits.senders import SITES, Mode, Pair, Rows, changes
from shortcut_lens.engine.classifier import Classifier
from shortcut_lens.engine.forward import Site, at_answers, forward, packs
from shortcut_lens.engine.memory import retrying
from shortcut_lens.engine.network import Head
from shortcut_lens.engine.packing import Pack, check_aligned

PAIRS_AT_ONCE = 64


@retrying
@torch.no_grad()
def patch_to_output(
    classifier: Classifier, pairs: Sequence[Pair], modes: Sequence[Mode] = ("through_mlps",)
) -> dict[Mode, Tensor]:
    """The change in each label logit, [pairs, senders, classes], when a sender is the donor's.

    With every head frozen, nothing moves between positions, so only the answer position matters.
    """
    check_aligned(pairs)
    network = classifier.network
    effects: dict[Mode, list[Tensor]] = {mode: [] for mode in modes}
    for start in range(0, len(pairs), PAIRS_AT_ONCE):
        rows, final = _record(classifier, pairs[start : start + PAIRS_AT_ONCE])
        before = classifier.read_out(final)
        for mode in modes:
            after = [
                classifier.read_out(final + deque(changes(network, rows, layer, mode), 1).pop())
                for layer in range(len(network.layers))
            ]
            effects[mode].append((torch.cat(after) - before).transpose(0, 1).cpu())
    return {mode: torch.cat(parts) for mode, parts in effects.items()}


def _record(classifier: Classifier, pairs: Sequence[Pair]) -> tuple[Rows, Tensor]:
    """Both runs' activations at the answer position, and the base run's final residual."""
    network = classifier.network
    kept: dict[tuple[Site, int], list[Tensor]] = {}
    finals, texts = [], []
    for pack in packs(network, [run for pair in pairs for run in pair], "patching packs", group=2):

        def keep(site: Site, layer: int, activation: Tensor, pack: Pack = pack) -> Tensor:
            if site in SITES:
                kept.setdefault((site, layer), []).append(
                    at_answers(network, pack, site, layer, activation)
                )
            return activation

        finals.append(forward(network, pack, keep))
        texts += pack.texts
    order = torch.tensor(texts, device=network.device).argsort()
    joined = {key: torch.cat(parts)[order] for key, parts in kept.items()}
    rows = Rows(*({key: both[run::2] for key, both in joined.items()} for run in (0, 1)))
    return rows, torch.cat(finals)[order[::2]]


def label_heads(effects: Tensor, n_heads: int, count: int) -> list[Head]:
    """The heads with the largest mean effect, from one effect a pair and sender."""
    means = effects.mean(0).view(-1, n_heads + 1)[:, :n_heads].flatten()
    strongest = means.argsort(descending=True, stable=True)[:count]
    return [divmod(index, n_heads) for index in strongest.tolist()]
