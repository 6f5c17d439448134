"""Run a model of a family that the engine does not know, through its own forward pass."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import torch
from torch import Tensor

from shortcut_lens.engine.memory import token_budget
from shortcut_lens.engine.network import segments
from shortcut_lens.engine.packing import Tokens
from shortcut_lens.progress import progress


def run_opaque(
    model: Any, sequences: Sequence[Tokens], separator: int | None, label_ids: Tensor | None
) -> Tensor:
    """Batches hold texts of one length, since families differ in which side they pad."""
    shape = (
        getattr(model.config, *size) for size in [("num_hidden_layers", 24), ("hidden_size", 1024)]
    )
    batches, budget = [], token_budget(model.device, *shape)
    order = sorted(range(len(sequences)), key=lambda text: len(sequences[text]))
    for length, alike in groupby(order, key=lambda text: len(sequences[text])):
        texts = list(alike)
        # Without a padding id, a decoder's classification head takes one text at a time.
        size = 1 if model.config.pad_token_id is None else max(budget // length, 1)
        batches += [texts[start : start + size] for start in range(0, len(texts), size)]

    rows: dict[int, Tensor] = {}
    for texts in progress(batches, "scoring batches"):
        tokens = torch.tensor([sequences[text] for text in texts], device=model.device)
        given = {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}
        if getattr(model.config, "type_vocab_size", 0) > 1:
            positions = torch.arange(tokens.shape[1], device=model.device).repeat(len(texts))
            given["token_type_ids"] = segments(tokens.flatten(), positions, separator).view_as(
                tokens
            )
        logits = model(**given).logits
        rows.update(
            zip(texts, logits if label_ids is None else logits[:, -1, label_ids], strict=True)
        )
    return torch.stack([rows[text] for text in range(len(sequences))])
