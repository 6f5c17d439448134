"""The study's report: one HTML file that needs no other, and no network."""

import base64
import json
from collections.abc import Mapping
from pathlib import Path

from shortcut_lens.report.examples import cue_examples, paper_examples
from shortcut_lens.report.findings import findings
from shortcut_lens.report.parts import PARTS, every_table
from shortcut_lens.report.rendering import render
from shortcut_lens.report.results import Results, Row, Tables
from shortcut_lens.report.wording import method_name, run_name


def write_report(results: Results, figures: Path, about: Mapping[str, str], path: Path) -> None:
    page = render(
        "report.html.j2",
        about=about,
        runs=len(results.runs),
        focus=run_name(results.focus),
        method=method_name(results.methods(run=results.focus["run"])[0]),
        findings=findings(results),
        figures=_embedded(figures),
        tables=every_table(results),
        parts=[(name, p.title, list(p.findings(results.tables))) for name, p in PARTS.items()],
        cue_examples=cue_examples(results),
        plain_examples=paper_examples(results),
        names=results.tables["names"].drop("split").sum().row(0, named=True),
    )
    path.write_text(page, encoding="utf-8")


def write_part(name: str, tables: Tables, figures: Path, study: str, path: Path) -> None:
    part = PARTS[name]
    page = render(
        "part.html.j2",
        name=name,
        study=study,
        title=part.title,
        findings=list(part.findings(tables)),
        figures=_embedded(figures),
        tables=list(part.tables(tables)),
    )
    path.write_text(page, encoding="utf-8")


def _embedded(figures: Path) -> list[Row]:
    return [
        one | {"svg": base64.b64encode((figures / f"{one['name']}.svg").read_bytes()).decode()}
        for one in json.loads((figures / "captions.json").read_bytes())
    ]
