"""Pick reviews, and pairs of their variants, from a table of variants."""

import polars as pl

CATEGORIES = {"bad_on_positive": ("bad", 1), "good_on_negative": ("good", 0)}
"""Each cue on the class that it speaks against."""


def select_pairs(
    variants: pl.DataFrame, split: str, cue: str, label: int, count: int
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The first reviews with a cue, and the same reviews, row for row, with neutral words."""
    rows = variants.filter(split=split, label=label).sort("review")
    return rows.filter(variant=cue).head(count), rows.filter(variant=f"random_{cue}").head(count)


def select_reviews(variants: pl.DataFrame, names: list[str], per_class: int | None) -> pl.DataFrame:
    """Some variants of the first test reviews of each class."""
    rows = variants.filter(pl.col("variant").is_in(names), split="test")
    if per_class is not None:
        rows = rows.filter(pl.col("review").rank("dense").over("label") <= per_class)
    return rows.sort("review", "variant")
