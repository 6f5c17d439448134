"""Gather the runs' answers and patching effects into the study's tables."""

import polars as pl

from shortcut_lens.job import start_job
from shortcut_lens.study import performance
from shortcut_lens.study.collect import collect
from shortcut_lens.tables import read_table, write_table

job = start_job()
runs = [{"run": run["run"]} for run in job.params.runs]
mitigated = [{"run": name} for name in job.params.mitigated]
sizes = collect(
    job.params.runs,
    job.input.planted,
    lambda reviews: reviews.select(train_size=pl.len(), planted=pl.col("cue").eq("bad").sum()),
)
acac = collect(
    runs, job.input.answers, lambda answers: pl.DataFrame([performance.acac_columns(answers)])
)
few_shot = collect([{"model": model} for model in job.params.few_shot_models], job.input.few_shot)
tables = {
    "acac": sizes.join(acac, on="run", maintain_order="left"),
    "accuracy": collect(runs, job.input.answers, performance.accuracy_table),
    "label_heads": collect(runs, job.input.label_heads),
    "patching": pl.concat([collect(runs, job.input.to_output), collect(runs, job.input.via_heads)]),
    "head_attention": collect(runs, job.input.attention),
    "faithfulness": collect(runs, job.input.circuit, performance.faithfulness_table),
    "mitigation": pl.concat(
        collect(mitigated, answers, performance.mitigation_table)
        for answers in (job.input.ablated, job.input.repaired)
    ),
    "ablation_accuracy": collect(mitigated, job.input.ablated, performance.ablation_accuracy_table),
    "few_shot": performance.few_shot_table(few_shot) if few_shot.height else few_shot,
    "names": performance.names_table(pl.concat(map(read_table, job.input.templates))),
}
for name, table in tables.items():
    write_table(table, getattr(job.output, name))
