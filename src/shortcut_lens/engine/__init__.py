"""Models, prefix packing, and running with interventions."""
