"""Normalization of magnitudes, so that powers of the data neither overflow nor underflow.

Scales are powers of two: dividing by them is exact, and changes no result at ordinary magnitudes.
"""

import numpy as np

from maxboot.utils.errors import InputError
from maxboot.utils.types import Floats


def get_binary_scale(magnitude: Floats | float) -> Floats:
    """Return the power of two that brings each ``magnitude`` into [1, 2); 1 for 0 and NaN."""
    scale = np.ldexp(0.5, np.frexp(magnitude)[1].clip(-1021))
    return np.where((np.abs(magnitude) > 0) & np.isfinite(magnitude), scale, 1.0)


def compute_scales(values: Floats, axis: int | None = 0) -> Floats:
    """Return the binary scale of the largest magnitude along ``axis``, skipping NaN."""
    largest = np.fmax(np.fmax.reduce(values, axis=axis), -np.fmin.reduce(values, axis=axis))
    return get_binary_scale(largest)


def restore_units(values: Floats, scale: Floats | float, description: str) -> Floats:
    """Return ``values * scale``, or raise `InputError` if float64 can't represent it.

    ``description`` names the quantity, such as "The covariances".
    """
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        restored = np.asarray(values * scale)
    is_lost = ~np.isfinite(restored) | (np.abs(restored) < np.finfo(float).tiny)
    if (is_lost & np.isfinite(values) & (np.abs(values) > np.finfo(float).eps)).any():
        raise InputError(
            f"{description} are outside the range of float64 in the units of the input.",
            hint="Rescale the data, and check them for a code that stands for missing values.",
        )
    return restored
