"""Draw the study's figures from its tables."""

from shortcut_lens.job import start_job
from shortcut_lens.report.figures import draw_figures
from shortcut_lens.report.results import Results

job = start_job()
draw_figures(Results.read(vars(job.input), job.params.focus_frequency), job.output.figures)
