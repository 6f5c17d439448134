"""Choose among a method's fits on validation data, and sum up the benchmark."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from scipy import stats

from shortcut_lens.stats.intervals import mean, mean_share
from shortcut_lens.study.robustness.settings import Method

Row = Mapping[str, Any]
LEVEL = 0.05
FIT = ("benchmark", "train_size", "seed")
PREFIXES = {"worst_auroc": "", "spread": "spread_", "mean_auroc": "mean_auroc_"}


def choose(fits: Sequence[Row], method: Method) -> Row:
    """Two-step selection keeps the fits whose MMD cannot be told from 0, and takes the best."""
    prefix = "weighted_" * method.weighted_selection
    if method.selection == "hsic":
        kept = [fit for fit in fits if fit["hsic"] <= fit["hsic_bound"]]
        fits = kept or [min(fits, key=lambda fit: fit["hsic"])]
        return max(fits, key=lambda fit: fit[f"{prefix}auroc"])
    if method.selection == "two_step":
        kept = [fit for fit in fits if _could_be_zero(fit[f"{prefix}mmd"])]
        fits = kept or [min(fits, key=lambda fit: sum(fit[f"{prefix}mmd"]))]
    return min(fits, key=lambda fit: fit[f"{prefix}loss"])


def _could_be_zero(values: Sequence[float]) -> bool:
    if not np.ptp(values):
        return not any(values)
    return bool(stats.ttest_1samp(values, 0).pvalue >= LEVEL)


def robust_table(
    validation: pl.DataFrame, scores: pl.DataFrame, methods: Sequence[tuple[str, str, Method]]
) -> pl.DataFrame:
    """The test scores of each benchmark's methods, from the arm that each chose."""
    chosen = []
    for benchmark, name, method in methods:
        own = validation.filter(pl.col("arm").is_in([arm.name for arm in method.arms()]))
        for _, fits in own.filter(benchmark=benchmark).group_by(FIT, maintain_order=True):
            fit = choose(fits.rows(named=True), method)
            chosen.append({"method": name} | {key: fit[key] for key in (*FIT, "arm")})
    table = pl.DataFrame(chosen).join(scores, on=[*FIT, "arm"], maintain_order="left_right")
    return table.select("benchmark", pl.exclude("benchmark"))


def summary_table(robust: pl.DataFrame) -> pl.DataFrame:
    """Means over seeds, with intervals, of each fit's worst AUROC, spread and ACAC."""
    shifted = pl.col("auroc").filter(pl.col("test_correlation").is_not_null())
    accuracy = {
        name: pl.col("accuracy").filter(test_set=name).first() for name in ("original", "0")
    }
    by_seed = robust.group_by(*FIT, "method", maintain_order=True).agg(
        worst_auroc=shifted.min(),
        spread=shifted.max() - shifted.min(),
        mean_auroc=shifted.mean(),
        acac=accuracy["original"] - accuracy["0"],
    )
    keys = ("benchmark", "train_size", "method")
    records = []
    for whose, fits in by_seed.group_by(keys, maintain_order=True):
        record = dict(zip(keys, whose, strict=True))
        for name, prefix in PREFIXES.items():
            record |= mean_share(fits[name]).columns(name, prefix)
        if not fits["acac"].has_nulls():
            record |= mean(fits["acac"]).columns("acac", "acac_")
        records.append(record)
    # The column stands even in a study without ActorCorr, the only design that has an ACAC.
    records = [record | {"acac": record.get("acac")} for record in records]
    return pl.DataFrame(records, infer_schema_length=None, schema_overrides={"acac": pl.Float64})
