"""Numerical linear algebra on plain arrays."""
