"""Score the tokens of test reviews by one method."""

from shortcut_lens.engine.classifier import Classifier
from shortcut_lens.job import start_job
from shortcut_lens.study.attributions import token_scores
from shortcut_lens.tables import read_table, write_table

job = start_job()
classifier = Classifier.load(job.input.model, device=job.params.device)
variants = read_table(job.input.variants)
scores = token_scores(
    classifier, variants, job.wildcards.method, job.params.options, **job.params.sample
)
write_table(scores, job.output.scores)
