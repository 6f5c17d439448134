"""Work out, once for all prompts, which nodes a circuit computes and what each of them reads.

A sender's slot holds its output minus the baseline's. A receiver reads the baseline's stream plus
the slots of the senders that it keeps.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from shortcut_lens.circuits.edges.graph import Graph, Mask

Mixing = list[tuple[int, Tensor]]
"""Matrices of zeros and ones, each over a run of slots from the given one."""


@dataclass(frozen=True)
class Step:
    layer: int
    heads: Tensor
    """The heads to compute, whose slots start at `slot`. The MLP's comes after them."""
    slot: int
    inputs: Mixing
    """A row for each distinct input among those heads' queries, keys and values."""
    readers: list[tuple[Tensor, Tensor]]
    """For each such input: the rows of the block's weight, and their places among 3 × `heads`."""
    mlp: Mixing | None
    last_heads: bool
    """No later head is computed, so from here on only the answers' rows matter."""


@dataclass(frozen=True)
class Plan:
    steps: list[Step]
    output: Mixing
    slots: int


class Planner:
    """Plans circuits beside one that has been run, and whose slots they reuse where they can."""

    def __init__(self, graph: Graph, kept: Mask, zero_ablation: bool, device: torch.device) -> None:
        self.graph, self.zero_ablation, self.device = graph, zero_ablation, device
        self.kept = np.zeros_like(graph.full)
        self.slot_of = np.full(len(graph.senders), -1)
        self.slot_of[: len(graph.embeddings)] = range(len(graph.embeddings))
        self.first, self.slot_of = self._plan(kept)
        self.kept = graph.live(kept, zero_ablation)

    def plan(self, circuit: Mask) -> Plan:
        return self._plan(circuit)[0]

    def _plan(self, circuit: Mask) -> tuple[Plan, np.ndarray]:
        graph, live = self.graph, self.graph.live(circuit, self.zero_ablation)
        fresh, shared = self._fresh(live), self.slot_of.max() + 1
        slot_of = np.where(fresh, shared + fresh.cumsum() - 1, self.slot_of)

        def mixing(rows: Mask) -> Mixing:
            parts = []
            for used in (rows.any(0) & ~fresh, rows.any(0) & fresh):
                if len(slots := slot_of[used]):
                    matrix = np.zeros((len(rows), np.ptp(slots) + 1), dtype=np.float32)
                    matrix[:, slots - slots.min()] = rows[:, used]
                    parts.append((int(slots.min()), self._tensor(matrix)))
            return parts

        steps: list[Step] = []
        for layer in reversed(range(graph.layers)):
            sender, receiver = graph.first_sender(layer), graph.first_receiver(layer)
            if not fresh[sender : graph.first_sender(layer + 1)].any():
                continue
            heads = np.flatnonzero(fresh[sender : sender + graph.heads])
            which = (heads + graph.heads * np.arange(3)[:, None]).flatten()
            alike: dict[bytes, list[int]] = {}
            for place in np.flatnonzero(live[receiver + which].any(1)).tolist():
                alike.setdefault(live[receiver + which[place]].tobytes(), []).append(place)
            has_mlp = graph.mlps and fresh[sender + graph.heads]
            step = Step(
                layer,
                self._tensor(heads),
                int(shared + fresh[:sender].sum()),
                mixing(live[receiver + which[[places[0] for places in alike.values()]]]),
                [(self._tensor(which[at]), self._tensor(np.array(at))) for at in alike.values()],
                mixing(live[[receiver + 3 * graph.heads]]) if has_mlp else None,
                last_heads=not any(len(later.heads) for later in steps),
            )
            steps.insert(0, step)
        return Plan(steps, mixing(live[-1:]), int(shared + fresh.sum())), slot_of

    def _fresh(self, live: Mask) -> Mask:
        """The nodes that are heard, and whose inputs differ from those of the first run."""
        owners, heard = self.graph.owners, live.any(0)
        fresh = np.append(self.slot_of < 0, False)
        fresh[owners[(live != self.kept).any(1)]] = True
        for layer in range(self.graph.layers):
            first, after = self.graph.first_receiver(layer), self.graph.first_receiver(layer + 1)
            for part in np.split(np.arange(first, after), [3 * self.graph.heads]):
                fresh[owners[part[live[part] @ fresh[:-1]]]] = True
        return fresh[:-1] & heard

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.as_tensor(values, device=self.device)
