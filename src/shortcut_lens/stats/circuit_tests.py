"""The five hypothesis tests of a circuit (Shi et al. 2024), from each example's scores."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binom

from shortcut_lens.stats.settings import Thresholds

Scores = NDArray[np.float64]
MIN_EXAMPLES = 10
MOSTLY = 0.9
DEFAULTS = Thresholds()


@dataclass(frozen=True)
class Verdict:
    statistic: float
    p_value: float
    passed: bool | None
    """None if the sample is too small for the test to decide."""
    verdict: str
    n: int
    """Examples; for the last three tests, reference circuits."""


def distance(scores: Scores, others: Scores, settings: Thresholds = DEFAULTS) -> Scores:
    """Faithfulness: the mean squared difference over examples, in which a tie counts as 0."""
    gaps = scores - others
    return np.square(gaps * (np.abs(gaps) > settings.tolerance)).mean(-1)


def equivalence(circuit: Scores, model: Scores, settings: Thresholds = DEFAULTS) -> Verdict:
    """The null: the circuit outscores the model on about half of the examples."""

    def p_value(wins: int, n: int) -> float:
        counts = np.arange(n + 1)
        as_uneven = counts[abs(2 * counts - n) >= abs(2 * wins - n)]
        return min(float(binom.pmf(as_uneven, n, 0.5 + settings.epsilon).sum()), 1.0)

    gaps = (circuit - model)[np.abs(circuit - model) > settings.tolerance]
    wins, n = int((gaps > 0).sum()), len(gaps)
    p, share = p_value(wins, n), wins / n if n else 0.5
    evidence = len(model) if n <= (1 - MOSTLY) * len(model) else n
    if p_value(0, evidence) >= settings.level:
        return Verdict(share, p, None, f"Too few to decide: {n} untied examples.", len(model))
    passed = p >= settings.level
    side = "neither clearly above nor below" if passed else "above" if share > 0.5 else "below"
    counted = f"higher on {wins} and lower on {n - wins} of {len(model)} examples"
    return Verdict(share, p, passed, f"It scores {side} the model: {counted}.", len(model))


def independence(complement: Scores, model: Scores, settings: Thresholds = DEFAULTS) -> Verdict:
    """The null: without the circuit, the scores say nothing of the model's."""
    n, statistic, p = len(model), 0.0, 1.0
    if min(np.ptp(complement), np.ptp(model)) > settings.tolerance:
        gaps = np.abs(model[:, None] - complement)
        bandwidth = np.median(gaps) or gaps.mean()
        first, second = (
            np.exp(-np.square((x[:, None] - x) / bandwidth) / 2) for x in (complement, model)
        )
        first = first - first.mean(0) - first.mean(1, keepdims=True) + first.mean()
        rng = np.random.default_rng(0)
        orders = [np.arange(n), *(rng.permutation(n) for _ in range(settings.permutations))]
        values = np.array([np.vdot(first, second[order][:, order]) for order in orders])
        statistic, p = (
            float(values[0] / (n - 1) ** 2),
            float((values >= values[0] * (1 - 1e-9)).mean()),
        )
    if n < MIN_EXAMPLES or 1 / (settings.permutations + 1) >= settings.level:
        return Verdict(
            statistic,
            p,
            None,
            f"Too few to decide: {n} examples, {settings.permutations} permutations.",
            n,
        )
    passed = p >= settings.level
    follows = "do not clearly follow" if passed else "still follow"
    return Verdict(statistic, p, passed, f"Without it, the scores {follows} the model's.", n)


def edge_p_values(changes: Scores, references: Scores, settings: Thresholds = DEFAULTS) -> Scores:
    """For each edge, the null: removing it changes more than removing most needless ones does."""
    below = np.sort(references).searchsorted(changes, "left")
    return binom.cdf(below, len(references), settings.quantile)


def minimality(changes: Scores, references: Scores, settings: Thresholds = DEFAULTS) -> Verdict:
    """The statistic is the share of edges found redundant; the p-value is Bonferroni's."""
    edges, n = len(changes), len(references)
    corrected = edge_p_values(changes, references, settings) * edges
    redundant, p = int((corrected < settings.level).sum()), float(corrected.min(initial=1))
    share = redundant / max(edges, 1)
    if (1 - settings.quantile) ** n * edges >= settings.level:
        return Verdict(share, p, None, f"Too few to decide: {n} inflated circuits.", n)
    verdict = (
        f"{redundant} of its {edges} edges are redundant."
        if redundant
        else "No edge is clearly redundant."
    )
    return Verdict(share, p, not redundant, verdict, n)


def sufficiency(circuit: float, randoms: Scores, settings: Thresholds = DEFAULTS) -> Verdict:
    """From each one's distance to the model. The null: too many random circuits are nearer."""
    return _beats(circuit <= randoms, "It is at least as faithful as", settings)


def partial_necessity(
    complement: float, randoms: Scores, settings: Thresholds = DEFAULTS
) -> Verdict:
    """From each one's complement's distance to the model."""
    harms_more = (complement > randoms) & ~np.isclose(complement, randoms, atol=0, rtol=1e-4)
    return _beats(harms_more, "Removing it does more harm than removing", settings)


def _beats(wins: NDArray[np.bool_], claim: str, settings: Thresholds) -> Verdict:
    k, n = int(wins.sum()), len(wins)
    p = float(binom.sf(k - 1, n, settings.quantile))
    if settings.quantile**n >= settings.level:
        return Verdict(k / max(n, 1), p, None, f"Too few to decide: {n} random circuits.", n)
    return Verdict(k / n, p, p < settings.level, f"{claim} {k} of {n} random circuits.", n)
