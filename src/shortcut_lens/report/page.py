"""The study's report: one HTML file that needs no other, and no network."""

import base64
import json
from collections.abc import Mapping
from pathlib import Path

from shortcut_lens.report.examples import cue_examples, paper_examples
from shortcut_lens.report.findings import findings
from shortcut_lens.report.rendering import render
from shortcut_lens.report.results import Results
from shortcut_lens.report.tables import make_tables
from shortcut_lens.report.wording import method_name, run_name


def write_report(results: Results, figures: Path, about: Mapping[str, str], path: Path) -> None:
    drawn = json.loads((figures / "captions.json").read_bytes())
    for figure in drawn:
        figure["svg"] = base64.b64encode((figures / f"{figure['name']}.svg").read_bytes()).decode()
    page = render(
        "report.html.j2",
        about=about,
        runs=len(results.runs),
        focus=run_name(results.focus),
        method=method_name(results.methods(run=results.focus["run"])[0]),
        findings=findings(results),
        figures=drawn,
        tables=make_tables(results),
        cue_examples=cue_examples(results),
        plain_examples=paper_examples(results),
        names=results.tables["names"].drop("split").sum().row(0, named=True),
    )
    path.write_text(page, encoding="utf-8")
