"""The passes that the five tests need, which can be split among jobs."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import polars as pl

from shortcut_lens.circuits.edges.graph import Graph, Mask
from shortcut_lens.circuits.edges.passes import score_circuits
from shortcut_lens.circuits.edges.task import Task
from shortcut_lens.circuits.edges.walks import inflate, random_circuit, without


def run_passes(
    task: Task,
    circuit: Mask,
    references: int = 100,
    random_circuits: int = 100,
    shard: int = 0,
    shards: int = 1,
) -> pl.DataFrame:
    """A row a circuit: `role`, `index` and each prompt's `scores`. Shards join to the whole."""
    chosen = list(_passes(task.model.graph, circuit, references, random_circuits))[shard::shards]
    scores = score_circuits(task, (make() for _, _, make in chosen), beside=circuit)
    keys = [(role, index) for role, index, _ in chosen]
    table = pl.DataFrame(keys, schema={"role": pl.String, "index": pl.Int64}, orient="row")
    return table.with_columns(scores=pl.Series(scores.tolist(), dtype=pl.List(pl.Float64)))


def _passes(
    graph: Graph, circuit: Mask, references: int, random_circuits: int
) -> Iterator[tuple[str, int, Callable[[], Mask]]]:
    """Each random circuit has a seed of its own, so that no job draws another's."""

    def inflated(index: int, side: int) -> Mask:
        return inflate(graph, circuit, np.random.default_rng([0, index]))[side]

    def random(index: int, inverted: bool) -> Mask:
        drawn = random_circuit(graph, int(circuit.sum()), np.random.default_rng([1, index]))
        return graph.complement(drawn) if inverted else drawn

    yield "model", 0, lambda: graph.full
    yield "empty", 0, lambda: graph.complement(graph.full)
    yield "circuit", 0, lambda: circuit
    yield "complement", 0, lambda: graph.complement(circuit)
    for index, edge in enumerate(np.argwhere(circuit)):
        yield "less_one", index, partial(without, circuit, tuple(edge))
    for side, role in enumerate(["inflated", "inflated_less_one"]):
        yield from ((role, index, partial(inflated, index, side)) for index in range(references))
    for side, role in enumerate(["random", "random_complement"]):
        yield from ((role, i, partial(random, i, bool(side))) for i in range(random_circuits))
