"""A method's token scores for a run's test reviews."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from shortcut_lens.attribution.explain import explain
from shortcut_lens.engine.classifier import Classifier
from shortcut_lens.study.pairs import CATEGORIES, select_pairs, select_reviews


def token_scores(
    classifier: Classifier,
    variants: pl.DataFrame,
    method: str,
    options: Mapping[str, Any],
    categories: Sequence[str],
    pairs: int,
    plain_reviews: int,
) -> pl.DataFrame:
    """One row a text, explaining positive minus negative. Category `plain` has nothing planted."""
    groups = {
        category: pl.concat(select_pairs(variants, "test", *CATEGORIES[category], pairs))
        for category in categories
    }
    groups["plain"] = select_reviews(variants, ["original", "no_name"], (plain_reviews + 1) // 2)
    rows = pl.concat(group.with_columns(category=pl.lit(name)) for name, group in groups.items())
    explained = explain(classifier, rows["text"].to_list(), method, (1, 0), **options)
    return rows.select(
        "category",
        "review",
        "label",
        "variant",
        "text",
        logit_difference=pl.Series([one.logit_difference for one in explained]),
        offsets=pl.Series(
            [[list(span) for span in one.encoded.offsets] for one in explained],
            dtype=pl.List(pl.Array(pl.Int32, 2)),
        ),
        scores=pl.Series([one.scores.tolist() for one in explained], dtype=pl.List(pl.Float32)),
        cue_tokens=pl.Series(
            [
                one.encoded.covering(spans)
                for one, spans in zip(explained, rows["spans"].to_list(), strict=True)
            ],
            dtype=pl.List(pl.Int32),
        ),
    )
