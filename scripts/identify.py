"""Find the sufficient shortcuts in each of a benchmark's training sets."""

import polars as pl

from shortcut_lens.job import start_job
from shortcut_lens.study.robustness.draws import as_examples
from shortcut_lens.tables import read_table, write_table
from shortcut_lens.training.identify import identify

job = start_job()
training = read_table(job.input.examples).filter(split="train")
tables = [
    identify(as_examples(rows.head(size), None), job.params.level).with_columns(seed=seed)
    for (seed,), rows in training.group_by("seed", maintain_order=True)
    for size in job.params.sizes
]
write_table(pl.concat(tables), job.output.identified)
