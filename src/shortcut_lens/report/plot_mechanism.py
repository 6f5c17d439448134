"""Which heads and MLPs carry a shortcut."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from shortcut_lens.report.canvas import colour, panels
from shortcut_lens.report.results import Results, Row

TITLES = {
    "output": "To the output",
    "values": "Via the Label Heads' values",
    "keys": "Via the Label Heads' keys",
}


def mechanism(results: Results, run: Row, category: str, views: Sequence[str], mode: str) -> Figure:
    """Side by side: a heatmap for each route in `views`, and a scatter plot for `attention`."""
    figure, (row,) = panels(len(views))
    if len(views) == 1:
        figure.set_figwidth(4.5)
    for axes, view in zip(row, views, strict=True):
        if view == "attention":
            _attention(axes, results, run, category)
        else:
            _heatmap(axes, results, run, category, view, mode)
    return figure


def _heatmap(axes: Any, results: Results, run: Row, category: str, via: str, mode: str) -> None:
    rows = results.select("patching", run=run["run"], category=category, via=via, mode=mode)
    layers = int(rows["component"].str.starts_with("mlp").sum())
    effects = rows["effect"].to_numpy().reshape(layers, -1)
    heads, limit = effects.shape[1] - 1, max(np.abs(effects).max(), 1e-6)
    image = axes.imshow(
        effects, cmap="RdBu", vmin=-limit, vmax=limit, aspect="auto", interpolation="none"
    )
    axes.figure.colorbar(image, label="effect on the logit difference")
    axes.axvline(heads - 0.5, color="black", linewidth=0.7)
    if via == "output":
        for name in results.label_heads(run, category):
            layer, head = map(int, name.split("."))
            axes.add_patch(Rectangle((head - 0.5, layer - 0.5), 1, 1, fill=False, clip_on=False))
    ticks = range(0, heads - 1, 1 + heads // 8)
    axes.set_xticks([*ticks, heads], [*map(str, ticks), "MLP"])
    axes.set(
        yticks=range(0, layers, 1 + layers // 13), xlabel="head", ylabel="layer", title=TITLES[via]
    )


def _attention(axes: Any, results: Results, run: Row, category: str) -> None:
    head = results.label_heads(run, category)[0]
    rows = results.select("head_attention", run=run["run"], category=category, component=head)
    neutral = rows["variant"].str.starts_with("random")
    for index, (label, shown) in enumerate([("neutral words", neutral), ("the cue", ~neutral)]):
        part = rows.filter(shown)
        axes.scatter(
            part["attention"], part["logit_difference"], 9, colour(index), alpha=0.6, label=label
        )
    axes.set(
        xlabel="attention on those tokens",
        ylabel="the head's logit difference",
        title=f"Head {head}",
    )
    axes.legend()
