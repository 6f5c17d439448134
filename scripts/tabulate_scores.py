"""Gather each method's token scores into the study's tables."""

from shortcut_lens.job import start_job
from shortcut_lens.study import detection, words
from shortcut_lens.study.collect import collect
from shortcut_lens.tables import write_table

job = start_job()
summaries = {
    "detection": detection.detection_table,
    "cue_scores": detection.cue_scores,
    "localisation": detection.localisation_table,
    "top_words": words.top_words,
    "qualitative": words.qualitative_table,
    "examples": detection.examples,
}
for name, summarise in summaries.items():
    write_table(collect(job.params.scored, job.input.scores, summarise), getattr(job.output, name))
runs = [{"run": run} for run in job.params.runs]
write_table(collect(runs, job.input.drops, detection.deletion_summary), job.output.deletion)
