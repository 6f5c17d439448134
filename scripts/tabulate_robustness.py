"""Let each method choose among its fits, and gather their test scores."""

import polars as pl

from shortcut_lens.job import start_job
from shortcut_lens.study.collect import collect
from shortcut_lens.study.robustness.selection import robust_table, summary_table
from shortcut_lens.study.robustness.settings import Method
from shortcut_lens.tables import write_table

job = start_job()
robust = summary = pl.DataFrame()
if job.params.fits:
    methods = [(benchmark, name, Method(**own)) for benchmark, name, own in job.params.methods]
    fits = (collect(job.params.fits, paths) for paths in (job.input.validation, job.input.scores))
    robust = robust_table(*fits, methods)
    summary = summary_table(robust)
write_table(robust, job.output.robust)
write_table(summary, job.output.robust_summary)
benchmarks = [{"benchmark": name} for name in job.params.identified]
write_table(collect(benchmarks, job.input.identified), job.output.identification)
