"""Repair a classifier on one half of a user's data, and compare methods on the other."""

import random
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl
from torch import Tensor

from shortcut_lens.audit.carriers import carriers
from shortcut_lens.audit.counterfactuals import Editor, TextPair, delete, swapped
from shortcut_lens.audit.cues import Cue, as_cue
from shortcut_lens.audit.effects import Trial, favoured_class
from shortcut_lens.audit.sample import Example, accuracy, check_not_swapped, halves
from shortcut_lens.circuits.ablation import ablated_logits, random_heads
from shortcut_lens.data.dataset import Dataset
from shortcut_lens.engine.classifier import Classifier
from shortcut_lens.errors import InputError
from shortcut_lens.repair.edit import repair
from shortcut_lens.repair.erasure import leace_hook
from shortcut_lens.repair.settings import RepairSettings
from shortcut_lens.stats.intervals import mean, paired_drop

MAX_ROWS = 2000
HELD_OUT_PAIRS = 40
HELD_OUT_TEXTS = 150


def repair_and_compare(
    classifier: Classifier,
    data: Dataset,
    cue_texts: Sequence[str],
    settings: RepairSettings,
    label_map: Mapping[str, str] | None = None,
) -> pl.DataFrame:
    """Edits the classifier in place. One row for each method and cue."""
    if not cue_texts or not all(text.strip() for text in cue_texts):
        raise InputError("--cue: give at least one cue, and no empty one.")
    network = classifier.network
    first, second = halves(data, classifier, label_map, MAX_ROWS)
    editor, rng = Editor(classifier, first), random.Random(0)
    cues = {cue: favoured_class(editor, cue, first) for cue in map(as_cue, cue_texts)}
    fitting = [
        pair
        for cue in cues
        for pair in _pairs(editor, cue, first, settings.pairs // len(cues) or 2, rng)
    ]
    # A text may hold another of the cues, whose effect its control must not hand on.
    for cue in cues:
        fitting = [
            (cued, swapped(cue, other, editor.control(cue, rng))[1]) for cued, other in fitting
        ]
    fitted = [(cued, control) for cued, control in map(classifier.tokens, fitting)]

    # Where a cue gives the label away, removing it rightly lowers accuracy.
    uncued = [one for one in second if not any(cue.spans(one.text) for cue in cues)]
    plain = (uncued or second)[:HELD_OUT_TEXTS]
    held_out = {}
    for cue, label in cues.items():
        hosts = [one for one in second if one.label != label] or second
        held_out[cue] = _pairs(editor, cue, hosts, min(HELD_OUT_PAIRS, len(hosts)), rng)
    texts = [one.text for one in plain] + [
        text for pairs in held_out.values() for pair in pairs for text in pair
    ]
    sequences = classifier.tokens(texts)

    heads = sorted(
        {head for cue, label in cues.items() for head in carriers(editor, cue, label, first)}
    )
    ablations: dict[str, Any] = {"none": []}
    if heads:
        ablations |= {
            "head_ablation": heads,
            "random_heads": random_heads(heads, network.n_heads, rng),
        }
    zeroed = [dict.fromkeys(chosen, 0.0) for chosen in ablations.values()]
    logits = dict(zip(ablations, ablated_logits(classifier, sequences, zeroed), strict=True))
    if not label_map:
        check_not_swapped(accuracy(logits["none"][: len(plain)], plain), plain, classifier)
    logits["leace"] = classifier.run(sequences, leace_hook(network, fitted))
    logits["deletion"] = _after_deletion(classifier, texts, list(cues), logits["none"])
    repair(classifier, fitted, settings)
    logits["repair"] = classifier.run(sequences)

    rows = []
    for method, answers in logits.items():
        on_plain, *on_pairs = answers.split(
            [len(plain), *(2 * len(pairs) for pairs in held_out.values())]
        )
        for (cue, label), found in zip(cues.items(), on_pairs, strict=True):
            trial = Trial(held_out[cue], found.unflatten(0, (-1, 2)))
            with_cue, without = (trial.logits.argmax(-1) == label).T.numpy()
            rows.append(
                {"method": method, "cue": cue.text, "label": classifier.labels[label]}
                | mean(trial.effects(label)).columns("effect")
                | paired_drop((with_cue, without)).percent().columns("answers_moved", "moved_")
                | accuracy(on_plain, plain).percent().columns("accuracy", "accuracy_")
            )
    return pl.DataFrame(rows)


def _pairs(
    editor: Editor, cue: Cue, examples: Sequence[Example], count: int, rng: random.Random
) -> list[TextPair]:
    """Texts that have the cue get it swapped, and the others get it planted."""
    return [
        swapped(cue, one.text, editor.control(cue, rng))
        if cue.spans(one.text)
        else editor.planted(cue, one, rng)
        for one in rng.sample([*examples] * -(-count // len(examples)), count)
    ]


def _after_deletion(
    classifier: Classifier, texts: Sequence[str], cues: Sequence[Cue], before: Tensor
) -> Tensor:
    shorter = list(texts)
    for cue in cues:
        shorter = [delete(text, cue.spans(text)) or text for text in shorter]
    changed = [index for index, text in enumerate(texts) if text != shorter[index]]
    after = before.clone()
    after[changed] = classifier.logits([shorter[index] for index in changed])
    return after
