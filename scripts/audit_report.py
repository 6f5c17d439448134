"""Write an audit's report."""

import json

from shortcut_lens.job import start_job
from shortcut_lens.report.user_pages import audit_page
from shortcut_lens.tables import read_table

job = start_job()
about = json.loads(job.input.about.read_bytes()) | {"model": job.wildcards.audit}
job.output.report.write_text(audit_page(read_table(job.input.findings), about), encoding="utf-8")
