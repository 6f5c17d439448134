"""The tasks of a study whose circuits are put to the five tests."""
