"""Fit a sequence classifier to a user's labelled texts."""

import hashlib
from pathlib import Path

import torch

from shortcut_lens.data.dataset import Dataset
from shortcut_lens.engine.checkpoints import load_checkpoint
from shortcut_lens.engine.classifier import Classifier
from shortcut_lens.engine.devices import choose_device
from shortcut_lens.errors import InputError
from shortcut_lens.stats.intervals import Estimate, proportion
from shortcut_lens.training.loop import train
from shortcut_lens.training.settings import TrainingSettings

HELD_OUT = 10
"""One text in this many is kept out of training, to measure accuracy on."""


def fit(
    data: Dataset, base: str | Path, settings: TrainingSettings, seed: int
) -> tuple[Classifier, Estimate]:
    """The classifier, whose classes are the data's labels, and its held-out accuracy."""
    numbered = all(map(str.isdecimal, data.labels))
    classes = sorted(set(data.labels), key=lambda label: (int(label) if numbered else 0, label))
    distinct = sorted(set(data.texts), key=lambda text: hashlib.sha256(text.encode()).digest())
    if len(classes) < 2 or len(distinct) < HELD_OUT:
        raise InputError(f"Training needs at least two classes and {HELD_OUT} distinct texts.")
    held_out = set(distinct[::HELD_OUT])
    rows = [
        (text, classes.index(label)) for text, label in zip(data.texts, data.labels, strict=True)
    ]

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        model, tokenizer = load_checkpoint(base, new_labels=classes)
    if tokenizer.pad_token is None:
        # Plain transformers needs one to run a decoder's head on a batch.
        tokenizer.pad_token = tokenizer.eos_token
    model.config.pad_token_id = (
        tokenizer.pad_token_id if model.config.pad_token_id is None else model.config.pad_token_id
    )
    classifier = Classifier(model.to(choose_device()), tokenizer)

    texts, labels = zip(*(row for row in rows if row[0] not in held_out), strict=True)
    train(classifier, texts, labels, settings, seed)
    texts, labels = zip(*(row for row in rows if row[0] in held_out), strict=True)
    return classifier, proportion(
        classifier.logits(texts).argmax(1) == torch.tensor(labels)
    ).percent()
