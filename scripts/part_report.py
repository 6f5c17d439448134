"""Draw and report the robustness benchmarks, or the circuit tests, on their own."""

from shortcut_lens.job import start_job
from shortcut_lens.report.figures import save_figures
from shortcut_lens.report.page import write_part
from shortcut_lens.report.parts import PARTS
from shortcut_lens.tables import read_table

job = start_job()
part = PARTS[job.wildcards.part]
tables = {name: read_table(path) for name, path in vars(job.input).items()}
save_figures(part.figures(tables), part.tables(tables), job.output.figures)
write_part(job.wildcards.part, tables, job.output.figures, job.params.study, job.output.report)
