"""Improve a choice of edges by gradient descent on their strengths, under a budget.

Attributions rank edges one by one, and so miss those that matter only together.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from shortcut_lens.circuits.edges.masked import MaskedPass
from shortcut_lens.circuits.edges.passes import score_circuits
from shortcut_lens.circuits.edges.rows import chunks, lay_out
from shortcut_lens.circuits.edges.task import Task
from shortcut_lens.engine.memory import retrying
from shortcut_lens.progress import progress

SHARE_OF_A_PACK = 0.1
RATE = 0.3
FIRST_BUDGET = 12
"""In multiples of the last, which it shrinks to over the first 40% of the updates."""
SHARPEST = 8.0
"""The sigmoid's slope grows to this over the second half, which drives strengths to 0 or 1."""


@retrying
def refine(
    task: Task, attributions: NDArray[np.float64], size: int, updates: int
) -> NDArray[np.float64]:
    """New scores of the edges, whose top `size` keep each prompt's score near the model's."""
    graph, device = task.model.graph, task.model.unembedding.device
    model, empty = score_circuits(task, [graph.full, graph.full & False])
    effects = torch.tensor(model - empty, dtype=torch.float32, device=device)
    start = np.log(np.abs(attributions[graph.full]) + 1e-12)
    logits = torch.tensor(start, dtype=torch.float32, device=device).requires_grad_()
    edges, optimizer = torch.tensor(graph.full, device=device), torch.optim.Adam([logits], RATE)
    batches, rng = chunks(task, SHARE_OF_A_PACK), np.random.default_rng(0)
    order = np.concatenate(
        [rng.permutation(len(batches)) for _ in range(updates // len(batches) + 1)]
    )
    for update in progress(range(updates), "refining the circuit"):
        done, numbers = update / updates, batches[order[update]]
        budget = min(size * FIRST_BUDGET ** max(1 - done / 0.4, 0), (size + len(logits)) / 2)
        strengths = _within_budget(logits * SHARPEST ** max(2 * done - 1, 0), budget)
        run = MaskedPass(task, lay_out(task, numbers))
        matrix = strengths.new_zeros(edges.shape).masked_scatter(edges, strengths)
        scores = run(matrix, run.change).scores
        optimizer.zero_grad()
        ((scores - effects)[numbers].square().mean() / (effects.square().mean() + 1e-12)).backward()
        optimizer.step()
    refined = np.zeros_like(attributions)
    refined[graph.full] = (logits.detach().double() - logits.detach().min() + 1).cpu().numpy()
    return refined


def _within_budget(logits: Tensor, budget: float) -> Tensor:
    """Sigmoids, all shifted alike so that they sum to the budget."""
    fixed = logits.detach()
    low, high = fixed.min() - 20, fixed.max() + 20
    for _ in range(30):
        shift = (low + high) / 2
        over = (fixed - shift).sigmoid().sum() > budget
        low, high = shift.where(over, low), high.where(over, shift)
    # The shift's own gradient: raising one strength lowers the others.
    slopes = (fixed - shift).sigmoid() * (shift - fixed).sigmoid()
    return (logits - shift - slopes @ (logits - fixed) / (slopes.sum() + 1e-30)).sigmoid()
