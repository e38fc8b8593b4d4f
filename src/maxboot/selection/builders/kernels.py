"""Kernel regression as a family."""

from dataclasses import replace

import numpy as np

from maxboot.core.data.options import check_count, make_option_error
from maxboot.core.data.tables import as_vector
from maxboot.linalg.splines import Splines
from maxboot.selection.builders.common import as_decreasing_grid, get_row_labels
from maxboot.selection.family import Family
from maxboot.selection.local_polynomial import (
    BANDWIDTH_STEP,
    CENTERS_PER_BANDWIDTH,
    MAX_CENTERS,
    make_kernel_family,
)
from maxboot.selection.spectrum import make_geometric_grid
from maxboot.utils.errors import InputError
from maxboot.utils.types import Data

MIN_CENTERS = 40


def kernel(x: Data, bandwidths: Data = None, *, degree: int = 1) -> Family:
    """Local polynomial regression on one variable, with a Gaussian kernel.

    Parameters
    ----------
    x : array_like of shape (n_rows,)
        The predictor.
    bandwidths : array_like, optional
        Standard deviations of the kernel, in the units of x, down to 1/300 of its range. By
        default they run from the whole range to a hundredth of it, or less far for few rows.
    degree : {0, 1, 2}, default 1
        The degree of the local polynomial.

    Returns
    -------
    Family
        Its coefficients are the fit's values at points that span x, and are named by those points.

    Raises
    ------
    InputError
        If x has fewer than 5 distinct values, or a bandwidth is too small.

    Notes
    -----
    The bandwidth is increased locally where x is too sparse for it.

    Examples
    --------
    >>> import numpy as np, maxboot as mb
    >>> mb.families.kernel(np.arange(200), bandwidths=[5, 10, 20])
    3 kernel fits, from bandwidth 20 to bandwidth 5
    """
    points = as_vector(x, "x")
    if check_count(degree, "degree", minimum=0) > 2:
        raise make_option_error("degree", "0, 1 or 2", degree)
    distinct = np.unique(points)
    if len(distinct) < 5:
        message = f"x must have at least 5 distinct values; got {len(distinct)}."
        raise InputError(message, parameter="x", value=len(distinct))
    low, span = distinct[0], distinct[-1] - distinct[0]
    if bandwidths is None:
        widths = make_geometric_grid(max(0.01, 1 / len(distinct)), 1.0, BANDWIDTH_STEP)[::-1]
    else:
        widths = as_decreasing_grid(bandwidths, "bandwidths") / span
    size = max(round(CENTERS_PER_BANDWIDTH / widths[-1]), MIN_CENTERS)
    if size > MAX_CENTERS:
        requirement = f"at least {CENTERS_PER_BANDWIDTH * span / MAX_CENTERS:.3g} for this x"
        raise make_option_error("bandwidths", requirement, float(widths[-1] * span))

    distinct = (distinct - low) / span
    splines = Splines.from_data(distinct, size)
    family = make_kernel_family(
        splines, (points - low) / span, distinct, widths, degree=degree, span=span
    )
    return replace(family, names=low + span * splines.centers, row_labels=get_row_labels(x))
