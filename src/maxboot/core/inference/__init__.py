"""Calibration of statistics against their replicates, and the result classes."""
