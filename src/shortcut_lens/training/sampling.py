"""The rows of each batch."""

import numpy as np
from numpy.typing import NDArray

RARE_SHARE = 0.5
"""A cell gets at least this much of an equal share of each batch."""


def shuffled(rows: int, epochs: int, rng: np.random.Generator) -> list[NDArray[np.int64]]:
    return [rng.permutation(rows) for _ in range(epochs)]


def sampling_rates(cells: NDArray[np.int64]) -> NDArray[np.float64]:
    """How often `stratified` draws each cell's rows in an epoch."""
    natural = np.bincount(cells) / len(cells)
    shares = np.maximum(natural, RARE_SHARE / len(natural))
    return shares / shares.sum() / natural


def stratified(
    cells: NDArray[np.int64], epochs: int, rng: np.random.Generator
) -> list[NDArray[np.int64]]:
    """Epochs in which each cell's rows come evenly spaced, and a rare cell's come repeatedly."""
    rows, times = [], []
    for cell, rate in enumerate(sampling_rates(cells)):
        members = np.flatnonzero(cells == cell)
        rounds = int(epochs * rate) + 2
        rows += [rng.permutation(members) for _ in range(rounds)]
        times.append((np.arange(rounds * len(members)) + rng.random()) / (rate * len(members)))
    order = np.concatenate(rows)[np.concatenate(times).argsort()]
    return np.split(order[: epochs * len(cells)], epochs)
