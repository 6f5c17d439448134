"""Copy what results.md rests on from results/ to docs/results/. It holds no review's text."""

import shutil
from pathlib import Path

from shortcut_lens.tables import read_table

SUMMARIES = ["acac", "label_heads", "faithfulness", "mitigation", "detection", "qualitative"]
TABLES = {"cpu": [*SUMMARIES, "robust_summary"], "large": SUMMARIES}
FIGURES = [
    "cpu/figures/figure_3.svg",
    "cpu/robustness_figures/robust_reviews.svg",
    "large/figures/figure_4.svg",
]
TARGET = Path(__file__).with_name("results")

TARGET.mkdir(exist_ok=True)
for study, names in TABLES.items():
    for name in names:
        table = read_table(Path("results", study, "tables", f"{name}.parquet"))
        table.write_csv(TARGET / f"{study}_{name}.csv", float_precision=4)
for figure in map(Path, FIGURES):
    shutil.copyfile("results" / figure, TARGET / f"{figure.parts[0]}_{figure.name}")
