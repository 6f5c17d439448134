"""Copy a published attention-only model into the study."""

from shortcut_lens.job import start_job
from shortcut_lens.study.circuit_tests.small_models import fetch_published

job = start_job()
fetch_published(**job.params.hub, folder=job.output.model)
