"""Figures and HTML, from tables alone."""
