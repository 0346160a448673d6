"""Generating with a model (section 6.1)."""
