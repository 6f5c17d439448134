"""Write a repair's report."""

from shortcut_lens.job import start_job
from shortcut_lens.report.user_pages import repair_page
from shortcut_lens.tables import read_table

job = start_job()
page = repair_page(read_table(job.input.comparison), job.wildcards.audit)
job.output.report.write_text(page, encoding="utf-8")
