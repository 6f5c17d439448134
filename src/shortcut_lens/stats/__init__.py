"""Metrics and intervals. Nothing here touches a model."""
