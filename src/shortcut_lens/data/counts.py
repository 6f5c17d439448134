"""How many reviews a frequency and a purity stand for."""

import math
from fractions import Fraction


def planted_counts(per_class: int, frequency: float, purity: float) -> tuple[int, int]:
    """The reviews that each cue enters in its own class, and in the other class."""
    # Decimal arithmetic: in binary, 2 * 0.29 * 50 is just under 29.
    total = math.floor(2 * Fraction(str(frequency)) * per_class)
    own = math.floor(total * Fraction(str(purity)) + Fraction(1, 2))
    return own, total - own


def distance_from_focus(frequency: float, purity: float, focus: float) -> tuple[float, float]:
    """Least for the purest run at the frequency nearest to the focus."""
    return abs(math.log(frequency / focus)) if frequency else math.inf, -purity
