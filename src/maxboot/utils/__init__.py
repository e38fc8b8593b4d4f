"""Errors, types, compilation and resource limits, used by every layer."""
