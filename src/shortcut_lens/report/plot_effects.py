"""How much a shortcut changes a model's answers."""

from statistics import fmean
from typing import Any

from matplotlib.figure import Figure

from shortcut_lens.report.canvas import colour, dodge, panels, points
from shortcut_lens.report.results import Results, Row
from shortcut_lens.report.wording import percent

VARIANTS = {
    "good": "Good cue",
    "original": "as written",
    "random_bad": "neutral words",
    "bad": "Bad cue",
}


def effects(results: Results) -> Figure:
    """Accuracy by variant; then ACAC along each axis that the grid varies."""
    alike = results.rows("acac", kind=results.focus["kind"])
    impure = {run["frequency"] for run in alike if run["purity"] < 1}
    sweeps = {
        "frequency": [run for run in alike if run["purity"] == 1],
        "purity": [run for run in alike if run["frequency"] == min(impure, default=None)],
    }
    sweeps = {axis: runs for axis, runs in sweeps.items() if len({run[axis] for run in runs}) > 1}
    figure, ((first, *others),) = panels(1 + len(sweeps))
    _accuracy(first, results)
    for axes, (axis, runs) in zip(others, sweeps.items(), strict=True):
        _sweep(axes, axis, runs)
    return figure


def _accuracy(axes: Any, results: Results) -> None:
    for index, label in enumerate(("positive", "negative")):
        rows = [
            results.rows("accuracy", run=results.focus["run"], label=label, variant=v)[0]
            for v in VARIANTS
        ]
        places = [place + dodge(index, 2, 0.7) for place in range(len(rows))]
        axes.bar(
            places,
            [row["accuracy"] for row in rows],
            0.33,
            color=colour(index),
            label=label,
        )
        points(axes, places, rows, "accuracy", color="black")
    axes.set_xticks(range(len(VARIANTS)), [name.replace(" ", "\n") for name in VARIANTS.values()])
    axes.set(
        ylim=(0, 118), yticks=range(0, 101, 20), ylabel="accuracy (%)", title="Accuracy by variant"
    )
    axes.legend(ncols=2, loc="upper center", columnspacing=1)


def _sweep(axes: Any, axis: str, runs: list[Row]) -> None:
    values = sorted({run[axis] for run in runs})
    shortcuts = list(dict.fromkeys(run["shortcut"] for run in runs))
    for index, shortcut in enumerate(shortcuts):
        own = [run for run in runs if run["shortcut"] == shortcut]
        places = [values.index(run[axis]) + dodge(index, len(shortcuts), 0.4) for run in own]
        points(axes, places, own, "acac", color=colour(index), label=shortcut)
    means = [fmean(run["acac"] for run in runs if run[axis] == value) for value in values]
    axes.plot(means, color="grey", linewidth=1, zorder=0, label="mean")
    axes.axhline(0, color="black", linewidth=0.5)
    axes.set_xticks(range(len(values)), map(percent, values))
    held = f" at frequency {percent(runs[0]['frequency'])}" if axis == "purity" else ""
    axes.set(xlabel=axis + held, ylabel="ACAC (points)", title=f"ACAC by {axis}")
    axes.legend(fontsize=8)


def few_shot(results: Results) -> Figure:
    table = results.tables["few_shot"].sort("parameters", maintain_order=True)
    models = table.unique("model", maintain_order=True).rows(named=True)
    figure, ((level, change),) = panels(2, height=3.6)
    conditions = [(shown, asked) for shown in ("plain", "cued") for asked in ("plain", "cued")]
    for index, (shown, asked) in enumerate(conditions):
        rows = table.filter(demonstrations=shown, variant=asked).rows(named=True)
        places = [place + dodge(index, len(conditions), 0.5) for place in range(len(rows))]
        label = f"{shown} demonstrations, {asked} review"
        points(level, places, rows, "accuracy", color=colour(index), label=label)
        points(change, places, rows, "change", "change_", color=colour(index))
    names = [f"{model['model'][:21]}\n{model['parameters'] / 1e6:.0f}M" for model in models]
    for axes in (level, change):
        axes.set(xticks=range(len(models)), xticklabels=names, xlim=(-0.5, len(models) - 0.5))
    level.set(ylim=(0, 100), ylabel="accuracy on positive reviews (%)")
    change.set(ylabel="change from no cue anywhere (points)")
    change.axhline(0, color="black", linewidth=0.5)
    figure.legend(loc="outside lower center", ncols=2)
    return figure
