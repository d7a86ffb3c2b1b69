"""Fits a fusion model to labels, and reports on it."""
