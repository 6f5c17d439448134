"""Measure what a cue does, by counterfactual edits to texts that did not suggest it."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from shortcut_lens.audit.counterfactuals import Editor, TextPair, swapped
from shortcut_lens.audit.cues import Cue
from shortcut_lens.audit.sample import Example
from shortcut_lens.engine.classifier import Classifier

HOLDERS = 10
"""Texts that have the cue, in which it is swapped and removed."""
HOSTS = 24
"""Texts of other classes, into which it is put."""


@dataclass(frozen=True)
class Trial:
    """One kind of edit on several texts."""

    pairs: list[TextPair]
    logits: Tensor
    """[pairs, 2, classes]: with the cue, and with the control edit."""

    def effects(self, label: int) -> NDArray[np.float32]:
        odds = log_odds(self.logits, label)
        return (odds[:, 0] - odds[:, 1]).numpy()

    def flipped(self, label: int) -> NDArray[np.bool_]:
        """Where the answer is the cue's class with it, and another without."""
        answers = self.logits.argmax(-1).numpy()
        return (answers[:, 0] == label) & (answers[:, 1] != label)


def log_odds(logits: Tensor, label: int) -> Tensor:
    others = torch.cat([logits[..., :label], logits[..., label + 1 :]], dim=-1)
    return logits[..., label] - others.logsumexp(-1)


def run_trial(classifier: Classifier, pairs: Sequence[TextPair]) -> Trial:
    logits = classifier.logits([text for pair in pairs for text in pair])
    return Trial(list(pairs), logits.view(len(pairs), 2, len(classifier.labels)))


def try_cue(editor: Editor, cue: Cue, label: int, examples: Sequence[Example]) -> dict[str, Trial]:
    rng = random.Random(cue.text)
    found = (
        one.text
        for one in examples
        if (spans := cue.spans(one.text)) and editor.visible(one.text, spans)
    )
    holders = list(islice(found, HOLDERS))
    free = [one for one in examples if not cue.spans(one.text)]
    hosts = [one for one in free if one.label != label] or free
    edits = {
        "swap": [swapped(cue, text, editor.like(cue, rng)) for text in holders],
        "removal": [editor.removed(cue, text, rng) for text in holders],
        "insertion": [
            editor.planted(cue, one, rng) for one in rng.sample(hosts, min(HOSTS, len(hosts)))
        ],
    }
    return {name: run_trial(editor.classifier, pairs) for name, pairs in edits.items()}


def effect_by_text(trials: dict[str, Trial], label: int) -> NDArray[np.float32]:
    """One number a text, so that they are independent: a holder's is the mean of its two edits."""
    held = (trials["swap"].effects(label) + trials["removal"].effects(label)) / 2
    return np.concatenate([held, trials["insertion"].effects(label)])


def favoured_class(editor: Editor, cue: Cue, examples: Sequence[Example]) -> int:
    """The class that a cue which the user named speaks for."""
    rng = random.Random(cue.text)
    trial = run_trial(
        editor.classifier, [editor.planted(cue, one, rng) for one in examples[:HOSTS]]
    )
    return int(np.argmax([trial.effects(label).mean() for label in range(trial.logits.shape[-1])]))
