"""Token attribution."""
