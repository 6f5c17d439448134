"""AUROC under a shift in the shortcut, by method."""

from typing import Any

import polars as pl
from matplotlib.figure import Figure

from shortcut_lens.report.canvas import colour, panels
from shortcut_lens.report.results import groups
from shortcut_lens.stats.intervals import mean_share

MAX_CURVES = 6
FIRST = ("erm", "weighted_mmd", "weighted_hsic", "weights", "mmd", "counterfactual")
"""The methods that get a curve when there are too many."""


def by_correlation(scores: pl.DataFrame, summary: pl.DataFrame) -> Figure:
    """The talk's plot, beside every method's worst case."""
    methods = summary["method"].to_list()
    figure, ((curves, worst),) = panels(
        2, height=max(3.4, 0.24 * len(methods)), width_ratios=[3, 2]
    )
    drawn = sorted(methods, key=lambda m: FIRST.index(m) if m in FIRST else len(FIRST))[:MAX_CURVES]
    for index, method in enumerate(drawn):
        own = scores.filter(method=method).drop_nulls("test_correlation")
        rows = [
            {"place": part["test_correlation"].mean()} | mean_share(part["auroc"]).columns("auroc")
            for _, part in groups(own, "test_set")
        ]
        _curve(curves, pl.DataFrame(rows).sort("place"), "place", "auroc", "", method, index)
    curves.set(xlabel="how often the shortcut agrees with the label at test time", ylabel="AUROC")
    curves.legend(fontsize=8, loc="lower right")

    for place, row in enumerate(summary.sort("worst_auroc", maintain_order=True).rows(named=True)):
        shade = colour(drawn.index(row["method"])) if row["method"] in drawn else "grey"
        worst.hlines(row["method"], row["ci_low"], row["ci_high"], color=shade, linewidth=1)
        worst.plot(row["worst_auroc"], place, "o", markersize=4, color=shade)
    worst.set(xlabel="worst AUROC over the test sets")
    worst.grid(axis="y", linewidth=0.3)
    return figure


def by_size(summary: pl.DataFrame) -> Figure:
    figure, ((worst, spread),) = panels(2)
    for index, (method, own) in enumerate(groups(summary, "method")):
        rows = own.sort("train_size")
        _curve(worst, rows, "train_size", "worst_auroc", "", method, index)
        _curve(spread, rows, "train_size", "spread", "spread_", method, index)
    sizes = summary["train_size"].unique().sort().to_list()
    for axes, label in [(worst, "worst AUROC"), (spread, "best minus worst AUROC")]:
        axes.set(xscale="log", xlabel="training examples", ylabel=label)
        axes.set_xticks(sizes, map(str, sizes))
        axes.minorticks_off()
    spread.legend()
    return figure


def _curve(
    axes: Any, rows: pl.DataFrame, x: str, y: str, prefix: str, label: str, index: int
) -> None:
    low, high = rows[f"{prefix}ci_low"], rows[f"{prefix}ci_high"]
    axes.fill_between(rows[x], low, high, color=colour(index), alpha=0.15, linewidth=0)
    axes.plot(rows[x], rows[y], "o-", markersize=3, linewidth=1.2, color=colour(index), label=label)
