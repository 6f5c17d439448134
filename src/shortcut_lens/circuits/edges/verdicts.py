"""A circuit's five verdicts, and each edge's, from the scores of its passes."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import polars as pl

from shortcut_lens.circuits.edges.graph import Edge
from shortcut_lens.stats import circuit_tests as tests
from shortcut_lens.stats.circuit_tests import DEFAULTS, Scores
from shortcut_lens.stats.intervals import mean, recovered_share
from shortcut_lens.stats.settings import Thresholds


class Passes:
    def __init__(self, table: pl.DataFrame, thresholds: Thresholds = DEFAULTS) -> None:
        self.table, self.thresholds = table.sort("index"), thresholds
        self.prompts = len(table["scores"][0])
        (self.model,), (self.empty,), (self.circuit,), (self.complement,) = map(
            self._scores, ("model", "empty", "circuit", "complement")
        )
        self.changes = self._distance("less_one", self.circuit)
        self.references = self._distance("inflated_less_one", self._scores("inflated"))

    def verdicts(self) -> pl.DataFrame:
        model, limits = self.model, self.thresholds
        kept, removed = (
            float(self._distance(role, model)[0]) for role in ("circuit", "complement")
        )
        verdicts = {
            "equivalence": tests.equivalence(self.circuit, model, limits),
            "independence": tests.independence(self.complement, model, limits),
            "minimality": tests.minimality(self.changes, self.references, limits),
            "sufficiency": tests.sufficiency(kept, self._distance("random", model), limits),
            "partial_necessity": tests.partial_necessity(
                removed, self._distance("random_complement", model), limits
            ),
        }
        rows = [
            {"test": test, "edges": len(self.changes), **asdict(verdict), "prompts": self.prompts}
            for test, verdict in verdicts.items()
        ]
        return pl.DataFrame(rows, schema_overrides={"passed": pl.Boolean})

    def summary(self) -> pl.DataFrame:
        """`recovered` is the circuit's share of the way from the empty circuit to the model."""
        row = {"edges": len(self.changes)} | recovered_share(
            self.circuit - self.empty, self.model - self.empty
        ).columns("recovered")
        for role in ("model", "circuit", "complement", "empty"):
            row |= mean(getattr(self, role)).columns(f"{role}_score", f"{role}_")
        return pl.DataFrame([row])

    def by_edge(self, edges: Sequence[Edge]) -> pl.DataFrame:
        """`effect` is the fall in the mean score when the edge alone is removed."""
        p_values = tests.edge_p_values(self.changes, self.references, self.thresholds)
        falls = self.circuit - self._scores("less_one")
        return pl.DataFrame(
            {"sender": sender, "receiver": receiver}
            | mean(fall).columns("effect")
            | {
                "change": change,
                "p_value": p,
                "redundant": bool(p * len(edges) < self.thresholds.level),
            }
            for (sender, receiver), fall, change, p in zip(
                edges, falls, self.changes, p_values, strict=True
            )
        )

    def _scores(self, role: str) -> Scores:
        scores = self.table.filter(role=role)["scores"].to_list()
        return np.array(scores, dtype=float).reshape(-1, self.prompts)

    def _distance(self, role: str, others: Scores) -> Scores:
        return tests.distance(self._scores(role), others, self.thresholds)
