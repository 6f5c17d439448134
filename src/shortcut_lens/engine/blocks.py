"""Attention over a pack, in blocks of queries that each get only the keys that they can see.

That keeps the cost linear in the length of the pack. Blocks of like size run as one batch.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from shortcut_lens.engine.devices import upload

BLOCK = 64
"""Queries in a decoder's block. An encoder's is a whole text."""
CPU_PADDING, GPU_PADDING = 1.2, 2.0
"""How many times the keys of a batch's smallest block its largest may have."""
Attend = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class Blocks:
    queries: Tensor
    """The rows of every batch, padded, end to end; likewise `keys`."""
    keys: Tensor
    masks: list[Tensor]
    """Additive, [blocks, 1, queries, keys], one a batch."""
    back: Tensor
    """Each token's place in `queries`."""

    def attend(self, attend: Attend, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        def gather(vectors: Tensor, rows: Tensor, axis: int) -> list[Tensor]:
            shapes = [(len(mask), mask.shape[axis]) for mask in self.masks]
            parts = vectors.index_select(0, rows).split([a * b for a, b in shapes])
            return [part.unflatten(0, shape) for part, shape in zip(parts, shapes, strict=True)]

        batches = (
            gather(queries, self.queries, 2),
            *(gather(x, self.keys, 3) for x in (keys, values)),
        )
        heads = [batch.flatten(0, 1) for batch in map(attend, *batches, self.masks)]
        return (torch.cat(heads) if len(heads) > 1 else heads[0]).index_select(0, self.back)


def make_blocks(
    opens: NDArray[np.int64], ends: NDArray[np.int64], bidirectional: bool, device: torch.device
) -> Blocks:
    """Each token is seen by those from its `opens` up to its `ends`."""
    rows = np.arange(len(opens))
    runs = np.split(rows, np.unique(opens)[1:] if bidirectional else rows[BLOCK::BLOCK])
    blocks = [(run, np.flatnonzero((opens <= run[-1]) & (ends > run[0]))) for run in runs]
    padding = CPU_PADDING if device.type == "cpu" else GPU_PADDING
    batches: list[list[tuple[NDArray[np.int64], ...]]] = []
    for block in sorted(blocks, key=lambda block: len(block[1])):
        if not batches or len(block[1]) > padding * len(batches[-1][0][1]):
            batches.append([])
        batches[-1].append(block)

    queries, keys, masks = [], [], []
    for batch in batches:
        q, k = (padded(side) for side in zip(*batch, strict=True))
        # A padded query stands for its block's first, so that it sees something.
        asking = np.where(q < 0, q[:, :1], q)[:, :, None]
        visible = (k >= 0)[:, None] & (opens[k][:, None] <= asking) & (asking < ends[k][:, None])
        masks.append(torch.where(upload(visible[:, None], device), 0.0, -torch.inf))
        queries.append(q.flatten())
        keys.append(k.flatten())
    all_queries, all_keys = np.concatenate(queries), np.concatenate(keys)
    back = upload(all_queries.argsort()[-len(rows) :], device)
    return Blocks(
        upload(all_queries.clip(0), device), upload(all_keys.clip(0), device), masks, back
    )


def padded(runs: Sequence[NDArray[np.int64]]) -> NDArray[np.int64]:
    """As the rows of a matrix, filled up with -1."""
    matrix = np.full((len(runs), max(map(len, runs))), -1)
    for line, run in zip(matrix, runs, strict=True):
        line[: len(run)] = run
    return matrix
