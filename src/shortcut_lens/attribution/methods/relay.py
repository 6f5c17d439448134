"""Relay: HTA's reading of the heads, carried back through every layer.

HTA credits a token with what heads at the answer take from it and write straight to the logits.
Relay holds the same things fixed, the attention patterns and the norms' scales, and also how far
each MLP unit is open. The layers are then linear, so what a token passes on through later MLPs, or
through a full stop that a later head reads, comes back to it. Its score is gradient times residual
stream, averaged over layers. The MLPs' true gradient would fade where a model is sure of a cue.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from torch import Tensor

from shortcut_lens.attribution.explain import Explanation, Target
from shortcut_lens.attribution.gradients import by_gradient, times_input
from shortcut_lens.engine.classifier import Classifier
from shortcut_lens.engine.encoding import Encoded
from shortcut_lens.engine.forward import Site, Trace, forward
from shortcut_lens.engine.network import Network
from shortcut_lens.engine.packing import Pack


def attribute(
    classifier: Classifier, texts: Sequence[Encoded], target: Target
) -> list[Explanation]:
    network = classifier.network
    with network.norm_scales_held(), ExitStack() as hooks:
        for layer in network.layers:
            hold = _hold_gate if layer.gated else _hold_opening
            hooks.enter_context(layer.mlp_activation.register_forward_hook(hold))
        return by_gradient(classifier, texts, target, times_input, _with_patterns_held)


def _hold_opening(module: Any, inputs: tuple[Tensor], output: Tensor) -> Tensor:
    return inputs[0] * (output / inputs[0]).detach().nan_to_num(0.5)


def _hold_gate(module: Any, inputs: tuple[Tensor], output: Tensor) -> Tensor:
    return output.detach()


def _with_patterns_held(
    network: Network, pack: Pack, embeddings: Tensor
) -> tuple[Tensor, list[Tensor]]:
    trace = Trace("residual")

    def hold(site: Site, layer: int, activation: Tensor) -> Tensor:
        return (
            activation.detach() if site in ("queries", "keys") else trace(site, layer, activation)
        )

    return forward(network, pack, hold, embeddings), list(trace.values())
