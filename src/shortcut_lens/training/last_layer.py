"""Last-layer retraining on balanced groups (Kirichenko et al. 2023)."""

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from torch import Tensor, nn

from shortcut_lens.data.examples import Examples
from shortcut_lens.errors import InputError
from shortcut_lens.stats.cells import cells

STRENGTHS = (1e-3, 1e-2, 1e-1, 1.0, 10.0)
"""Inverse L2 penalties. The best is chosen by fitting one half of the rows for the other."""


def retrain(output: nn.Linear, representation: Tensor, examples: Examples) -> None:
    """Fit the layer afresh, to rows that the rest of the model has not seen."""
    labels, groups = examples.labels, cells(examples.labels, examples.auxiliary)
    if np.bincount(labels, minlength=len(examples.classes)).min() < 2:
        raise InputError("last_layer: each class needs more rows, to keep some for retraining.")
    weights = len(groups) / (groups.max() + 1) / np.bincount(groups)[groups]
    values, has_bias = representation.double().numpy(), output.bias is not None
    mean, scale = values.mean(0) * has_bias, values.std(0) + 1e-6
    values = (values - mean) / scale
    by_group = groups.argsort(kind="stable")
    halves = by_group[::2], by_group[1::2]

    def fit(strength: float, rows: np.ndarray) -> LogisticRegression:
        model = LogisticRegression(C=strength, fit_intercept=has_bias, max_iter=1000)
        return model.fit(values[rows], labels[rows], weights[rows])

    def loss(strength: float) -> float:
        return sum(
            log_loss(
                labels[new],
                fit(strength, old).predict_proba(values[new]),
                sample_weight=weights[new],
            )
            for old, new in (halves, halves[::-1])
        )

    model = fit(min(STRENGTHS, key=loss), by_group)
    weight = model.coef_ / scale
    bias = model.intercept_ - weight @ mean
    if len(weight) == 1:
        weight, bias = np.vstack([-weight, weight]) / 2, np.hstack([-bias, bias]) / 2
    output.weight.data.copy_(torch.tensor(weight))
    if has_bias:
        output.bias.data.copy_(torch.tensor(bias))
