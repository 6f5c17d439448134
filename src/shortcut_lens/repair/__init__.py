"""Edit a classifier so that a cue no longer moves it."""
