"""The deletion test of each method, on a run's reviews with nothing planted."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from shortcut_lens.attribution.deletion import deletion_drops
from shortcut_lens.engine.classifier import Classifier
from shortcut_lens.progress import progress

UNSIGNED = frozenset(["gradient_norm"])
SCHEMA: dict[str, Any] = {"method": pl.String, "review": pl.String, "drop": pl.Float64}


def deletion_table(classifier: Classifier, scores: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """Each review's drop, averaged over the shares deleted. Method `random` is the control."""
    plain = {
        method: table.filter(category="plain").rows(named=True) for method, table in scores.items()
    }
    records = []
    for rows in progress(list(zip(*plain.values(), strict=True)), "deletion test"):
        review, (text,) = rows[0]["review"], classifier.encode([rows[0]["text"]])
        toward_prediction = 1 if rows[0]["logit_difference"] > 0 else -1
        rankings = {
            method: np.array(row["scores"]) * (1 if method in UNSIGNED else toward_prediction)
            for method, row in zip(plain, rows, strict=True)
        }
        rankings["random"] = np.random.default_rng(int(review, 16)).random(len(text.offsets))
        drops = deletion_drops(classifier, text, list(rankings.values())).mean(1).tolist()
        records += [(method, review, drop) for method, drop in zip(rankings, drops, strict=True)]
    return pl.DataFrame(records, schema=SCHEMA, orient="row")
