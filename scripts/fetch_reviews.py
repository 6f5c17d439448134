"""Load the reviews, clean them and drop repeats."""

from shortcut_lens.data.reviews import load_dataset, load_packaged
from shortcut_lens.job import start_job
from shortcut_lens.tables import write_table

job = start_job()
if job.input.folder:
    reviews = load_dataset(str(job.input.folder[0]))
else:
    reviews = load_dataset(**job.params.hub) if job.params.hub else load_packaged()
write_table(reviews, job.output.reviews)
