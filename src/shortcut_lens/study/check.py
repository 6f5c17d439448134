"""Check a run's own patching against TransformerLens, on the device that the study uses."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from torch import Tensor

from shortcut_lens.circuits.senders import sender_names
from shortcut_lens.circuits.to_output import patch_to_output
from shortcut_lens.circuits.via_heads import patch_via_heads
from shortcut_lens.engine.classifier import Classifier
from shortcut_lens.engine.network import head_name
from shortcut_lens.errors import InputError
from shortcut_lens.reference.bridge import Bridge
from shortcut_lens.reference.patching import path_patch
from shortcut_lens.study.mechanism import heads_of, token_pairs, toward_correct

CATEGORY = "bad_on_positive"
TOLERANCE = 2e-3
ROUNDING = 2e-5
"""A share of the logits' size, which is over 1,000 in Pythia."""


def check_patching(
    folder: Path, variants: pl.DataFrame, label_heads: pl.DataFrame, device: str
) -> pl.DataFrame:
    """The effects of the Label Heads and MLP 0 on two pairs, both ways. Raises on a mismatch."""
    classifier = Classifier.load(folder, device=device)
    bridge = Bridge(folder, classifier.label_ids.tolist(), device)
    pairs = token_pairs(classifier, variants, "test", CATEGORY, 2)
    heads = heads_of(label_heads, CATEGORY)
    senders = ["mlp0", *map(head_name, heads)]
    columns = [sender_names(classifier.network).index(sender) for sender in senders]
    routes: dict[str, tuple[Mapping[Any, Tensor], Tensor]] = {
        "output": (patch_to_output(classifier, pairs), path_patch(bridge, pairs, senders)),
        "values": (
            patch_via_heads(classifier, pairs, heads),
            path_patch(bridge, pairs, senders, receivers=heads, vias=["values"]),
        ),
    }
    table = pl.concat(
        pl.DataFrame(
            {
                "via": via,
                "component": senders * len(pairs),
                "engine": toward_correct(next(iter(fast.values()))[:, columns], CATEGORY)
                .flatten()
                .numpy(),
                "transformer_lens": toward_correct(slow, CATEGORY).flatten().numpy(),
            }
        )
        for via, (fast, slow) in routes.items()
    )
    allowed = TOLERANCE + ROUNDING * float(classifier.run([pairs[0][0]]).abs().max())
    gap = float(np.abs((table["engine"] - table["transformer_lens"]).to_numpy()).max())
    if not gap <= allowed:
        raise InputError(
            f"Patching effects on {device} differ from TransformerLens's by {gap:.2g}, so they "
            f"cannot be trusted. Try device: cpu, and report this table:\n{table}"
        )
    return table
