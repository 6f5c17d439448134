"""Random and inflated circuits, from random walks between an embedding and the output."""

import numpy as np
from numpy.random import Generator

from shortcut_lens.circuits.edges.graph import Graph, Mask


def walk(graph: Graph, rng: Generator) -> list[tuple[int, int]]:
    """Places in a mask. Each step takes one of the sender's edges, all equally likely."""
    sender, steps = int(rng.integers(len(graph.embeddings))), []
    while sender < len(graph.senders):
        first = int(graph.full[:, sender].argmax())
        receiver = int(rng.integers(first, len(graph.receivers)))
        steps.append((receiver, sender))
        sender = int(graph.owners[receiver])
    return steps


def random_circuit(graph: Graph, size: int, rng: Generator) -> Mask:
    """Walks, united until they have at least so many edges."""
    if size >= graph.full.sum():
        return graph.full.copy()
    circuit, count = np.zeros_like(graph.full), 0
    while count < size:
        for step in walk(graph, rng):
            count += not circuit[step]
            circuit[step] = True
    return circuit


def inflate(graph: Graph, circuit: Mask, rng: Generator) -> tuple[Mask, Mask]:
    """The circuit with a walk that adds to it; and that, less one of the edges added."""
    if not graph.complement(circuit).any():
        return circuit, circuit
    while not (added := [step for step in walk(graph, rng) if not circuit[step]]):
        pass
    inflated = circuit.copy()
    inflated[tuple(zip(*added, strict=True))] = True
    return inflated, without(inflated, added[rng.integers(len(added))])


def without(circuit: Mask, edge: tuple[int, int]) -> Mask:
    smaller = circuit.copy()
    smaller[edge] = False
    return smaller
