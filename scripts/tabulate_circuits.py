"""Give each circuit its five verdicts."""

from itertools import islice

import polars as pl

from shortcut_lens.circuits.edges.graph import read_edges
from shortcut_lens.circuits.edges.verdicts import Passes
from shortcut_lens.job import start_job
from shortcut_lens.stats.settings import Thresholds
from shortcut_lens.study.collect import join
from shortcut_lens.tables import read_table, write_table

job = start_job()
files, thresholds = iter(job.input.passes), Thresholds(**job.params.thresholds)
trials = [
    Passes(pl.concat(map(read_table, islice(files, shards))), thresholds)
    for _, shards in job.params.tasks
]
tables = {
    "circuit_tests": map(Passes.verdicts, trials),
    "circuit_scores": map(Passes.summary, trials),
    "circuit_edges": map(Passes.by_edge, trials, map(read_edges, job.input.circuits)),
    "circuit_sizes": map(read_table, job.input.sizes),
}
tasks = [{"task": name} for name, _ in job.params.tasks]
for name, parts in tables.items():
    write_table(join(tasks, parts), getattr(job.output, name))
