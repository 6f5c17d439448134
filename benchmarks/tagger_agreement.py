"""How well the rules find the people that another tagger found.

Give it the files in results/<study>/data/templates of a study with that tagger.
"""

import sys
from pathlib import Path

from shortcut_lens.data.tagging import load_pipeline, make_templates
from shortcut_lens.data.templates import from_row
from shortcut_lens.stats.intervals import proportion
from shortcut_lens.tables import read_table


def people(templates):
    return {(review, person) for review, one in enumerate(templates) for person in one.people}


tables = [read_table(Path(name)) for name in sys.argv[1:]]
theirs = [from_row(row) for table in tables for row in table.rows(named=True)]
ours = make_templates([one.text for one in theirs], load_pipeline("rules"))
print(f"{len(theirs)} reviews")
for claim, whose, others in [
    ("the tagger's people that the rules find", people(theirs), people(ours)),
    ("the rules' people that the tagger finds", people(ours), people(theirs)),
]:
    print(claim, proportion([person in others for person in whose]).percent())
