"""LEACE, for comparison: no linear probe on the first layer's input can tell the cues' tokens."""

from collections.abc import Sequence

import torch
from concept_erasure import LeaceFitter
from torch import Tensor

from shortcut_lens.circuits.senders import Pair
from shortcut_lens.engine.forward import Hook, Site, packs
from shortcut_lens.engine.network import Network
from shortcut_lens.repair.cue_tokens import cue_tokens


@torch.no_grad()
def leace_hook(network: Network, pairs: Sequence[Pair]) -> Hook:
    tokens = torch.tensor(list(cue_tokens(pairs)), device=network.device)
    fitter = LeaceFitter(network.model.config.hidden_size, len(tokens), device=network.device)
    for pack in packs(network, [text for pair in pairs for text in pair], "fitting LEACE"):
        residual = network.first_residual(network.embed(pack.tokens), pack)
        fitter.update(residual, (pack.tokens[:, None] == tokens).float())
    eraser = fitter.eraser

    def erase(site: Site, layer: int, activation: Tensor) -> Tensor:
        return eraser(activation) if (site, layer) == ("residual", 0) else activation

    return erase
