"""Copy the robustness benchmarks' model into the study, under a new head."""

from shortcut_lens.job import start_job
from shortcut_lens.training.texts import new_classifier

job = start_job()
source = job.params.hub or {"name": job.input.local[0], "revision": None}
new_classifier(source["name"], ("0", "1"), 0, "cpu", source["revision"]).save(job.output.model)
