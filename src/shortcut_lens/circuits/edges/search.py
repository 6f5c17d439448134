"""Find a small circuit on some prompts, and see what each size recovers on others."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shortcut_lens.circuits.edges.attribution import edge_attributions, strongest_circuit
from shortcut_lens.circuits.edges.graph import Mask
from shortcut_lens.circuits.edges.passes import score_circuits
from shortcut_lens.circuits.edges.refinement import refine
from shortcut_lens.circuits.edges.task import Task
from shortcut_lens.stats.intervals import recovered_share

STEPS_OF_SIZE = (0.03, 0.06, 0.1, 0.2, 0.3, 0.5, 0.75, 1, 2, 5, 10)
"""Multiples of the greatest size allowed."""


def find_circuit(
    validation: Task, test: Task, max_share: float = 0.01, target: float = 0.9, updates: int = 300
) -> tuple[Mask, pl.DataFrame]:
    """The smallest circuit that surely recovers the target on validation data, or else the nearest.

    If the strongest attributions fall short, they are refined for so many `updates`.
    """
    graph, attributions = validation.model.graph, edge_attributions(validation)
    allowed = int(max_share * graph.full.sum())
    circuits: dict[tuple[str, int], Mask] = {}

    def add(method: str, scores: NDArray[np.float64], steps: Sequence[float]) -> pl.DataFrame:
        found = [strongest_circuit(graph, scores, int(step * allowed)) for step in steps]
        circuits.update({(method, int(circuit.sum())): circuit for circuit in found})
        own = {key: one for key, one in circuits.items() if key[0] == method and key[1] <= allowed}
        return recovered(validation, own)

    tried = add("eap_ig", attributions, STEPS_OF_SIZE)
    sure = pl.col("ci_low") >= target
    if updates and allowed and not tried.filter(sure).height:
        refined = refine(validation, attributions, allowed, updates)
        tried = tried.vstack(add("refined", refined, (0.5, 0.75, 0.9, 1)))
    nearest = tried.sort((pl.col("recovered") - 1).abs(), maintain_order=True)
    method, size = tried.filter(sure).sort("edges").vstack(nearest).select("method", "edges").row(0)
    chosen = (pl.col("method") == method) & (pl.col("edges") == size)
    curve = pl.concat(
        table.select(pl.lit(split).alias("split"), pl.all(), chosen=chosen)
        for split, table in [("validation", tried), ("test", recovered(test, circuits))]
    )
    return circuits[method, size], curve


def recovered(task: Task, circuits: Mapping[tuple[str, int], Mask]) -> pl.DataFrame:
    full = task.model.graph.full
    model, empty, *scores = score_circuits(task, [full, full & False, *circuits.values()])
    return pl.DataFrame(
        {"method": method, "edges": size, "share": size / full.sum()}
        | recovered_share(own - empty, model - empty).columns("recovered")
        for (method, size), own in zip(circuits, scores, strict=True)
    )
