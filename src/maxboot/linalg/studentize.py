"""Division of replicate estimates by their own standard errors."""

from typing import Any

import numpy as np

from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats


@compile_kernel
def studentize_in_place(shift: Floats, variance: Floats, min_ratio: Any, fallback: Any) -> None:
    """Replace the matrix ``shift`` by ``shift / sqrt(variance)``.

    A variance of at most ``min_ratio * shift**2`` is rounding error. That entry becomes
    ``fallback * shift``, or 0 if ``fallback`` is 0. Pass both scalars in the arrays' dtype.
    """
    for row in range(len(shift)):
        for column in range(shift.shape[1]):
            value, square = shift[row, column], variance[row, column]
            degenerate = value * fallback if fallback else fallback
            has_variance = square > min_ratio * value * value
            shift[row, column] = value / np.sqrt(square) if has_variance else degenerate
