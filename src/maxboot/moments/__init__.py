"""Simultaneous inference for means, and for smooth functions of means."""
