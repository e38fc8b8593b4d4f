"""Emission distributions."""
