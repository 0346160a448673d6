"""Checks of a reader's own code."""
