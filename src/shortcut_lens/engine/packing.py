"""Batches as prefix trees: each distinct prefix is one token, which sees its ancestors.

An encoder's texts share nothing: they lie end to end, and each token sees its whole text.
"""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from shortcut_lens.data.edits import shared_length
from shortcut_lens.engine.blocks import Blocks, make_blocks
from shortcut_lens.engine.devices import upload
from shortcut_lens.errors import InputError

Tokens = tuple[int, ...]

EVERYTHING = sys.maxsize


@dataclass(frozen=True)
class Pack:
    """A tree in depth-first order, so the tokens that descend from one come right after it."""

    texts: list[int]
    """Which of the caller's texts are here, in the order of `paths` and `answers`."""
    numbers: Tensor
    """The same, on the device."""
    tokens: Tensor
    positions: Tensor
    opens: Tensor
    """The first token that sees each token: itself, or in an encoder its text's first."""
    ends: Tensor
    """One past the last token that sees each token."""
    paths: list[Tensor]
    """Each text's tokens, as indices into the pack."""
    answers: Tensor
    """Where each text's answer is read: its last token, or in an encoder its first."""
    blocks: Blocks

    def by_text(self, values: Tensor) -> tuple[Tensor, ...]:
        """Each text's part of values [..., tokens], brought to the CPU in one copy."""
        lengths = [len(path) for path in self.paths]
        return values.detach()[..., torch.cat(self.paths)].cpu().split(lengths, -1)

    def mask(self, rows: Tensor, columns: Tensor | None = None) -> Tensor:
        """Additive, [..., rows, columns]: zero where a token may see another."""
        if columns is None:
            columns = torch.arange(len(self.tokens), device=rows.device)
        rows, columns = rows[..., :, None], columns[..., None, :]
        visible = (self.opens[columns] <= rows) & (rows < self.ends[columns])
        return torch.where(visible, 0.0, -math.inf)


def build_pack(
    sequences: Sequence[Tokens],
    texts: Sequence[int],
    device: torch.device,
    share: int = EVERYTHING,
    bidirectional: bool = False,
) -> Pack:
    """The tree of the chosen sequences. Only their first `share` tokens may be shared."""
    tokens: list[int] = []
    positions: list[int] = []
    ends = np.empty(sum(len(sequences[text]) for text in texts), dtype=np.int64)
    paths: dict[int, list[int]] = {}
    previous: Tokens = ()
    path: list[int] = []
    for text in sorted(texts, key=sequences.__getitem__):
        sequence = sequences[text]
        shared = 0 if bidirectional else min(shared_length(previous, sequence), share)
        path = [*path[:shared], *range(len(tokens), len(tokens) + len(sequence) - shared)]
        tokens += sequence[shared:]
        positions += range(shared, len(sequence))
        ends[path] = len(tokens)
        paths[text], previous = path, sequence

    ends = ends[: len(tokens)]
    opens = np.arange(len(tokens)) - np.array(positions) * bidirectional
    steps = upload([token for text in texts for token in paths[text]], device)
    return Pack(
        texts=list(texts),
        numbers=upload(texts, device),
        tokens=upload(tokens, device),
        positions=upload(positions, device),
        opens=upload(opens, device),
        ends=upload(ends, device),
        paths=list(steps.split([len(paths[text]) for text in texts])),
        answers=upload([paths[text][0 if bidirectional else -1] for text in texts], device),
        blocks=make_blocks(opens, ends, max(positions), bidirectional, device),
    )


def plan_packs(
    sequences: Sequence[Tokens], budget: int, group: int = 1, share: int = EVERYTHING
) -> list[list[int]]:
    """Deal texts out over packs of even size, with those that begin alike together; or,
    if nothing is shared, those of like length.

    Each run of `group` consecutive texts stays whole, and in order, within one pack.
    """
    starts = sorted(range(0, len(sequences), group), key=sequences.__getitem__)
    if not share:
        starts.sort(key=lambda start: len(sequences[start]))
    if not starts:
        return []
    ordered = [sequences[start + member] for start in starts for member in range(group)]
    shared = np.minimum([0, *map(shared_length, ordered, ordered[1:])], share)
    cost = ([len(sequence) for sequence in ordered] - shared).reshape(-1, group).sum(axis=1)
    total = int(cost.sum())
    size = total / math.ceil(total / budget)
    packs: dict[int, list[int]] = {}
    for start, middle in zip(starts, (cost.cumsum() - cost / 2).clip(max=total - 0.5), strict=True):
        packs.setdefault(int(middle / size), []).extend(range(start, start + group))
    return list(packs.values())


def check_aligned(pairs: Sequence[tuple[Tokens, Tokens]]) -> None:
    for number, (base, donor) in enumerate(pairs):
        if len(base) != len(donor):
            raise InputError(
                f"Pair {number} cannot be patched: its texts have {len(base)} and {len(donor)} "
                "tokens. Swap words for others of as many tokens."
            )
