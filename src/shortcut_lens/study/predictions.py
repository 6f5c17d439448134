"""A model's answers as table rows."""

import polars as pl
from torch import Tensor


def prediction_table(rows: pl.DataFrame, logits: Tensor) -> pl.DataFrame:
    """`logit_difference` is positive minus negative."""
    return rows.select(
        "review",
        "label",
        "variant",
        logit_difference=pl.Series((logits[:, 1] - logits[:, 0]).numpy()),
        correct=pl.Series(logits.argmax(1).numpy()) == pl.col("label"),
    )
