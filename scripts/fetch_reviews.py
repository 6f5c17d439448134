"""Load the reviews, clean them and drop repeats."""

from shortcut_lens.data.reviews import load_dataset, load_file, load_packaged
from shortcut_lens.job import start_job
from shortcut_lens.tables import write_table

job = start_job()
if not job.input.local:
    reviews = load_dataset(**job.params.hub) if job.params.hub else load_packaged()
elif (path := job.input.local[0]).is_dir():
    reviews = load_dataset(str(path))
else:
    reviews = load_file(path, job.params.classes, job.params.text_column, job.params.label_column)
write_table(reviews, job.output.reviews)
