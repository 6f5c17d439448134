"""The pages for a user's own model: an audit, a repair, and explained texts."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from shortcut_lens.data.edits import shared_length
from shortcut_lens.report.examples import colour
from shortcut_lens.report.rendering import render
from shortcut_lens.report.results import Row
from shortcut_lens.report.tables import MITIGATIONS

CONTEXT = 160


def audit_page(findings: pl.DataFrame, about: Mapping[str, Any]) -> str:
    rows = findings.rows(named=True)
    for row in rows:
        row["examples"] = [example | _around_edit(example) for example in row["examples"]]
    return render("audit.html.j2", findings=rows, about=about)


def repair_page(comparison: pl.DataFrame, model: str) -> str:
    return render(
        "repair.html.j2", rows=comparison.rows(named=True), model=model, names=MITIGATIONS
    )


def explanations_page(records: Sequence[Row]) -> str:
    coloured = [
        colour(
            record
            | {
                "offsets": [(token["start"], token["end"]) for token in record["tokens"]],
                "scores": [token["score"] for token in record["tokens"]],
            }
        )
        for record in records
    ]
    return render("explanations.html.j2", explained=list(zip(records, coloured, strict=True)))


def _around_edit(example: Row) -> Row:
    """The words that the two texts share before and after their difference, cut short."""
    cued, control = (example[key].split(" ") for key in ("text", "control"))
    start = shared_length(cued, control)
    end = shared_length(cued[start:][::-1], control[start:][::-1])
    before, after = " ".join(cued[:start]), " ".join(cued[len(cued) - end :])
    return {
        "before": "…" * (len(before) > CONTEXT) + before[-CONTEXT:],
        "after": after[:CONTEXT] + "…" * (len(after) > CONTEXT),
        "cued": " ".join(cued[start : len(cued) - end]),
        "neutral": " ".join(control[start : len(control) - end]),
    }
