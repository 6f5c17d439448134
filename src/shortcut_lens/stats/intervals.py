"""Estimates with their sample sizes and 95% intervals."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    n: int

    def percent(self) -> "Estimate":
        return Estimate(100 * self.value, 100 * self.low, 100 * self.high, self.n)

    def columns(self, name: str, prefix: str = "") -> dict[str, float]:
        """As table columns: `name`, and `ci_low`, `ci_high` and `n` behind a prefix."""
        return {
            name: self.value,
            f"{prefix}ci_low": self.low,
            f"{prefix}ci_high": self.high,
            f"{prefix}n": self.n,
        }


def proportion(successes: ArrayLike) -> Estimate:
    """Wilson's interval."""
    hits = np.asarray(successes, dtype=float)
    n, share = len(hits), float(hits.mean())
    centre = (share + Z**2 / (2 * n)) / (1 + Z**2 / n)
    half = Z * math.sqrt(share * (1 - share) / n + Z**2 / (4 * n**2)) / (1 + Z**2 / n)
    return Estimate(share, min(max(centre - half, 0), share), max(min(centre + half, 1), share), n)


def mean(values: ArrayLike) -> Estimate:
    """Student's interval; unbounded for a single value."""
    sample = np.asarray(values, dtype=float)
    n, centre = len(sample), float(sample.mean())
    half = float(stdtrit(n - 1, 0.975) * sample.std(ddof=1) / math.sqrt(n)) if n > 1 else math.inf
    return Estimate(centre, centre - half, centre + half, n)


def mean_share(values: ArrayLike) -> Estimate:
    """As `mean`, for values between 0 and 1, where the interval is cut."""
    estimate = mean(values)
    return Estimate(estimate.value, max(estimate.low, 0.0), min(estimate.high, 1.0), estimate.n)


def paired_drop(*groups: tuple[ArrayLike, ArrayLike]) -> Estimate:
    """The mean, over independent groups, of the fall in a success rate from before to after.

    Agresti and Min's interval: half a pair is added to each of the four outcomes, so the interval
    keeps its width when no prediction changes.
    """
    drops, centres, variances, total = [], [], [], 0
    for before, after in groups:
        change = np.asarray(before, dtype=float) - np.asarray(after, dtype=float)
        n = len(change) + 2
        drops.append(change.mean())
        centres.append(change.sum() / n)
        variances.append((np.abs(change).sum() + 1 - change.sum() ** 2 / n) / n**2)
        total += len(change)
    value, centre = float(np.mean(drops)), float(np.mean(centres))
    half = Z * math.sqrt(sum(variances)) / len(groups)
    return Estimate(
        value, min(max(centre - half, -1), value), max(min(centre + half, 1), value), total
    )


def recovered_share(part: ArrayLike, whole: ArrayLike) -> Estimate:
    """The ratio of two paired means, with Fieller's interval.

    The interval is unbounded when the whole cannot be told from zero.
    """
    x, y = np.asarray(part, dtype=float), np.asarray(whole, dtype=float)
    n, a, b = len(x), x.mean(), y.mean()
    (xx, xy), (_, yy) = np.cov(x, y) / n * stdtrit(n - 1, 0.975) ** 2
    value = float(a / b) if b else math.nan
    if b**2 <= yy:
        return Estimate(value, -math.inf, math.inf, n)
    centre = (a * b - xy) / (b**2 - yy)
    half = math.sqrt(max(centre**2 - (a**2 - xx) / (b**2 - yy), 0))
    return Estimate(value, float(centre - half), float(centre + half), n)
