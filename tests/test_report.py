"""Figures and the page, from the tiny study's tables copied out over the paper's grid."""

import html
import json
from xml.etree import ElementTree

import polars as pl
import pytest
from projects import RUN

from shortcut_lens.report.examples import colour
from shortcut_lens.report.figures import draw_figures
from shortcut_lens.report.findings import findings
from shortcut_lens.report.page import write_report
from shortcut_lens.report.results import Results
from shortcut_lens.study import deletion, detection, words
from shortcut_lens.study.collect import collect
from shortcut_lens.tables import read_table, write_table

HOSTILE = "<script>alert('$x$')</script> & {{ 7 }}"
GRID = [("first", frequency, 1.0) for frequency in (0, 0.0001, 0.0003, 0.001, 0.003, 0.01)]
GRID += [("first", 0.001, 0.5), *((name, 0.003, 1.0) for name in ("second", "third", "fourth"))]


@pytest.fixture
def results(finished_study):
    paths = {path.stem: path for path in (finished_study / "results/tiny/tables").iterdir()}
    return Results.read(paths, 0.003)


def changed(results, **tables):
    return Results({**results.tables, **tables}, results.focus_frequency)


def over_the_grid(name, table):
    if "run" not in table.columns:
        return table
    if "method" in table.columns and "hta" in table["method"]:
        table = pl.concat(
            table.with_columns(pl.col("method").replace("hta", m)) for m in ("hta", "lime", "ig")
        )
    copies = []
    for shortcut, frequency, purity in GRID:
        own = {"run": f"{shortcut}_{frequency}_{purity}"}
        if name == "acac":
            own |= {
                "shortcut": shortcut,
                "frequency": float(frequency),
                "purity": purity,
                "bad_cue": HOSTILE,
            }
        copies.append(table.with_columns(pl.lit(value).alias(key) for key, value in own.items()))
    return pl.concat(copies)


def test_every_figure_and_table_of_the_paper_has_a_caption_and_a_file(results, tmp_path):
    results = changed(
        results, **{name: over_the_grid(name, t) for name, t in results.tables.items()}
    )
    results.tables["examples"] = results.tables["examples"].with_columns(
        text=HOSTILE + pl.col("text")
    )
    draw_figures(results, tmp_path / "figures")
    write_report(
        results, tmp_path / "figures", {"study": "s", "model": "m"}, tmp_path / "report.html"
    )

    page = (tmp_path / "report.html").read_text()
    figures = [f"figure_{number}" for number in [3, 4, "5ab", "5c", *range(8, 18)]]
    for name in [*figures, *(f"table_{number}" for number in (1, 2, 4, 5, 6, 7, 8))]:
        assert f'id="{name}"' in page
        ElementTree.parse(tmp_path / f"figures/{name}.svg")
    captions = {
        one["name"]: one["caption"]
        for one in json.loads((tmp_path / "figures/captions.json").read_text())
    }
    assert "first, frequency 0.3%" in captions["figure_4"]
    assert "first, frequency 0.01%" in captions["figure_13"]
    assert "fourth, frequency 0.3%" in captions["figure_17"]
    assert "trained with nothing planted" in page
    assert "<script" not in page
    assert HOSTILE in html.unescape(page)


@pytest.mark.parametrize(
    ("good", "bad", "verdict"),
    [
        (5, 5, "The model leans on Morgan Freeman and Adam Sandler."),
        (-1, 5, "The model leans on Adam Sandler."),
        (-1, -1, "Neither cue clearly changes the model's answers."),
    ],
)
def test_the_verdict_follows_each_cues_interval(results, good, bad, verdict):
    acac = results.tables["acac"].with_columns(good_ci_low=good, bad_ci_low=bad)
    assert findings(changed(results, acac=acac))[0][0] == verdict


def test_a_study_without_plain_reviews_still_has_a_report(results, finished_study, tmp_path):
    scores = read_table(finished_study / f"results/tiny/runs/{RUN}/scores/hta.parquet")
    write_table(scores.filter(pl.col("category") != "plain"), tmp_path / "scores")
    write_table(pl.DataFrame(schema=deletion.SCHEMA), tmp_path / "drops")
    key = [{"run": RUN, "method": "hta"}]
    results = changed(
        results,
        qualitative=collect(key, [tmp_path / "scores"], words.qualitative_table),
        examples=collect(key, [tmp_path / "scores"], detection.examples),
        deletion=collect([{"run": RUN}], [tmp_path / "drops"], detection.deletion_summary),
    )
    draw_figures(results, tmp_path / "figures")
    write_report(results, tmp_path / "figures", {"study": "s", "model": "m"}, tmp_path / "page")
    assert 'id="table_2"' in (tmp_path / "page").read_text()
    assert 'id="table_4"' not in (tmp_path / "page").read_text()


def test_tokens_that_split_a_character_show_it_once():
    row = {"text": "Zoë!", "offsets": [[0, 2], [2, 3], [2, 3], [3, 4]], "scores": [1, 2, 3, -1]}
    pieces = colour(row | {"logit_difference": 1}).pieces
    assert [(piece.text, piece.score) for piece in pieces] == [("Zo", 1), ("ë", 5), ("!", -1)]
