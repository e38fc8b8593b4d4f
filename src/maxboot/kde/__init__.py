"""Kernel density estimates with simultaneous bands, level sets, modes and ridges.

In this package, a position is in bandwidths from the sample median, and a height is a density per
cubic bandwidth. `coordinates.Coordinates` converts to and from the units of the input.
"""
