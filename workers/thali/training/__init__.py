"""Data sets, fitting, calibration and evaluation."""
