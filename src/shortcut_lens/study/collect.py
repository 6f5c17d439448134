"""Join each job's own table into the study's."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from shortcut_lens.tables import read_table


def collect(
    keys: Iterable[Mapping[str, Any]],
    paths: Iterable[Path],
    summarise: Callable[[pl.DataFrame], pl.DataFrame] = lambda table: table,
) -> pl.DataFrame:
    """Each file's summary, behind columns that say whose it is."""
    return join(keys, (summarise(read_table(path)) for path in paths))


def join(keys: Iterable[Mapping[str, Any]], summaries: Iterable[pl.DataFrame]) -> pl.DataFrame:
    tables = []
    for key, summary in zip(keys, summaries, strict=True):
        whose = pl.DataFrame([key]).gather([0] * summary.height)
        tables.append(whose.hstack(summary) if summary.width else whose)
    return pl.concat(tables, how="diagonal_relaxed") if tables else pl.DataFrame()
