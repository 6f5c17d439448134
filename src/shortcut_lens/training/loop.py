"""Fine-tune a classifier."""

import math
import sys
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import Parameter, functional

from shortcut_lens.engine.classifier import Classifier
from shortcut_lens.engine.devices import choose_precision
from shortcut_lens.engine.forward import forward
from shortcut_lens.engine.packing import Tokens
from shortcut_lens.errors import InputError
from shortcut_lens.progress import progress
from shortcut_lens.training.settings import TrainingSettings
from shortcut_lens.training.state import TrainingState


def train(
    classifier: Classifier,
    texts: Sequence[str],
    labels: Sequence[int],
    settings: TrainingSettings,
    seed: int = 0,
    precision: str = "auto",
    state: TrainingState | None = None,
) -> list[float]:
    """Train in place, and return each update's mean loss. With a `state`, save and resume."""
    # Sorted, so that the order of a file's rows changes nothing.
    examples = sorted(zip(classifier.tokens(texts), labels, strict=True))
    batches = _batches(len(examples), settings, seed)
    parameters = _trainable(classifier, settings)
    optimizer = torch.optim.AdamW(parameters, weight_decay=settings.weight_decay, fused=True)
    dtype = choose_precision(classifier.network.device, precision)

    losses = state.restore(parameters, optimizer) if state else []
    if losses:
        print(f"resuming after update {len(losses)} of {len(batches)}", file=sys.stderr)
    for step in progress(range(len(losses), len(batches)), "training updates"):
        optimizer.zero_grad(set_to_none=False)
        loss = backpropagate(classifier, [examples[i] for i in batches[step]], settings.loss, dtype)
        torch.nn.utils.clip_grad_norm_(parameters, settings.clip)
        optimizer.param_groups[0]["lr"] = learning_rate(step, len(batches), settings)
        optimizer.step()
        losses.append(float(loss))
        if not math.isfinite(losses[-1]):
            raise InputError(f"training.learning_rate: the loss diverged at update {step + 1}.")
        if state and state.due():
            state.save(parameters, optimizer, losses)
    optimizer.zero_grad()
    return losses


def backpropagate(
    classifier: Classifier,
    batch: Sequence[tuple[Tokens, int]],
    loss: str,
    dtype: torch.dtype = torch.float32,
) -> Tensor:
    """Add the gradient of the batch's mean loss to the parameters', and return that loss."""
    network = classifier.network
    labels = torch.tensor([label for _, label in batch], device=network.device)
    total = torch.zeros((), device=network.device)
    table = network.model.get_input_embeddings().weight
    if table.requires_grad and table.grad is None:
        # AdamW wants a dense gradient, which the packs' sparse ones are added into.
        table.grad = torch.zeros_like(table)
    sequences = [tokens for tokens, _ in batch]
    for texts in network.plan(sequences):
        pack = network.pack(sequences, texts)
        with torch.autocast(network.device.type, dtype, enabled=dtype != torch.float32):
            final = forward(network, pack)
            if loss == "labels" or classifier.prompt is None:
                logits, targets = classifier.read_out(final), labels[pack.texts]
            else:
                logits = network.final_norm(final) @ network.unembedding.T
                targets = classifier.label_ids[labels[pack.texts]]
        share = functional.cross_entropy(logits.float(), targets, reduction="sum") / len(batch)
        share.backward()
        total += share.detach()
    return total


def learning_rate(step: int, steps: int, settings: TrainingSettings) -> float:
    rising = math.floor(settings.warmup * steps)
    share = (step + 1) / (rising + 1) if step < rising else (steps - step) / (steps - rising)
    return settings.learning_rate * share


def _batches(examples: int, settings: TrainingSettings, seed: int) -> list[list[int]]:
    rng = np.random.default_rng(seed)
    orders = [rng.permutation(examples).tolist() for _ in range(settings.epochs)]
    starts = range(0, examples, settings.batch_size)
    return [order[start : start + settings.batch_size] for order in orders for start in starts]


def _trainable(classifier: Classifier, settings: TrainingSettings) -> list[Parameter]:
    model = classifier.network.model.requires_grad_(True)
    if settings.freeze_embeddings:
        model.get_input_embeddings().requires_grad_(False)
        if classifier.prompt:
            model.get_output_embeddings().requires_grad_(False)
    return [parameter for parameter in model.parameters() if parameter.requires_grad]
