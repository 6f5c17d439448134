"""Draw the training, validation and test reviews."""

from shortcut_lens.data.reviews import split_reviews
from shortcut_lens.job import start_job
from shortcut_lens.tables import read_table, write_table

job = start_job()
write_table(split_reviews(read_table(job.input.reviews), **job.params.sizes), job.output.splits)
