"""Induction (Olsson et al. 2022): predict what followed this token before, under zero ablation."""

import itertools

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from shortcut_lens.circuits.edges.graph import Graph, Mask
from shortcut_lens.circuits.edges.passes import score_circuits
from shortcut_lens.circuits.edges.stack import Stack
from shortcut_lens.circuits.edges.task import Task

VOCABULARY, LENGTH = 48, 24
PUBLISHED_HEADS = ("0.0", "1.6")


def task(model: Stack, tokens: Tensor, repeats: Tensor, heads: tuple[str, str] | None) -> Task:
    """The score is the loss where `repeats` [prompts, length − 1] is true: lower is better."""
    tokens, repeats = (part[repeats.any(1)].cpu() for part in (tokens, repeats))
    following = tokens[:, 1:].to(model.unembedding.device)

    def score(final: Tensor, numbers: Tensor, positions: Tensor) -> Tensor:
        targets = following[numbers, positions]
        return functional.cross_entropy(model.logits(final), targets, reduction="none")

    prompts = list(map(tuple, tokens[:, :-1].tolist()))
    answers = [row.nonzero()[:, 0].tolist() for row in repeats]
    return Task(
        model, prompts, None, score, answers, circuit(model.graph, *heads) if heads else None
    )


def circuit(graph: Graph, previous: str, induction: str) -> Mask:
    from_embedding = graph.connect(
        ["embed"], [f"{previous}v", f"{induction}q", f"{induction}v", "output"]
    )
    return from_embedding | graph.circuit([(previous, f"{induction}k"), (induction, "output")])


def repeating_tokens(count: int, seed: int) -> tuple[Tensor, Tensor]:
    """BOS, distinct tokens, and a random run of those again; and where that run shows."""
    rng, places = np.random.default_rng(seed), np.arange(LENGTH)
    distinct = rng.random((count, VOCABULARY - 1)).argsort(1) + 1
    fresh = rng.integers(LENGTH // 2, 3 * LENGTH // 4, (count, 1))
    back = rng.integers(LENGTH - fresh, fresh + 1)
    tokens = np.take_along_axis(distinct, np.where(places < fresh, places, places - back), 1)
    return torch.tensor(np.pad(tokens, [(0, 0), (1, 0)])), torch.tensor(places > fresh)


def best_heads(model: Stack, tokens: Tensor, repeats: Tensor) -> tuple[str, str]:
    """The pair of heads with which a circuit of the published shape has the least loss."""
    heads = range(model.graph.heads)
    pairs = [(f"0.{a}", f"1.{b}") for a, b in itertools.product(heads, heads)]
    circuits = (circuit(model.graph, *pair) for pair in pairs)
    return pairs[score_circuits(task(model, tokens, repeats, None), circuits).mean(1).argmin()]
