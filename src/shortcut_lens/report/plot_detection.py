"""How well each method's scores tell a cue from neutral words."""

from statistics import fmean

import numpy as np
from matplotlib.figure import Figure

from shortcut_lens.report.canvas import colour, dodge, panels, points
from shortcut_lens.report.results import Results
from shortcut_lens.report.wording import method_name, percent

MEASURES = [("auroc", "", "AUROC"), ("cohens_d", "d_", "Cohen's d")]


def separation(results: Results) -> Figure:
    runs = results.select("acac", kind=results.focus["kind"], purity=1).select("run", "frequency")
    table = results.select("detection", category=results.detected()).join(
        runs, on="run", maintain_order="left"
    )
    frequencies, methods = sorted(set(table["frequency"])), results.methods()
    figure, grid = panels(2, height=2.4, rows=2, sharex=True, sharey="row")
    for row, (measure, prefix, title) in zip(grid, MEASURES, strict=True):
        for axes, aggregation in zip(row, ("max", "sum"), strict=True):
            for index, method in enumerate(methods):
                found = table.filter(method=method, aggregation=aggregation).rows(named=True)
                places = [
                    frequencies.index(one["frequency"]) + dodge(index, len(methods))
                    for one in found
                ]
                label = method_name(method) if axes is grid[0][0] else None
                points(
                    axes,
                    places,
                    found,
                    measure,
                    prefix,
                    color=colour(index),
                    alpha=0.8,
                    label=label,
                )
                xs = sorted(set(places))
                means = [
                    fmean(one[measure] for one, at in zip(found, places, strict=True) if at == x)
                    for x in xs
                ]
                axes.plot(xs, means, color=colour(index), linewidth=0.8)
            axes.axhline(0.5 if measure == "auroc" else 0, color="black", linewidth=0.5)
            axes.set_xticks(range(len(frequencies)), map(percent, frequencies))
            axes.set(
                title=f"{title}, {aggregation} over the cue's tokens",
                xlim=(-0.5, len(frequencies) - 0.5),
            )
    for axes in grid[-1]:
        axes.set_xlabel("frequency")
    figure.legend(loc="outside right center")
    return figure


def distributions(results: Results) -> Figure:
    run = results.focus["run"]
    methods = results.methods(run=run)
    columns = min(len(methods), 4)
    figure, grid = panels(columns, height=2.2, rows=-(-len(methods) // columns))
    for axes, method in zip(grid.flat, methods, strict=False):
        scores = results.select("cue_scores", run=run, method=method, category=results.detected())
        edges = np.histogram_bin_edges(scores["max"], 25)
        for index, label in enumerate(("neutral words", "the cue")):
            part = scores.filter(has_cue=bool(index))["max"]
            axes.hist(part, edges, color=colour(index), alpha=0.7, label=label)
        axes.set(title=method_name(method), xlabel="largest token score", ylabel="reviews")
    for axes in grid.flat[len(methods) :]:
        axes.remove()
    grid[0][0].legend()
    return figure
