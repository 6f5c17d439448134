"""Slow, obvious twins of the fast paths, for checking only."""
