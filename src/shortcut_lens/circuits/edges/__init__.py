"""Circuits as sets of edges, and the engine that runs them."""
