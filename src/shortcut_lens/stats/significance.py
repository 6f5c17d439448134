"""One-sided tests against a margin, and false-discovery control."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats


def exceeds(values: ArrayLike, margin: float) -> float:
    """The p-value of Student's test that the mean is no more than the margin."""
    sample = np.asarray(values, dtype=float)
    if len(sample) < 2 or not sample.std():
        return 1.0
    return float(stats.ttest_1samp(sample, margin, alternative="greater").pvalue)


def q_values(p_values: ArrayLike) -> list[float]:
    """Benjamini and Hochberg's."""
    return np.atleast_1d(stats.false_discovery_control(p_values)).tolist()
