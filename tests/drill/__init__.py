"""Breaks a running installation in every way we know, and counts what is lost."""
