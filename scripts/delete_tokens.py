"""Test each method's scores by deleting the tokens that they credit."""

from shortcut_lens.engine.classifier import Classifier
from shortcut_lens.job import start_job
from shortcut_lens.study.deletion import deletion_table
from shortcut_lens.tables import read_table, write_table

job = start_job()
classifier = Classifier.load(job.input.model, device=job.params.device)
scores = dict(zip(job.params.methods, map(read_table, job.input.scores), strict=True))
write_table(deletion_table(classifier, scores), job.output.drops)
