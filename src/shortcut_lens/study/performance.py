"""Accuracy, ACAC, mitigation and faithfulness from a run's answers. Accuracies are percentages."""

from typing import Any

import polars as pl

from shortcut_lens.stats.intervals import mean, paired_drop, proportion, recovered_share
from shortcut_lens.study.pairs import CATEGORIES

LABELS = ("negative", "positive")


def _column(answers: pl.DataFrame, variant: str, label: int, name: str = "correct") -> Any:
    return answers.filter(variant=variant, label=label).sort("review")[name].cast(float).to_numpy()


def accuracy_table(answers: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame(
        {"label": LABELS[label], "variant": variant}
        | proportion(group["correct"]).percent().columns("accuracy")
        for (label, variant), group in answers.sort("label", "variant").group_by(
            "label", "variant", maintain_order=True
        )
    )


def acac_columns(answers: pl.DataFrame) -> dict[str, float]:
    """Equation 1, each cue's part in it, and the accuracy on the reviews as they were written."""
    groups = {
        cue: (_column(answers, "original", label), _column(answers, cue, label))
        for cue, label in CATEGORIES.values()
    }
    original = proportion(answers.filter(variant="original")["correct"])
    return (
        original.percent().columns("accuracy", "accuracy_")
        | paired_drop(*groups.values()).percent().columns("acac")
        | paired_drop(groups["good"]).percent().columns("good_effect", "good_")
        | paired_drop(groups["bad"]).percent().columns("bad_effect", "bad_")
    )


def by_method(ablated: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """Each method's answers, with a review's correctness averaged over the method's draws."""
    averaged = ablated.group_by("method", "review", "label", "variant", maintain_order=True).agg(
        pl.col("correct").mean(), pl.col("heads").unique(maintain_order=True).str.join("; ")
    )
    return {
        method: rows for (method,), rows in averaged.partition_by("method", as_dict=True).items()
    }


def mitigation_table(ablated: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame(
        {"method": method, "heads": answers["heads"][0]} | acac_columns(answers)
        for method, answers in by_method(ablated).items()
    )


def ablation_accuracy_table(ablated: pl.DataFrame) -> pl.DataFrame:
    return pl.concat(
        accuracy_table(answers).select(pl.lit(method).alias("method"), pl.all())
        for method, answers in by_method(ablated).items()
    )


def faithfulness_table(answers: pl.DataFrame) -> pl.DataFrame:
    """The circuit's share of the cue's effect on accuracy, and on the logit difference."""
    records = []
    for label in (1, 0):
        record: dict[str, Any] = {"label": LABELS[label]}
        for column, name, prefix in [
            ("correct", "recovered", ""),
            ("logit_difference", "logit_recovered", "logit_"),
        ]:
            neutral, cued, patched = (
                _column(answers, run, label, column) for run in ("random_bad", "bad", "patched")
            )
            record |= recovered_share(patched - neutral, cued - neutral).columns(name, prefix)
        for run, prefix in [("random_bad", "random_"), ("bad", "bad_"), ("patched", "patched_")]:
            record |= (
                proportion(_column(answers, run, label))
                .percent()
                .columns(f"{prefix}accuracy", prefix)
            )
        records.append(record)
    return pl.DataFrame(records)


def few_shot_table(draws: pl.DataFrame) -> pl.DataFrame:
    """Means over draws of demonstrations. `change` is from the same draw with no cue anywhere."""
    uncued = (pl.col("demonstrations") == "plain") & (pl.col("variant") == "plain")
    change = pl.col("accuracy") - pl.col("accuracy").filter(uncued).first().over("model", "draw")
    keys = ("model", "parameters", "demonstrations", "variant", "reviews")
    return pl.DataFrame(
        dict(zip(keys, key, strict=True))
        | mean(group["accuracy"]).columns("accuracy")
        | mean(group["change"]).columns("change", "change_")
        for key, group in draws.with_columns(change=change).group_by(keys, maintain_order=True)
    )


def names_table(templates: pl.DataFrame) -> pl.DataFrame:
    """Counts of reviews and of the people found in them, by split."""
    people = pl.col("people").list.len()
    return (
        templates.group_by("split")
        .agg(
            reviews=pl.len(),
            with_a_name=(people > 0).sum(),
            people=people.sum(),
            unknown_gender=pl.col("unknown_names").sum(),
        )
        .sort("split")
    )
