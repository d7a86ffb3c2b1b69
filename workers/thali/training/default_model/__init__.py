"""Rebuilds the default model. No worker or `thali` command needs this package."""
