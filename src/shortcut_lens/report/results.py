"""A study's tables, and which of its runs the report looks at closely."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import polars as pl

from shortcut_lens.data.counts import distance_from_focus
from shortcut_lens.tables import read_table

Row = dict[str, Any]
Tables = Mapping[str, pl.DataFrame]
CATEGORIES = {
    "bad_on_positive": ("bad_cue", "positive"),
    "good_on_negative": ("good_cue", "negative"),
}
METHODS = {
    "hta": "HTA",
    "relay": "Relay",
    "lime": "LIME",
    "ig": "Integrated Gradients",
    "occlusion": "Occlusion",
    "gradient_norm": "Gradient norm",
    "gradient_x_input": "Gradient × input",
}


def groups(table: pl.DataFrame, column: str) -> Iterator[tuple[Any, pl.DataFrame]]:
    """Each value with its rows, in the table's order; none if the table is empty."""
    for (value,), rows in table.group_by(column, maintain_order=True) if table.height else ():
        yield value, rows


@dataclass(frozen=True)
class Results:
    tables: Tables
    focus_frequency: float

    @classmethod
    def read(cls, paths: Mapping[str, Path], focus_frequency: float) -> Self:
        return cls({name: read_table(path) for name, path in paths.items()}, focus_frequency)

    def select(self, table: str, **values: Any) -> pl.DataFrame:
        found = self.tables[table]
        return found.filter(**values) if values and found.height else found

    def rows(self, table: str, **values: Any) -> list[Row]:
        return self.select(table, **values).rows(named=True)

    @cached_property
    def runs(self) -> list[Row]:
        return self.rows("acac")

    @cached_property
    def focus_runs(self) -> list[Row]:
        """For each shortcut, its purest run at the frequency nearest to the focus."""

        def distance(run: Row) -> tuple[float, float]:
            return distance_from_focus(run["frequency"], run["purity"], self.focus_frequency)

        shortcuts = dict.fromkeys(run["shortcut"] for run in self.runs)
        return [min(self.rows("acac", shortcut=name), key=distance) for name in shortcuts]

    @property
    def focus(self) -> Row:
        return self.focus_runs[0]

    def control_of(self, run: Row) -> Row | None:
        """The run with the same shortcut and seed in which nothing was planted."""
        controls = self.rows("acac", shortcut=run["shortcut"], seed=run["seed"], frequency=0)
        return controls[0] if controls and run["frequency"] else None

    def label_heads(self, run: Row, category: str) -> list[str]:
        return self.select("label_heads", run=run["run"], category=category)["component"].to_list()

    def modes(self) -> list[str]:
        return self.tables["patching"]["mode"].unique(maintain_order=True).to_list()

    def methods(self, **values: Any) -> list[str]:
        return self.select("detection", **values)["method"].unique(maintain_order=True).to_list()

    def detected(self) -> str:
        """The category that detection is reported on."""
        return str(self.tables["detection"]["category"][0])
