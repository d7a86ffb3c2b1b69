"""Runs any network fast: exporting, quantising, and a runner for each device."""
