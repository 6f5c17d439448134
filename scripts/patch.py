"""Patch every head and MLP to the output, and choose the Label Heads."""

from shortcut_lens.engine.classifier import Classifier
from shortcut_lens.job import start_job
from shortcut_lens.study.mechanism import find_label_heads
from shortcut_lens.tables import read_table, write_table

job = start_job()
classifier = Classifier.load(job.input.model, device=job.params.device)
label_heads, effects = find_label_heads(
    classifier, read_table(job.input.variants), job.params.pairs, job.params.heads, job.params.modes
)
write_table(label_heads, job.output.label_heads)
write_table(effects, job.output.effects)
