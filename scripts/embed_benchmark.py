"""Compute a frozen model's features of a benchmark's texts."""

from shortcut_lens.engine.classifier import Classifier
from shortcut_lens.engine.embedding import mean_states
from shortcut_lens.job import start_job
from shortcut_lens.tables import read_table, write_table

job = start_job()
classifier = Classifier.load(job.input.model, device=job.params.device)
texts = read_table(job.input.examples).select("input").unique().sort("input")
vectors = mean_states(classifier, texts["input"].to_list())
write_table(texts.with_columns(vector=vectors.numpy()), job.output.embeddings)
