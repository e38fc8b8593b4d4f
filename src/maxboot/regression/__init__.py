"""Simultaneous inference for regression coefficients, with more columns than rows."""
