"""Draw a benchmark's examples for each seed."""

import polars as pl

from shortcut_lens.job import start_job
from shortcut_lens.study.corpus import Corpus
from shortcut_lens.study.robustness import actors, designs, own_file
from shortcut_lens.study.robustness.draws import as_table
from shortcut_lens.study.robustness.settings import Design
from shortcut_lens.tables import read_table, write_table

job = start_job()
design = Design(**job.params.design)
reviews = read_table(job.input.reviews) if "reviews" in vars(job.input) else None


def draw(seed):
    if design.design == "file":
        return own_file.own_file(design, seed, job.input.data)
    if design.design == "actors":
        window = {"seed": seed, "sentences": 1, "max_tokens": design.words}
        corpus = Corpus(job.input.templates, job.input.tokenizer, job.params.shortcut, window)
        return actors.actors(design, seed, corpus)
    return getattr(designs, design.design)(design, seed, reviews)


tables = (as_table(seed, draw(seed)) for seed in range(job.params.seeds))
write_table(pl.concat(tables), job.output.examples)
