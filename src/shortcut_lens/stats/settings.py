"""Settings of the circuit tests."""

from pydantic import Field, NonNegativeFloat, PositiveInt

from shortcut_lens.settings import Settings


class Thresholds(Settings):
    """What the five tests of a circuit ask of it."""

    level: float = Field(default=0.05, gt=0, lt=1)
    """Each test's significance level."""
    epsilon: float = Field(default=0.1, ge=0, lt=0.5)
    """Equivalence: how far from a half the circuit's rate of outscoring the model may be."""
    quantile: float = Field(default=0.9, gt=0, lt=1)
    """The last three tests: the share of reference circuits to beat."""
    permutations: PositiveInt = 1000
    """Independence: shuffles for the null."""
    tolerance: NonNegativeFloat = 1e-4
    """Scores this close are tied, which absorbs rounding."""
