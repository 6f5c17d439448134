"""Train a two-layer attention-only model to copy repeated tokens."""

import itertools
from collections.abc import Iterator

import numpy as np
import torch
from torch.nn import Parameter, functional

from shortcut_lens.circuits.edges.baseline import plain_run
from shortcut_lens.circuits.edges.plain import plain_stack
from shortcut_lens.circuits.edges.rows import lay_out
from shortcut_lens.circuits.tasks.induction import LENGTH, VOCABULARY, repeating_tokens, task
from shortcut_lens.training.loop import train
from shortcut_lens.training.objectives import Outputs
from shortcut_lens.training.settings import TrainingSettings

LAYERS, HEADS, D_HEAD, D_MODEL = 2, 8, 16, 64
SETTINGS = TrainingSettings(epochs=1, batch_size=32, learning_rate=5e-3, warmup=0.05)
SEED = 2
"""Not that of the prompts on which circuits are chosen or tested."""


def _first_weights() -> dict[str, Parameter]:
    shapes: dict[str, tuple[tuple[int, ...], float]] = {
        "embed.W_E": ((VOCABULARY, D_MODEL), 1),
        "pos_embed.W_pos": ((LENGTH, D_MODEL), 1),
        "unembed.W_U": ((D_MODEL, VOCABULARY), D_MODEL**-0.5),
    }
    for layer, kind in itertools.product(range(LAYERS), "QKVO"):
        shapes[f"blocks.{layer}.attn.W_{kind}"] = (HEADS, D_MODEL, D_HEAD), 0.05
    generator = torch.Generator().manual_seed(SEED)
    drawn = {
        name: torch.randn(shape, generator=generator) * scale
        for name, (shape, scale) in shapes.items()
    }
    return {
        name: Parameter(w.mT.contiguous() if name.endswith("W_O") else w)
        for name, w in drawn.items()
    }


class _Copier:
    device = torch.device("cpu")

    def __init__(self, examples: int) -> None:
        self.tokens, self.repeats = repeating_tokens(examples, SEED)
        self.order, self.weights = np.arange(examples), _first_weights()
        # Every batch has one shape, so the rows of one serve for all.
        size = SETTINGS.batch_size
        blank = task(
            plain_stack(self.weights), self.tokens[:size], self.repeats[:size] | True, None
        )
        self.rows = lay_out(blank, range(size))

    def trainable(self) -> list[Parameter]:
        return list(self.weights.values())

    def run(self, rows: list[int]) -> Iterator[Outputs]:
        model, tokens, repeats = (
            plain_stack(self.weights, shortformer=True),
            self.tokens[rows],
            self.repeats[rows],
        )
        final = plain_run(model, self.rows, tokens[:, :-1].flatten()).final
        logits = model.logits(final)
        losses = functional.cross_entropy(logits, tokens[:, 1:].flatten(), reduction="none")
        by_prompt = (losses.view(repeats.shape) * repeats).sum(1) / repeats.sum(1)
        yield Outputs(torch.tensor(rows), final, logits, by_prompt)


def train_copier(updates: int = 800) -> tuple[dict[str, Parameter], list[float]]:
    """Its weights, for a shortformer, and each update's loss."""
    learner = _Copier(updates * SETTINGS.batch_size)
    losses = train(learner, SETTINGS)
    return learner.weights, losses
