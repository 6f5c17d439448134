"""Find the cues that a classifier leans on."""
