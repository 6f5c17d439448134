"""Parquet tables that record their format version."""

from pathlib import Path

import polars as pl

from shortcut_lens.errors import InputError

FORMAT_VERSION = 1
VERSION_KEY = "shortcut_lens.format_version"


def write_table(table: pl.DataFrame, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Chunk boundaries follow the thread count and would reach the bytes, which cache keys hash.
    table.rechunk().write_parquet(path, metadata={VERSION_KEY: str(FORMAT_VERSION)})


def read_table(path: Path) -> pl.DataFrame:
    with path.open("rb") as file:
        version = int(pl.read_parquet_metadata(file).get(VERSION_KEY, FORMAT_VERSION))
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has table format {version}: upgrade shortcut-lens to read it.")
    return pl.read_parquet(path, glob=False)
