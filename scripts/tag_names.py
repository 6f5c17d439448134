"""Find the people in one shard of the reviews."""

from shortcut_lens.data.tagging import load_pipeline, make_templates
from shortcut_lens.data.templates import to_frame
from shortcut_lens.job import start_job
from shortcut_lens.tables import read_table, write_table

job = start_job()
reviews = read_table(job.input.splits).gather_every(job.params.shards, int(job.wildcards.shard))
templates = make_templates(reviews["text"].to_list(), load_pipeline(job.params.pipeline))
write_table(reviews.drop("text").hstack(to_frame(templates)), job.output.templates)
