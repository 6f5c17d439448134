"""Write a CSV of two-sentence windows of real IMDB reviews: `... COUNT FILE`."""

import sys

from workloads import two_sentences

two_sentences(int(sys.argv[1])).write_csv(sys.argv[2])
