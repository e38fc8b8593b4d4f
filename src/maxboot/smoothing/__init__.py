"""Curves and surfaces with simultaneous confidence bands."""
