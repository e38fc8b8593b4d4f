"""Families of linear estimators, for `maxboot.select` to choose among.

Models are sorted from the smallest to the largest, in whatever order their values were given.
Columns are not centered or scaled, and no intercept is added.
"""

from maxboot.selection.builders.explicit import matrices
from maxboot.selection.builders.kernels import kernel
from maxboot.selection.builders.penalties import penalized, ridge
from maxboot.selection.builders.truncations import projection, spectral_cutoff
from maxboot.selection.family import Family

__all__ = ["Family", "kernel", "matrices", "penalized", "projection", "ridge", "spectral_cutoff"]
