"""Validation of options, tables and out-of-core sources."""
