"""Path patching through the keys or values of chosen heads.

First, with attention frozen, a sender's swap reaches the receivers' keys or values. Then those
alone are patched into a run in which everything else is free to respond. Only tokens from the
first difference on can change, and only layers from the sender's up.
"""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor

from shortcut_lens.circuits.senders import SITES, Mode, Pair, Rows, changes
from shortcut_lens.data.edits import shared_length
from shortcut_lens.engine.classifier import Classifier
from shortcut_lens.engine.forward import Site, Trace, forward, one_row_a_text, run_layers
from shortcut_lens.engine.network import Head
from shortcut_lens.engine.packing import check_aligned
from shortcut_lens.errors import InputError
from shortcut_lens.progress import progress

Via = Literal["keys", "values"]
Patches = dict[tuple[Site, int], Tensor]
"""The receivers' keys or values by layer, [senders, tokens that differ, receivers, d_head]."""


@torch.no_grad()
def patch_via_heads(
    classifier: Classifier,
    pairs: Sequence[Pair],
    receivers: Sequence[Head],
    vias: Sequence[Via] = ("values",),
    modes: Sequence[Mode] = ("through_mlps",),
) -> dict[tuple[Via, Mode], Tensor]:
    """The change in each label logit, [pairs, senders, classes], for each route and mode."""
    check_aligned(pairs)
    network = classifier.network
    shape = (len(pairs), len(network.layers), network.n_heads + 1, len(classifier.labels))
    effects = {
        (via, mode): torch.zeros(shape, device=network.device) for via in vias for mode in modes
    }
    for number, pair in enumerate(progress(pairs, "patching pairs")):
        run = _PairRun(classifier, pair, receivers)
        for mode in modes:
            for layer in range(max(run.receivers)):
                patches = run.reach(layer, mode, vias)
                for via in vias:
                    route = {key: patch for key, patch in patches.items() if key[0] == via}
                    effects[via, mode][number, layer] = run.respond(route) - run.logits
    return {key: effect.flatten(1, 2).cpu() for key, effect in effects.items()}


@torch.no_grad()
def patch_circuit(
    classifier: Classifier, pairs: Sequence[Pair], receivers: Sequence[Head]
) -> tuple[Tensor, Tensor, Tensor]:
    """Label logits [pairs, classes] of the base, the donor, and the base with the donor's circuit.

    The circuit is the paper's: MLP 0, into the receivers' keys and values, on to the output.
    """
    check_aligned(pairs)
    results = []
    for pair in progress(pairs, "patching the circuit"):
        run = _PairRun(classifier, pair, receivers)
        patches = run.reach(0, "through_mlps", ("keys", "values"), mlp_only=True)
        patched = run.respond(patches)[0] if patches else run.logits
        results.append(torch.stack([run.logits, run.donor_logits, patched]))
    base, donor, circuit = torch.stack(results, dim=1).cpu()
    return base, donor, circuit


class _PairRun:
    """One pair's recorded activations, and the two passes that start from them."""

    def __init__(self, classifier: Classifier, pair: Pair, receivers: Sequence[Head]) -> None:
        self.classifier, self.network = classifier, classifier.network
        if self.network.bidirectional:
            raise InputError(
                "Patching through keys or values needs a decoder; patch to the output."
            )
        self.receivers: dict[int, list[int]] = {}
        for layer, head in sorted(set(receivers)):
            self.receivers.setdefault(layer, []).append(head)
        self.tokens = pair[0]
        self.first = min(shared_length(*pair), len(self.tokens) - 1)

        self.pack = self.network.pack(pair, [0, 1])
        self.trace = Trace(*SITES, "queries", "keys", "values")
        self.logits, self.donor_logits = classifier.read_out(
            forward(self.network, self.pack, self.trace)
        )
        self.before = self.pack.paths[0][: self.first]
        self.rows = Rows(self._tail(0), self._tail(1))
        self.rotary = self.network.rotary(self.pack.positions[self.pack.paths[0][self.first :]])

    def _tail(self, run: int) -> dict[tuple[Site, int], Tensor]:
        tail = self.pack.paths[run][self.first :]
        return {
            key: activation[run, None] if one_row_a_text(self.network, *key) else activation[tail]
            for key, activation in self.trace.items()
        }

    def reach(
        self, sender: int, mode: Mode, vias: Sequence[Via], mlp_only: bool = False
    ) -> Patches:
        """The receivers' keys or values when each sender of a layer is the donor's."""
        patches: Patches = {}
        later = range(sender + 1, max(self.receivers) + 1)
        for index, change in zip(
            later, changes(self.network, self.rows, sender, mode, mlp_only), strict=False
        ):
            if heads := self.receivers.get(index):
                layer = self.network.layers[index]
                normed = layer.attention_norm(self.rows.base["residual", index] + change)
                _, to_keys, to_values = layer.projections()
                if "keys" in vias:
                    patches["keys", index] = layer.project(normed, to_keys, self.rotary, heads)
                if "values" in vias:
                    patches["values", index] = layer.project(normed, to_values, None, heads)
        return patches

    def respond(self, patches: Patches) -> Tensor:
        """Label logits [senders, classes] of a free run with these keys or values."""
        index = min(layer for _, layer in patches)
        residual = self._first_receiver(index, patches)
        if index == len(self.network.layers) - 1:
            return self.classifier.read_out(residual[:, -1])

        def patch(site: Site, layer: int, activation: Tensor) -> Tensor:
            if (site, layer) in patches:
                activation[self.first :, self.receivers[layer]] = patches[site, layer].flatten(0, 1)
            return activation

        pack = self.network.pack(
            [self.tokens] * len(residual), range(len(residual)), share=self.first
        )
        stream = torch.cat([self.trace["residual", index + 1][self.before], residual.flatten(0, 1)])
        return self.classifier.read_out(run_layers(self.network, pack, stream, index + 1, patch))

    def _first_receiver(self, index: int, patches: Patches) -> Tensor:
        """The stream after the lowest patched layer, where only the receivers' outputs change."""
        layer, heads, base = self.network.layers[index], self.receivers[index], self.rows.base
        senders = len(next(iter(patches.values())))

        def whole(site: Site) -> Tensor:
            start = self.trace[site, index][self.before][:, heads]
            tail = patches.get((site, index), base[site, index][:, heads])
            return torch.cat([part.expand(senders, -1, -1, -1) for part in (start, tail)], dim=1)

        queries = base["queries", index][:, heads]
        path, rows = self.pack.paths[0], slice(-len(queries), None)
        mixed = layer.attend(
            queries.expand(senders, -1, -1, -1),
            whole("keys"),
            whole("values"),
            self.pack.mask(path[rows], path),
        )
        moved = (mixed - base["heads", index][:, heads]).flatten(-2)
        attention = base["attention", index] + moved @ layer.output_weight()[heads].flatten(0, 1)
        residual = base["residual", index][rows]
        return residual + attention + layer.feed_forward(residual, attention)
