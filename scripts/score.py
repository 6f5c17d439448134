"""Answer every variant of the test reviews."""

from shortcut_lens.engine.classifier import Classifier
from shortcut_lens.job import start_job
from shortcut_lens.study.predictions import prediction_table
from shortcut_lens.tables import read_table, write_table

job = start_job()
classifier = Classifier.load(job.input.model, device=job.params.device)
rows = read_table(job.input.variants).filter(split="test")
write_table(prediction_table(rows, classifier.logits(rows["text"].to_list())), job.output.answers)
