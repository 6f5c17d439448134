"""Path patching of a run, as tables. An effect is the change in correct minus wrong logit."""

from collections.abc import Sequence

import polars as pl
from torch import Tensor

from shortcut_lens.circuits.senders import Mode, Pair, sender_names
from shortcut_lens.circuits.to_output import label_heads, patch_to_output
from shortcut_lens.engine.classifier import Classifier
from shortcut_lens.engine.network import Head, head_name, parse_head
from shortcut_lens.stats.intervals import mean
from shortcut_lens.study.pairs import CATEGORIES, select_pairs


def token_pairs(
    classifier: Classifier, variants: pl.DataFrame, split: str, category: str, count: int
) -> list[Pair]:
    """The base run has the cue, and the donor has neutral words."""
    return paired_tokens(classifier, *select_pairs(variants, split, *CATEGORIES[category], count))


def paired_tokens(classifier: Classifier, base: pl.DataFrame, donor: pl.DataFrame) -> list[Pair]:
    runs = (classifier.tokens(rows["text"].to_list()) for rows in (base, donor))
    return list(zip(*runs, strict=True))


def toward_correct(changes: Tensor, category: str) -> Tensor:
    label = CATEGORIES[category][1]
    return changes[..., label] - changes[..., 1 - label]


def effect_table(
    classifier: Classifier, changes: Tensor, category: str, via: str, mode: str
) -> pl.DataFrame:
    effects = toward_correct(changes, category).T
    return pl.DataFrame(
        {"category": category, "via": via, "mode": mode, "component": name}
        | mean(effect.numpy()).columns("effect")
        for name, effect in zip(sender_names(classifier.network), effects, strict=True)
    )


def find_label_heads(
    classifier: Classifier, variants: pl.DataFrame, count: int, heads: int, modes: Sequence[Mode]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Label Heads, chosen on validation pairs, and every sender's effect on test pairs."""
    chosen, tables = [], []
    for category in CATEGORIES:
        pairs = token_pairs(classifier, variants, "validation", category, count)
        effects = toward_correct(patch_to_output(classifier, pairs, modes[:1])[modes[0]], category)
        for rank, head in enumerate(label_heads(effects, classifier.network.n_heads, heads), 1):
            chosen.append({"category": category, "rank": rank, "component": head_name(head)})
        pairs = token_pairs(classifier, variants, "test", category, count)
        for mode, changes in patch_to_output(classifier, pairs, modes).items():
            tables.append(effect_table(classifier, changes, category, "output", mode))
    return pl.DataFrame(chosen), pl.concat(tables)


def heads_of(table: pl.DataFrame, category: str) -> list[Head]:
    return [parse_head(name) for name in table.filter(category=category).sort("rank")["component"]]
