"""How well scores tell a shortcut from its control."""

import math

import numpy as np
from numpy.typing import ArrayLike

from shortcut_lens.stats.intervals import Estimate, Z

RESAMPLES = 2000


def auroc(shortcut: ArrayLike, control: ArrayLike) -> Estimate:
    """The chance that a shortcut outscores a control, ties counting half. Never flipped.

    Newcombe's score interval, which keeps its width at perfect separation. It treats the samples
    as independent, which errs wide when they come from the same reviews.
    """
    positives, negatives = np.asarray(shortcut, dtype=float), np.sort(np.asarray(control, float))
    m, n = len(positives), len(negatives)
    below = negatives.searchsorted(positives, "left") + negatives.searchsorted(positives, "right")
    area = float(below.sum() / (2 * m * n))

    grid = np.linspace(0, 1, 100_001)
    shape = (1 - grid) / (2 - grid) + grid / (1 + grid)
    variance = grid * (1 - grid) * (1 + ((m + n) / 2 - 1) * shape) / (m * n)
    plausible = grid[(grid - area) ** 2 <= Z**2 * variance]
    return Estimate(area, float(plausible.min(initial=area)), float(plausible.max(initial=area)), m)


def cohens_d(shortcut: ArrayLike, control: ArrayLike) -> Estimate:
    """Signed, with population variances, and a bootstrap interval over the pairs."""
    pairs = np.array([shortcut, control], dtype=float)
    # Sorted, so that the order of the pairs does not change the interval.
    pairs = pairs[:, np.lexsort(pairs)]
    n = pairs.shape[1]
    draws = np.vstack([np.arange(n), np.random.default_rng(0).integers(n, size=(RESAMPLES, n))])
    first, second = pairs[:, draws]
    gap, spread = first.mean(1) - second.mean(1), np.sqrt((first.var(1) + second.var(1)) / 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        d = np.where(gap == 0, 0.0, gap / spread)
    low, high = (
        np.quantile(d[1:], [0.025, 0.975], method="nearest") if n > 1 else (-math.inf, math.inf)
    )
    return Estimate(float(d[0]), float(low), float(high), n)


def weighted_auroc(scores: ArrayLike, labels: ArrayLike, weights: ArrayLike) -> float:
    """As `auroc`, with each pair counting as the product of its weights."""
    ranks, positive = np.unique(scores, return_inverse=True)[1], np.asarray(labels) == 1
    above, below = (
        np.bincount(ranks, np.asarray(weights) * side) for side in (positive, ~positive)
    )
    return float(above @ (below.cumsum() - below / 2) / (above.sum() * below.sum()))
