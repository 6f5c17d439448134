"""Train on a user's examples, and measure the result on those kept out."""

import numpy as np
import polars as pl

from shortcut_lens.data.examples import Examples
from shortcut_lens.errors import InputError
from shortcut_lens.stats.intervals import proportion
from shortcut_lens.training.fit import Fitter, Model
from shortcut_lens.training.objectives import check_overlap
from shortcut_lens.training.settings import ObjectiveSettings

HELD_OUT = 10
"""One distinct input in this many is kept out of training."""


def fit_and_measure(
    fitter: Fitter, examples: Examples, objective: ObjectiveSettings, seed: int
) -> tuple[Model, pl.DataFrame]:
    """The model, and its accuracy in percent: overall, then by class and each shortcut's value."""
    training, held_out = examples.split(HELD_OUT)
    if len(training) < HELD_OUT - 1:
        raise InputError(f"Training needs at least {HELD_OUT} distinct texts or rows of features.")
    check_overlap(training, objective.objective)
    model = fitter.fit(training, objective, seed)
    right = fitter.outputs(model, held_out).logits.argmax(1).numpy() == held_out.labels
    groups: dict[tuple[str | None, ...], np.ndarray] = {(None, None, None): right}
    for column, (name, values) in zip(held_out.auxiliary.T, held_out.values.items(), strict=True):
        for value, label in np.unique(np.column_stack([column, held_out.labels]), axis=0):
            members = (column == value) & (held_out.labels == label)
            groups[name, values[value], held_out.classes[label]] = right[members]
    keys = dict.fromkeys(["shortcut", "value", "label"], pl.String)
    records = [
        dict(zip(keys, group, strict=True)) | proportion(hits).percent().columns("accuracy")
        for group, hits in groups.items()
    ]
    return model, pl.DataFrame(records, schema_overrides=keys)
