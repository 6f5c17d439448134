"""Fail unless the engine and TransformerLens agree on this study's own model."""

from shortcut_lens.job import start_job
from shortcut_lens.study.check import check_patching
from shortcut_lens.tables import read_table, write_table

job = start_job()
variants, label_heads = read_table(job.input.variants), read_table(job.input.label_heads)
write_table(
    check_patching(job.input.model, variants, label_heads, job.params.device), job.output.check
)
