"""Findings, figures and tables of the robustness benchmarks."""

from collections.abc import Iterator

import polars as pl

from shortcut_lens.report import plot_robustness
from shortcut_lens.report.canvas import Drawn
from shortcut_lens.report.results import Tables, groups
from shortcut_lens.report.tables import Table
from shortcut_lens.report.wording import estimate, listed
from shortcut_lens.stats.intervals import proportion

SECTION = "robustness"
MEASURES = {
    "worst_auroc": "Worst AUROC",
    "spread": "Spread",
    "mean_auroc": "Mean AUROC",
    "acac": "ACAC",
}


def findings(tables: Tables) -> Iterator[tuple[str, str]]:
    for name, summary in groups(tables["robust_summary"], "benchmark"):
        rows = summary.filter(pl.col("train_size") == pl.col("train_size").min()).rows(named=True)
        best = max(rows, key=lambda row: row["worst_auroc"])
        shown = [
            best,
            *(
                row
                for row in rows
                if row is not best and row["method"] in ("erm", "weighted_mmd", "weighted_hsic")
            ),
        ]
        evidence = "; ".join(
            f"{row['method']} {estimate(row, 'worst_auroc', 3)}, with a spread of "
            f"{estimate(row, 'spread', 3, 'spread_')}"
            for row in shown
        )
        yield (
            f"On {name}, {best['method']} does best on its worst test set.",
            f"Worst AUROC over {best['n']} seeds of {best['train_size']} examples: {evidence}.",
        )
    for name, found in groups(tables["identification"], "benchmark"):
        kept = (
            found.group_by("seed", "n", maintain_order=True)
            .agg(pl.col("candidate").filter("sufficient"))["candidate"]
            .to_list()
        )
        usual = max(kept, key=kept.count)
        share = proportion([one == usual for one in kept]).percent().columns("share")
        yield (
            f"On {name}, the sufficient shortcuts are {listed(usual) or 'none'}.",
            f"Exactly those, of {found['candidate'].n_unique()} labels, are found in "
            f"{kept.count(usual)} of {len(kept)} training sets of up to {found['n'].max()!s} rows: "
            f"{estimate(share, 'share', 0)} percent.",
        )


def figures(tables: Tables) -> Iterator[Drawn]:
    for name, scores in groups(tables["robust"], "benchmark"):
        summary = tables["robust_summary"].filter(benchmark=name)
        seeds, examples = summary["n"][0], scores["n"][0]
        sizes = f"Means and 95% intervals over {seeds} seeds, on test sets of {examples}."
        if summary["train_size"].n_unique() > 1:
            caption = (
                f"How the worst AUROC and its spread across test sets depend on the data. {sizes}"
            )
            figure = plot_robustness.by_size(summary)
        else:
            caption = f"AUROC as the shortcut's tie to the label changes at test time. {sizes}"
            figure = plot_robustness.by_correlation(scores, summary)
        yield Drawn(f"robust_{name}", SECTION, f"Benchmark {name}", caption, figure)


def tables(tables: Tables) -> Iterator[Table]:
    for name, summary in groups(tables["robust_summary"], "benchmark"):
        measures = [key for key in MEASURES if not summary[key].has_nulls()]
        rows = [
            [row["method"], str(row["train_size"])]
            + [
                estimate(
                    row, key, 1 if key == "acac" else 3, "" if key == "worst_auroc" else f"{key}_"
                )
                for key in measures
            ]
            for row in summary.rows(named=True)
        ]
        caption = (
            "The worst and the mean AUROC over the test sets, and the best minus the worst. Means "
            f"and 95% intervals over {summary['n'][0]} seeds."
        )
        header = ["Method", "Examples", *(MEASURES[key] for key in measures)]
        yield Table(f"robust_{name}_table", SECTION, f"Methods on {name}", caption, header, rows)
