"""The one training loop, for any learner and any objective."""

import math
import sys
from collections.abc import Iterator
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import Parameter

from shortcut_lens.engine.memory import retrying
from shortcut_lens.errors import InputError
from shortcut_lens.progress import progress
from shortcut_lens.training.objectives import Objective, Outputs
from shortcut_lens.training.settings import TrainingSettings
from shortcut_lens.training.state import TrainingState

PLAIN = Objective()
UNREAD_LOSSES = 20
"""Reading a loss waits for the GPU, so they are read in bunches."""


class Learner(Protocol):
    """A model, with the rows that it learns from."""

    order: NDArray[np.int64]
    """The rows, in an order that does not depend on how they came."""
    device: torch.device

    def trainable(self) -> list[Parameter]: ...

    def run(self, rows: list[int]) -> Iterator[Outputs]:
        """Passes that cover the rows between them."""
        ...


def train(
    learner: Learner,
    settings: TrainingSettings,
    seed: int = 0,
    objective: Objective = PLAIN,
    state: TrainingState | None = None,
) -> list[float]:
    """Train in place, and return each update's loss. With a `state`, save and resume."""
    batches = [
        epoch[start : start + settings.batch_size].tolist()
        for epoch in objective.epochs(learner.order, settings.epochs, seed)
        for start in range(0, len(epoch), settings.batch_size)
    ]
    parameters = learner.trainable()
    optimizer = torch.optim.AdamW(parameters, weight_decay=settings.weight_decay, fused=True)
    reused = {one: one.grad for one in parameters if one.grad is not None}
    kept = [*parameters, *objective.memory()]

    losses = state.restore(kept, optimizer) if state else []
    if losses:
        print(f"resuming after update {len(losses)} of {len(batches)}", file=sys.stderr)

    @retrying
    def differentiate(batch: list[int]) -> Tensor:
        for parameter in parameters:
            parameter.grad = reused[parameter].zero_() if parameter in reused else None
        return backpropagate(learner, batch, objective)

    unread: list[Tensor] = []
    for step in progress(range(len(losses), len(batches)), "training updates"):
        unread.append(differentiate(batches[step]))
        for parameter in parameters if objective.l2 else ():
            if parameter.grad is not None and parameter.ndim > 1:
                parameter.grad.add_(parameter.detach(), alpha=2 * objective.l2)
        torch.nn.utils.clip_grad_norm_(parameters, settings.clip)
        optimizer.param_groups[0]["lr"] = learning_rate(step, len(batches), settings)
        optimizer.step()
        saving = state is not None and state.due()
        if saving or len(unread) == UNREAD_LOSSES or step + 1 == len(batches):
            losses += torch.stack(unread).cpu().tolist()
            if not math.isfinite(sum(losses[-len(unread) :])):
                raise InputError(f"learning_rate: the loss diverged by update {step + 1}.")
            unread.clear()
        if state and saving:
            state.save(kept, optimizer, losses)
    optimizer.zero_grad()
    return losses


def backpropagate(learner: Learner, batch: list[int], objective: Objective = PLAIN) -> Tensor:
    """Add the gradient of the batch's loss to the parameters', and return that loss."""
    total = torch.zeros((), device=learner.device)
    for term in objective.terms(batch, learner.run(batch)):
        term.backward()
        total += term.detach()
    return total


def learning_rate(step: int, steps: int, settings: TrainingSettings) -> float:
    rising = math.floor(settings.warmup * steps)
    share = (step + 1) / (rising + 1) if step < rising else (steps - step) / (steps - rising)
    return settings.learning_rate * share
