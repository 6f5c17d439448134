"""Draw a circuit, and what circuits of each size recover."""

import re
from collections import defaultdict

import polars as pl
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch

from shortcut_lens.report.canvas import colour, panels, points
from shortcut_lens.report.results import groups

MAX_EDGES = 50
METHODS = {"eap_ig": "edge attribution (EAP-IG)", "refined": "refined by gradient descent"}
INPUTS = {"q": "query", "k": "key", "v": "value", "": "MLP or output"}
SHADES = {"q": colour(2), "k": colour(1), "v": colour(0), "": colour(6)}


def by_size(sizes: pl.DataFrame) -> Figure:
    figure, ((axes,),) = panels(1)
    sizes = sizes.filter(pl.col("edges") > 0)
    for index, (method, part) in enumerate(groups(sizes.filter(split="test"), "method")):
        places, rows = part["edges"].to_list(), part.rows(named=True)
        points(axes, places, rows, "recovered", color=colour(index), label=METHODS[method])
        axes.plot(places, part["recovered"], color=colour(index), linewidth=0.8)
    for row in sizes.filter("chosen", split="test").rows(named=True):
        label = f"chosen: {row['edges']} edges, {row['share']:.2%} of all"
        axes.axvline(row["edges"], color="black", linewidth=0.8, linestyle=":", label=label)
    axes.axhline(1, color="black", linewidth=0.5)
    axes.set(xscale="log", xlabel="edges", ylabel="share of the model's score")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    if sizes.height:
        axes.legend(loc="upper left")
    return figure


def drawing(edges: pl.DataFrame) -> Figure:
    """From left to right, in the order of computation."""
    strongest = edges.sort(pl.col("effect").abs(), maintain_order=True).tail(MAX_EDGES)
    links = [
        (sender, receiver.rstrip("qkv"), receiver.removeprefix(receiver.rstrip("qkv")), effect)
        for sender, receiver, effect in strongest.select("sender", "receiver", "effect").rows()
    ]
    columns: dict[float, list[str]] = defaultdict(list)
    for node in sorted({node for link in links for node in link[:2]}):
        columns[_depth(node)].append(node)
    places = {
        node: (column, _height(node, row, len(columns[depth])))
        for column, depth in enumerate(sorted(columns))
        for row, node in enumerate(columns[depth])
    }
    heights = [height for _, height in places.values()]
    figure, ((axes,),) = panels(1, height=2 + 0.42 * (max(heights) - min(heights)))
    greatest = max(abs(link[3]) for link in links) or 1
    for sender, node, kind, effect in links:
        span = places[node][0] - places[sender][0]
        bend = (0.12 + 0.07 * list(INPUTS).index(kind)) / max(span, 1) ** 0.5
        arrow = FancyArrowPatch(
            places[sender],
            places[node],
            arrowstyle="-",
            connectionstyle=f"arc3,rad={bend if places[node][1] <= 0 else -bend}",
            color=SHADES[kind],
            alpha=0.7,
            linewidth=0.5 + 3.5 * abs(effect) / greatest,
            linestyle="--" if effect < 0 else "-",
        )
        axes.add_patch(arrow)
    for node, (x, y) in places.items():
        box = {
            "boxstyle": "round",
            "facecolor": "white" if "." in node else "#e3e7eb",
            "linewidth": 0.6,
        }
        axes.text(x, y, node, ha="center", va="center", fontsize=8, bbox=box)
    axes.set(xlim=(-0.6, len(columns) - 0.4), ylim=(min(heights) - 1.8, max(heights) + 0.8))
    axes.set_axis_off()
    handles = [
        Line2D([], [], color=SHADES[kind], label=f"into a {name}".replace("a M", "an M"))
        for kind, name in INPUTS.items()
    ]
    figure.legend(handles=handles, ncols=4, loc="outside lower center")
    return figure


def _depth(node: str) -> float:
    if layer := re.match(r"(mlp)?(\d+)", node):
        return int(layer[2]) + 0.5 * bool(layer[1])
    return float("inf") if node == "output" else -1


def _height(node: str, row: int, rows: int) -> float:
    """Heads stand by their numbers, above the line of embeddings, MLPs and output."""
    return 1.5 + 0.65 * int(node.partition(".")[2]) if "." in node else row - (rows - 1)
