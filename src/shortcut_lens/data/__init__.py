"""Reviews, names, templates and planted shortcuts."""
