"""Numbers and names as the report writes them."""

import math
from collections.abc import Sequence

from shortcut_lens.report.results import CATEGORIES, METHODS, Row


def number(value: float, digits: int, signed: bool = False) -> str:
    if math.isnan(value):
        return "undefined"
    return f"{value:{'+' * signed}z.{digits}f}".replace("inf", "∞").replace("-", "−")


def estimate(row: Row, name: str, digits: int = 1, prefix: str = "", scale: float = 1) -> str:
    """A value with its 95% interval."""
    value, low, high = (
        number(scale * row[column], digits)
        for column in (name, f"{prefix}ci_low", f"{prefix}ci_high")
    )
    return f"{value} ({low} to {high})"


def percent(share: float) -> str:
    return f"{100 * share:g}%"


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def method_name(method: str) -> str:
    return METHODS.get(method, method)


def case(run: Row, category: str) -> str:
    cue, label = CATEGORIES[category]
    return f"{run[cue]} in {label} reviews"


def run_name(run: Row) -> str:
    if not run["frequency"]:
        return f"{run['shortcut']}, nothing planted, seed {run['seed']}"
    return (
        f"{run['shortcut']}, frequency {percent(run['frequency'])}, purity {run['purity']:g}, "
        f"seed {run['seed']}"
    )
