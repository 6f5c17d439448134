"""Write a CSV of two-sentence windows of real IMDB reviews: `... COUNT FILE`."""

import random
import sys

import polars as pl

from shortcut_lens.data.reviews import balance, load_packaged
from shortcut_lens.data.tagging import load_pipeline, make_templates

reviews = balance(load_packaged(), int(sys.argv[1]) // 2)
templates = make_templates(reviews["text"].to_list(), load_pipeline("rules"))
rng = random.Random(0)
windows = [template.window(2, None, rng).text for template in templates]
reviews.select("label").with_columns(text=pl.Series(windows)).write_csv(sys.argv[2])
