"""Delivers alerts, from each API process, and manages their rules."""
