"""Find a small circuit on some prompts, and see how much circuits of each size recover on others."""

from collections.abc import Sequence

import polars as pl

from shortcut_lens.circuits.edges.attribution import edge_attributions, strongest_circuit
from shortcut_lens.circuits.edges.graph import Mask
from shortcut_lens.circuits.edges.passes import score_circuits
from shortcut_lens.circuits.edges.task import Task
from shortcut_lens.stats.intervals import recovered_share

STEPS_OF_SIZE = (0.03, 0.06, 0.1, 0.2, 0.3, 0.5, 0.75, 1, 2, 5, 10)
"""Multiples of the greatest size allowed."""


def find_circuit(
    validation: Task, test: Task, max_share: float = 0.01, target: float = 0.9
) -> tuple[Mask, pl.DataFrame]:
    """The smallest that surely recovers the target on validation data, or else the largest allowed."""
    graph, attributions = validation.model.graph, edge_attributions(validation)
    allowed = int(max_share * graph.full.sum())
    found = [strongest_circuit(graph, attributions, int(step * allowed)) for step in STEPS_OF_SIZE]
    by_size = {int(circuit.sum()): circuit for circuit in found}
    small = [circuit for size, circuit in by_size.items() if size <= allowed]
    tried, tested = recovered(validation, small), recovered(test, list(by_size.values()))
    size = min(tried.filter(pl.col("ci_low") >= target)["edges"], default=max(tried["edges"]))
    curve = pl.concat(
        table.select(pl.lit(split).alias("split"), pl.all(), chosen=pl.col("edges") == size)
        for split, table in [("validation", tried), ("test", tested)]
    )
    return by_size[size], curve


def recovered(task: Task, circuits: Sequence[Mask]) -> pl.DataFrame:
    full = task.model.graph.full
    model, empty, *scores = score_circuits(task, [full, full & False, *circuits])
    return pl.DataFrame(
        {"edges": int(circuit.sum()), "share": circuit.sum() / full.sum()}
        | recovered_share(own - empty, model - empty).columns("recovered")
        for circuit, own in zip(circuits, scores, strict=True)
    )
