"""How many reviews a frequency and a purity stand for."""

import math
from fractions import Fraction


def planted_counts(per_class: int, frequency: float, purity: float) -> tuple[int, int]:
    """The reviews that each cue enters in its own class, and in the other class."""
    # Decimal arithmetic: in binary, 2 * 0.29 * 50 is just under 29.
    total = math.floor(2 * Fraction(str(frequency)) * per_class)
    own = math.floor(total * Fraction(str(purity)) + Fraction(1, 2))
    return own, total - own
