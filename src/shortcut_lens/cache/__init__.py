"""The content-addressed store of job results."""
