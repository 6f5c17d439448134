"""Put a shortcut in one model's demonstrations."""

import polars as pl

from shortcut_lens.engine.checkpoints import load_checkpoint
from shortcut_lens.engine.devices import choose_device
from shortcut_lens.job import start_job
from shortcut_lens.study.corpus import Corpus
from shortcut_lens.study.few_shot import few_shot_accuracy
from shortcut_lens.tables import write_table

job = start_job()
corpus = Corpus(job.input.templates, job.input.tokenizer, job.params.shortcut, job.params.window)
model, tokenizer = load_checkpoint(job.input.model)
model.to(choose_device(job.params.device))
windows = corpus.windows("train"), corpus.windows("test")
draws = few_shot_accuracy(model, tokenizer, corpus.shortcut, *windows, **job.params.sample)
write_table(
    draws.with_columns(parameters=pl.lit(model.num_parameters(), pl.Int64)), job.output.draws
)
