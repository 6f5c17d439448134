"""Write the study's report from its tables and figures."""

from shortcut_lens.job import start_job
from shortcut_lens.report.page import write_report
from shortcut_lens.report.results import Results

job = start_job()
tables = {name: path for name, path in vars(job.input).items() if name != "figures"}
results = Results.read(tables, job.params.focus_frequency)
write_report(results, job.input.figures, job.params.about, job.output.report)
