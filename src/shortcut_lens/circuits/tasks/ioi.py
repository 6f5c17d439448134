"""Indirect object identification (Wang et al. 2023), with its circuit in GPT-2 small."""

import random

import torch

from shortcut_lens.circuits.edges.graph import Graph, Mask
from shortcut_lens.circuits.edges.stack import Stack
from shortcut_lens.circuits.edges.task import Task, logit_difference
from shortcut_lens.circuits.tasks.words import GPT2_SMALL, Encode, inputs_of, one_token
from shortcut_lens.data.neutral import common_names

PLACES = "store garden school office station market library harbor museum kitchen".split()
OBJECTS = "ring book drink snack ticket letter key basket camera hat".split()

PREVIOUS, DUPLICATE = ["2.2", "4.11"], ["0.1", "0.10", "3.0"]
INDUCTION, INHIBITION = ["5.5", "5.8", "5.9", "6.9"], ["7.3", "7.9", "8.6", "8.10"]
MOVERS = "9.6 9.9 10.0 9.0 9.7 10.1 10.2 10.6 10.10 11.2 11.9 10.7 11.10".split()
"""Name movers, their backups, and the negative ones."""


def task(model: Stack, encode: Encode, count: int, seed: int = 0) -> Task:
    """The corrupted prompt has three other names, all different."""
    rng = random.Random(seed)
    names = one_token([*common_names("male"), *common_names("female")], encode, at_least=5)
    places, objects = one_token(PLACES, encode), one_token(OBJECTS, encode)
    prompts, corrupted, answers = [], [], []
    for _ in range(count):
        a, b, *others = rng.sample(names, 5)
        place, thing = rng.choice(places), rng.choice(objects)
        form = f"Then, {{}} and {{}} went to the {place}. {{}} gave a {thing} to"
        prompts.append(encode(form.format(a, b, b)))
        corrupted.append(encode(form.format(*others)))
        answers.append(encode(f" {a} {b}"))
    score = logit_difference(model, torch.tensor(answers))
    return Task(model, prompts, corrupted, score, circuit=circuit(model.graph))


def circuit(graph: Graph) -> Mask | None:
    if graph != GPT2_SMALL:
        return None
    heads = PREVIOUS + DUPLICATE + INDUCTION + INHIBITION + MOVERS
    mlps = [f"mlp{layer}" for layer in range(graph.layers)]
    return (
        graph.connect(["embed"], inputs_of(PREVIOUS + DUPLICATE, "qkv"))
        | graph.connect(PREVIOUS, inputs_of(INDUCTION, "kv"))
        | graph.connect(["embed"], inputs_of(INHIBITION, "q") + inputs_of(MOVERS, "kv"))
        | graph.connect(INDUCTION + DUPLICATE, inputs_of(INHIBITION, "kv"))
        | graph.connect(INHIBITION, inputs_of(MOVERS, "q"))
        | graph.connect(["embed", *MOVERS, *mlps], ["output"])
        | graph.connect(["embed", *heads, *mlps], mlps)
        | graph.connect(mlps, inputs_of(heads, "qkv"))
    )
