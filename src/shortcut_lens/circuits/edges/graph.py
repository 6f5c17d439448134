"""A model as a graph, and circuits as masks over its edges."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from shortcut_lens.errors import InputError

Mask = NDArray[np.bool_]
"""A circuit, [receivers, senders]: true where an edge is kept."""
Edge = tuple[str, str]
"""A sender such as `embed`, `9.6` or `mlp0`, and a receiver such as `10.0q`, `mlp3` or `output`."""
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Graph:
    """Senders and receivers are in the order of computation; a layer's are q's, k's, v's, MLP."""

    layers: int
    heads: int
    mlps: bool = True
    parallel: bool = False
    """Whether an MLP runs beside its layer's heads, and so cannot read them."""
    embeddings: tuple[str, ...] = ("embed",)

    @cached_property
    def senders(self) -> list[str]:
        return [*self.embeddings, *self._names([""])]

    @cached_property
    def receivers(self) -> list[str]:
        return [*self._names(["q", "k", "v"]), "output"]

    def first_sender(self, layer: int) -> int:
        return len(self.embeddings) + layer * (self.heads + self.mlps)

    def first_receiver(self, layer: int) -> int:
        return layer * (3 * self.heads + self.mlps)

    @cached_property
    def owners(self) -> NDArray[np.int64]:
        """The sender that each receiver belongs to; for the output, one past the last."""
        places = {name: place for place, name in enumerate([*self.senders, "output"])}
        return np.array([places[name.rstrip("qkv")] for name in self.receivers])

    @cached_property
    def full(self) -> Mask:
        within = (self.owners - len(self.embeddings)) % (self.heads + self.mlps)
        reads_own_heads = (within == self.heads) & (not self.parallel)
        reach = self.owners - within * ~reads_own_heads
        mask = np.arange(len(self.senders)) < reach[:, None]
        mask.flags.writeable = False
        return mask

    def circuit(self, edges: Iterable[Edge]) -> Mask:
        mask = np.zeros_like(self.full)
        rows, columns = (
            {name: at for at, name in enumerate(names)} for names in (self.receivers, self.senders)
        )
        for sender, receiver in edges:
            known = sender in columns and receiver in rows
            if not known or not self.full[rows[receiver], columns[sender]]:
                raise InputError(
                    f"This model has no edge from {sender!r} to {receiver!r}. Its senders run from "
                    f"{self.senders[0]} to {self.senders[-1]}, and each feeds only later "
                    f"receivers, such as {self.receivers[-2]} and output."
                )
            mask[rows[receiver], columns[sender]] = True
        return mask

    def connect(self, senders: Iterable[str], receivers: Iterable[str]) -> Mask:
        """Every edge that the order of computation allows between the two groups."""
        rows, columns = (
            np.isin(self.receivers, list(receivers)),
            np.isin(self.senders, list(senders)),
        )
        return self.full & rows[:, None] & columns

    def edges(self, circuit: Mask) -> list[Edge]:
        return [(self.senders[s], self.receivers[r]) for r, s in np.argwhere(circuit)]

    def complement(self, circuit: Mask) -> Mask:
        return self.full & ~circuit

    def live(self, circuit: Mask, zero_ablation: bool = False) -> Mask:
        """The edges that can change the output.

        A node that no kept path reaches repeats its corrupted output, so its edges do nothing.
        Under zero ablation it still has its biases to send.
        """
        nodes = np.zeros((len(self.senders) + 1, len(self.senders)), dtype=bool)
        rows, columns = np.nonzero(circuit)
        nodes[self.owners[rows], columns] = True
        fed = np.arange(len(self.senders)) < len(self.embeddings)
        for node in range(len(self.embeddings), len(self.senders)):
            fed[node] = zero_ablation or nodes[node] @ fed
        heard = np.arange(len(nodes)) == len(self.senders)
        for node in reversed(range(len(self.senders))):
            heard[node] = nodes[:, node] @ heard
        return circuit & fed & heard[self.owners, None]

    def write(self, circuit: Mask, path: Path) -> None:
        """As JSON, with a line for each receiver."""
        lines = [
            f"  {json.dumps(name)}: {json.dumps(np.array(self.senders)[row].tolist())}"
            for name, row in zip(self.receivers, circuit, strict=True)
            if row.any()
        ]
        edges = ",\n".join(lines)
        path.write_text(f'{{"format_version": {FORMAT_VERSION}, "edges": {{\n{edges}\n}}}}\n')

    def read(self, path: Path) -> Mask:
        return self.circuit(read_edges(path))

    def _names(self, inputs: list[str]) -> list[str]:
        names = []
        for layer in range(self.layers):
            names += [f"{layer}.{head}{kind}" for kind in inputs for head in range(self.heads)]
            names += [f"mlp{layer}"] * self.mlps
        return names


def read_edges(path: Path) -> list[Edge]:
    def merged(pairs: list[tuple[str, object]]) -> dict[str, object]:
        if len(dict(pairs)) < len(pairs):
            raise ValueError("a receiver is listed twice")
        return dict(pairs)

    try:
        # Numbers stay as written, since the head 1.10 is not 1.1.
        stored = json.loads(path.read_bytes(), parse_float=str, object_pairs_hook=merged)
        if stored.get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
            raise InputError(f"{path} comes from a newer shortcut-lens: upgrade to read it.")
        listed = {
            key: [own] if isinstance(own, str) else own for key, own in stored["edges"].items()
        }
        return [(str(sender), key) for key, senders in listed.items() for sender in senders]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} must be JSON that lists each receiver's senders, such as "
            f'{{"edges": {{"mlp0": ["embed"], "output": ["mlp0"]}}}}: {error}'
        ) from error
