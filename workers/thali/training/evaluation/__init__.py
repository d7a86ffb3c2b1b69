"""Measures a model on labelled complaints, and compares two."""
