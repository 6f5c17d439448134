"""What every plot shares."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.figure import Figure

from shortcut_lens.report.results import Row

WIDTH = 10.5
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7f7f7f", "#000000"]
"""Okabe and Ito's, which readers with colour blindness can tell apart."""
STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,
    # Fixed element ids, so that the same tables give the same bytes.
    "svg.hashsalt": "shortcut-lens",
}


@dataclass(frozen=True)
class Drawn:
    name: str
    section: str
    title: str
    """Figures that the paper has carry its numbers."""
    caption: str
    figure: Figure


def panels(columns: int, height: float = 3.2, rows: int = 1, **options: Any) -> tuple[Figure, Any]:
    figure = Figure(figsize=(WIDTH, height * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def dodge(index: int, count: int, width: float = 0.6) -> float:
    """A sideways shift that keeps series from hiding each other."""
    return (index - (count - 1) / 2) * width / count


def points(
    axes: Any,
    places: Sequence[float],
    rows: Sequence[Row],
    name: str,
    prefix: str = "",
    **style: Any,
) -> None:
    """Estimates as dots, with their intervals as lines."""
    low, high = ([row[f"{prefix}ci_{end}"] for row in rows] for end in ("low", "high"))
    axes.vlines(places, low, high, color=style["color"], linewidth=1)
    axes.plot(places, [row[name] for row in rows], "o", markersize=4, **style)
