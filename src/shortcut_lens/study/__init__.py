"""A study's configuration, its grid of runs, and its tables."""
