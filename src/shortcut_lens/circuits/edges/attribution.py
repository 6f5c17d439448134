"""Edge attribution patching with integrated gradients (Hanna et al. 2024)."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from shortcut_lens.circuits.edges.baseline import Run, plain_run, project
from shortcut_lens.circuits.edges.graph import Graph, Mask
from shortcut_lens.circuits.edges.rows import CHUNK_ROWS, Rows, chunks, lay_out
from shortcut_lens.circuits.edges.stack import Stack
from shortcut_lens.circuits.edges.task import Task
from shortcut_lens.errors import InputError
from shortcut_lens.progress import progress


def edge_attributions(task: Task, steps: int = 5) -> NDArray[np.float64]:
    """[receivers, senders]: each edge's estimated part in the mean score.

    That is the sender's clean minus corrupted output, times the gradient at the receiver, averaged
    along the line between the two prompts' embeddings.
    """
    if task.corrupted is None:
        raise InputError("Finding a circuit needs corrupted prompts.")
    model, device = task.model, task.model.unembedding.device
    total = torch.zeros(model.graph.full.shape, dtype=torch.float64, device=device)
    for numbers in progress(chunks(task, CHUNK_ROWS[device.type] // 2), "attributing edges"):
        rows = lay_out(task, numbers)
        with torch.no_grad():
            clean, base = (plain_run(model, rows, own) for own in (rows.tokens, rows.corrupted))
            changes = _changes(model, clean, base).flatten(1)
        prompts, positions = rows.prompts[: rows.answers], rows.positions[: rows.answers]
        for step in range(steps):
            embeddings = base.embeddings.lerp(clean.embeddings, (step + 0.5) / steps).sum(0)
            inputs = _inputs_of_receivers(model, rows, base, embeddings.requires_grad_())
            scores = task.score(inputs[-1][0, : rows.answers], prompts, positions)
            mean_by_prompt = (scores / prompts.bincount()[prompts]).sum()
            first = 0
            for gradient in torch.autograd.grad(mean_by_prompt, inputs):
                reach = int(model.graph.full[first].sum())
                total[first : first + len(gradient), :reach] += (
                    gradient.flatten(1) @ changes[:reach].T
                )
                first += len(gradient)
    return total.cpu().numpy() / (steps * len(task.prompts))


def strongest_circuit(graph: Graph, attributions: NDArray[np.float64], size: int) -> Mask:
    """The most edges, up to `size`, that are live among those of the greatest attributions."""
    order = np.argsort(-np.where(graph.full, np.abs(attributions), -1), axis=None, kind="stable")
    rank = order.argsort().reshape(graph.full.shape)
    low, high = 0, int(graph.full.sum())
    while low < high:
        middle = (low + high + 1) // 2
        fits = graph.live(rank < middle).sum() <= size
        low, high = (middle, high) if fits else (low, middle - 1)
    return graph.live(rank < low)


def _changes(model: Stack, clean: Run, base: Run) -> Tensor:
    parts = [clean.embeddings - base.embeddings]
    for block, new, old in zip(model.blocks, clean.layers, base.layers, strict=True):
        parts.append((new.heads - old.heads).transpose(0, 1) @ block.output_weight)
        parts += [(new.mlp - old.mlp)[None]] * model.graph.mlps
    return torch.cat(parts)


def _inputs_of_receivers(model: Stack, rows: Rows, base: Run, stream: Tensor) -> list[Tensor]:
    """A pass in which every receiver reads its own copy of the stream, and so has a gradient."""
    inputs, positions = [], rows.positions[: rows.active]
    for block, cached in zip(model.blocks, base.layers, strict=True):
        inputs.append(stream.expand(len(block.weight), -1, -1))
        each = torch.arange(len(block.weight), device=stream.device)[:, None]
        own = [
            project(block, copy, positions, at) for copy, at in zip(inputs[-1], each, strict=True)
        ]
        queries, keys, values = torch.cat([torch.cat(own, 1), cached.vectors[rows.active :]]).chunk(
            3, 1
        )
        heads = rows.attend_active(queries[: rows.active], keys, values, block.scaling)
        after = stream + heads.flatten(1) @ block.output_weight.flatten(0, 1) + block.output_bias
        if block.mlp:
            inputs.append((stream if model.graph.parallel else after)[None])
            after = after + block.mlp(inputs[-1][0])
        stream = after
    return [*inputs, stream[None]]
