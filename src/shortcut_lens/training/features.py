"""A small network that learns from numeric features, such as frozen embeddings."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
import torch
from numpy.typing import ArrayLike, NDArray
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import Parameter, functional

from shortcut_lens.data.columns import find
from shortcut_lens.data.features import feature_matrix
from shortcut_lens.errors import InputError
from shortcut_lens.training.objectives import Outputs

FORMAT_VERSION = 1


class FeatureClassifier(nn.Module):
    """Standardises its inputs; then a layer of `hidden` ReLUs, unless that is 0; then logits."""

    mean: Tensor
    scale: Tensor

    def __init__(
        self, width: int, hidden: int, labels: Sequence[str], columns: Sequence[str] = ()
    ) -> None:
        super().__init__()
        self.labels, self.columns, self.hidden_size = tuple(labels), tuple(columns), hidden
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))
        self.hidden = (
            nn.Sequential(nn.Linear(width, hidden), nn.ReLU()) if hidden else nn.Identity()
        )
        self.output = nn.Linear(hidden or width, len(labels))

    @classmethod
    def new(
        cls, values: NDArray[np.float32], hidden: int, labels: Sequence[str], seed: int
    ) -> Self:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            model = cls(values.shape[1], hidden, labels)
        # From a random start, a penalty could hold the weights on the wrong side of zero.
        nn.init.zeros_(model.output.weight)
        nn.init.zeros_(model.output.bias)
        model.mean = torch.tensor(values.mean(0, dtype=float)).float()
        spread = torch.tensor(values.std(0, dtype=float)).float()
        # A row then has a norm of about 1, so that one learning rate suits any width.
        model.scale = spread.where(spread > 0, 1) * values.shape[1] ** 0.5
        return model

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        try:
            config = json.loads(Path(folder, "config.json").read_bytes())
            if config.pop("format_version") > FORMAT_VERSION:
                raise InputError(f"{folder} comes from a newer shortcut-lens: upgrade to read it.")
            model = cls(**config)
            model.load_state_dict(load_file(Path(folder, "model.safetensors")))
        except (OSError, ValueError, KeyError, SafetensorError) as error:
            raise InputError(f"{folder} is not a whole model of features: {error}") from error
        return model

    def save(self, folder: str | Path) -> None:
        config = {
            "format_version": FORMAT_VERSION,
            "width": len(self.mean),
            "hidden": self.hidden_size,
            "labels": self.labels,
            "columns": self.columns,
        }
        Path(folder).mkdir(parents=True, exist_ok=True)
        Path(folder, "config.json").write_text(json.dumps(config, indent=1))
        save_file(self.state_dict(), Path(folder, "model.safetensors"))

    def represent(self, values: Tensor) -> Tensor:
        return self.hidden((values - self.mean) / self.scale)

    def forward(self, values: Tensor) -> Tensor:
        return self.output(self.represent(values))

    @torch.no_grad()
    def logits(self, rows: pl.DataFrame | ArrayLike) -> Tensor:
        """[rows, classes], from a matrix or from a frame with the columns that it learnt from."""
        if isinstance(rows, pl.DataFrame):
            rows = feature_matrix(rows, find(rows, "--features", [self.columns]))
        return self(torch.tensor(np.asarray(rows, dtype=np.float32)))


class FeatureLearner:
    """It runs on the CPU, where steps this small are fastest."""

    device = torch.device("cpu")

    def __init__(
        self, model: FeatureClassifier, values: NDArray[np.float32], labels: NDArray[np.int64]
    ) -> None:
        self.model, self.values, self.labels = model, torch.tensor(values), torch.tensor(labels)
        self.order = np.lexsort([labels, values.sum(1)])

    def trainable(self) -> list[Parameter]:
        return list(self.model.parameters())

    def run(self, rows: list[int]) -> Iterator[Outputs]:
        own = torch.tensor(rows)
        representation = self.model.represent(self.values[own])
        logits = self.model.output(representation)
        losses = functional.cross_entropy(logits, self.labels[own], reduction="none")
        yield Outputs(own, representation, logits, losses)
