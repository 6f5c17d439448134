"""How well a method's token scores single out a cue. Scores count by their size, not their sign."""

from typing import Any

import numpy as np
import polars as pl

from shortcut_lens.stats.intervals import mean
from shortcut_lens.stats.separation import auroc, cohens_d

AGGREGATIONS = ("max", "sum")
EXAMPLES = 5


def cue_scores(scores: pl.DataFrame) -> pl.DataFrame:
    """Each text's score for its cue, or for the neutral words in the cue's place."""
    on_cue = pl.col("scores").list.gather("cue_tokens").list.eval(pl.element().abs())
    return scores.filter(pl.col("category") != "plain").select(
        "category",
        "review",
        has_cue=pl.col("variant").is_in(["good", "bad"]),
        max=on_cue.list.max(),
        sum=on_cue.list.sum(),
    )


def detection_table(scores: pl.DataFrame) -> pl.DataFrame:
    records = []
    for (category,), rows in (
        cue_scores(scores).sort("category", "review").group_by("category", maintain_order=True)
    ):
        for aggregation in AGGREGATIONS:
            cued, neutral = (rows.filter(has_cue=has_cue)[aggregation] for has_cue in (True, False))
            records.append(
                {"category": category, "aggregation": aggregation}
                | auroc(cued, neutral).columns("auroc")
                | cohens_d(cued, neutral).columns("cohens_d", "d_")
            )
    return pl.DataFrame(records)


def rank_of_cue(scores: Any, cue_tokens: list[int]) -> tuple[float, int]:
    """The cue's share of the top k tokens, k being its length, and the top r that holds all of it.

    Ties count against the cue, so that a method that scores nothing finds nothing.
    """
    is_cue = np.isin(np.arange(len(scores)), cue_tokens)
    ranked = is_cue[np.lexsort((is_cue, -np.abs(scores)))]
    return float(ranked[: len(cue_tokens)].mean()), int(np.flatnonzero(ranked)[-1]) + 1


def localisation_table(scores: pl.DataFrame) -> pl.DataFrame:
    """Precision at k and mean rank, as in Bastings et al. (2022)."""
    records = []
    cued = scores.filter(pl.col("variant").is_in(["good", "bad"]))
    for (category,), rows in cued.group_by("category", maintain_order=True):
        precision, rank = zip(
            *(rank_of_cue(*row) for row in rows.select("scores", "cue_tokens").rows()), strict=True
        )
        records.append(
            {"category": category}
            | mean(precision).columns("precision_at_k")
            | mean(rank).columns("mean_rank", "rank_")
        )
    return pl.DataFrame(records)


def deletion_summary(drops: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame(
        {"method": method} | mean(rows["drop"]).columns("drop")
        for (method,), rows in drops.group_by("method", maintain_order=True)
    )


def examples(scores: pl.DataFrame) -> pl.DataFrame:
    """The first few reviews of each category and class: the same ones for every method."""
    return scores.filter(pl.col("review").rank("dense").over("category", "label") <= EXAMPLES)
