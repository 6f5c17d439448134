"""Greater-Than (Hanna et al. 2023), with its circuit in GPT-2 small."""

import random

import torch
from torch import Tensor

from shortcut_lens.circuits.edges.graph import Graph, Mask
from shortcut_lens.circuits.edges.stack import Stack
from shortcut_lens.circuits.edges.task import Task
from shortcut_lens.circuits.tasks.words import GPT2_SMALL, Encode, inputs_of, one_token
from shortcut_lens.errors import InputError

NOUNS = (
    "war siege drought famine reign alliance feud voyage truce revolt dynasty trial occupation "
    "friendship plague rivalry expedition campaign dispute marriage"
).split()
EARLY, MIDDLE = ["0.1", "0.3", "0.5"], ["5.5", "6.1", "6.9", "7.10", "8.11", "9.1"]


def task(model: Stack, encode: Encode, count: int, seed: int = 0) -> Task:
    """The corrupted prompt's first year ends in 01."""

    def splits(century: int, year: int) -> bool:
        halves = encode(f" {century}") + encode(f"{year:02}")
        return len(halves) == 2 and encode(f" {century}{year:02}") == halves

    rng, nouns = random.Random(seed), one_token(NOUNS, encode)
    years = [(c, y) for c in range(11, 18) for y in range(3, 98) if splits(c, y) and splits(c, 1)]
    endings = [encode(f"{year:02}") for year in range(100)]
    if not years or max(map(len, endings)) > 1:
        raise InputError("Greater-Than needs a tokenizer that splits a year into two halves.")
    drawn = [(rng.choice(nouns), *rng.choice(years)) for _ in range(count)]
    form = "The {0} lasted from the year {1}{2:02} to {1}"
    prompts = [encode(form.format(*one)) for one in drawn]
    corrupted = [encode(form.format(noun, century, 1)) for noun, century, _ in drawn]
    device = model.unembedding.device
    tokens, starts = torch.tensor(endings)[:, 0].to(device), torch.tensor([y for *_, y in drawn])
    signs = torch.where(torch.arange(100) > starts[:, None], 1.0, -1.0).to(device)

    def score(final: Tensor, numbers: Tensor, _: Tensor) -> Tensor:
        return (model.logits(final).softmax(-1)[:, tokens] * signs[numbers]).sum(1)

    return Task(model, prompts, corrupted, score, circuit=circuit(model.graph))


def circuit(graph: Graph) -> Mask | None:
    if graph != GPT2_SMALL:
        return None
    mlps = [f"mlp{layer}" for layer in range(graph.layers)]
    return (
        graph.connect(["embed"], inputs_of(EARLY, "qkv"))
        | graph.connect(["embed", "0.1"], mlps[:4])
        | graph.connect(EARLY + mlps[:4], inputs_of(MIDDLE, "qkv"))
        | graph.connect(mlps, inputs_of(MIDDLE, "q"))
        | graph.connect(MIDDLE, [*mlps[8:], "output"])
        | graph.connect(mlps[8:], [*mlps[8:], "output"])
        | graph.connect(mlps[:9], mlps[:9])
    )
