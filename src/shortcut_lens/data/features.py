"""A table of numeric features, such as image embeddings, in place of texts."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shortcut_lens.data.columns import as_labels, as_text, count_filled, find_label, plain
from shortcut_lens.data.files import read_one_table
from shortcut_lens.errors import InputError


@dataclass(frozen=True)
class FeatureTable:
    values: NDArray[np.float32] = field(repr=False)
    """[rows, features]"""
    labels: list[str] = field(repr=False)
    feature_columns: tuple[str, ...]
    label_column: str
    skipped: int
    """Rows that had something in them, but no label."""
    others: pl.DataFrame = field(repr=False)
    """The remaining columns, row for row."""


def read_features(
    source: str | Path | pl.DataFrame,
    features: Sequence[str] | str,
    label: str | None = None,
    split: str | None = None,
    encoding: str = "utf-8",
) -> FeatureTable:
    """`features` are columns' names, or patterns such as `f*`. A column may hold lists."""
    patterns = [features] if isinstance(features, str) else features

    def convert(table: pl.DataFrame) -> FeatureTable:
        label_column = find_label(table, label)
        columns = _matching(table, patterns)
        if label_column in columns:
            raise InputError(f"The column {label_column} cannot be both a feature and the label.")
        kept = table.filter(as_text(table[label_column]) != "")
        if not kept.height:
            raise InputError("No row has a label.")
        labels = as_labels(kept[label_column])
        return FeatureTable(
            feature_matrix(kept, columns),
            labels,
            tuple(name.strip() for name in columns),
            label_column.strip(),
            count_filled(table) - kept.height,
            kept.drop(label_column, *columns),
        )

    return read_one_table(source, split, encoding, convert)


def feature_matrix(table: pl.DataFrame, columns: Sequence[str]) -> NDArray[np.float32]:
    return np.column_stack([_numbers(table[name]) for name in columns])


def _matching(table: pl.DataFrame, patterns: Sequence[str]) -> list[str]:
    columns: list[str] = []
    for pattern in map(plain, patterns):
        names = [name for name in table.columns if plain(name) == pattern] or [
            name for name in table.columns if fnmatchcase(plain(name), pattern)
        ]
        if not names:
            raise InputError(
                f"--features: no column is named like {pattern!r}. The columns are "
                f"{', '.join(repr(name[:40]) for name in table.columns[:30])}."
            )
        columns += names
    return list(dict.fromkeys(columns))


def _numbers(column: pl.Series) -> NDArray[np.float32]:
    cells = column
    if column.dtype in (pl.List, pl.Array):
        lists = column.arr.to_list() if column.dtype == pl.Array else column
        if lists.list.len().n_unique() > 1 or not lists.list.len()[0]:
            raise InputError(f"The column {column.name} must hold as many numbers in each row.")
        cells = lists.explode()
    if not cells.dtype.is_numeric() and cells.dtype != pl.Boolean:
        cells = as_text(cells)
    numbers = cells.cast(pl.Float32, strict=False).to_numpy()
    if len(bad := np.flatnonzero(~np.isfinite(numbers))):
        raise InputError(
            f"The column {column.name} has {str(cells[int(bad[0])] or '')[:40]!r} where a number, "
            f"written as 1234.5, should be. Cells like it: {len(bad)}."
        )
    return numbers.reshape(len(column), -1)
