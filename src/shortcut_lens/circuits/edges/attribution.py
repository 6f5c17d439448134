"""Edge attribution patching with integrated gradients (Hanna et al. 2024)."""

import numpy as np
import torch
from numpy.typing import NDArray

from shortcut_lens.circuits.edges.graph import Graph, Mask
from shortcut_lens.circuits.edges.masked import MaskedPass
from shortcut_lens.circuits.edges.rows import chunks, lay_out
from shortcut_lens.circuits.edges.task import Task
from shortcut_lens.engine.memory import retrying
from shortcut_lens.progress import progress


@retrying
def edge_attributions(task: Task, steps: int = 5) -> NDArray[np.float64]:
    """[receivers, senders]: each edge's estimated part in the mean score.

    That is the sender's clean minus corrupted output, times the gradient at the receiver, averaged
    along the line between the two prompts' embeddings.
    """
    graph, device = task.model.graph, task.model.unembedding.device
    full = torch.tensor(graph.full, dtype=torch.float32, device=device)
    total = torch.zeros_like(full, dtype=torch.float64)
    for numbers in progress(chunks(task, share=1 / 6), "attributing edges"):
        run = MaskedPass(task, lay_out(task, numbers))
        changes = run(full, run.change).changes.flatten(1)
        for step in range(steps):
            outcome = run(full, (run.change * (step + 0.5) / steps).requires_grad_())
            first = 0
            for gradient in torch.autograd.grad(outcome.scores.sum(), outcome.inputs):
                own, reach = slice(first, first + len(gradient)), int(graph.full[first].sum())
                total[own, :reach] += gradient.flatten(1) @ changes[:reach].T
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
