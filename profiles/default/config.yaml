# Applies to every run, and overrides --profile key by key: set nothing here that a profile sets.
keep-going: true
scheduler: greedy
# Outputs appear whole or not at all, and their digests are checked, so Snakemake's own marks of
# unfinished work would only get in the way after a crash.
ignore-incomplete: true
