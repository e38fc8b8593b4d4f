"""The shifted lognormal model of a skewed column, and its confidence limit for the mean."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from maxboot.core.data.sources import Source
from maxboot.utils.types import Floats, Ints, Mask

MIN_ASYMMETRY = 2
"""The least ratio of the two extremes' distances from the median at which a column is fitted."""
RANGE_TOLERANCE = 0.55
"""Two standard deviations of half the studentized range of a normal sample of 30 to 1,000."""


class LognormalFit(NamedTuple):
    """``sign * (x - threshold)`` is lognormal. A column that is not skewed has ``sign`` 0."""

    sign: Floats
    threshold: Floats  # minus the sample mean
    log_mean: Floats
    log_variance: Floats
    size: Floats
    is_adequate: Floats  # 1 or 0

    def select_columns(self, columns: Ints | Mask) -> LognormalFit:
        return LognormalFit(*(values[columns] for values in self))

    def compute_margin(self, z: Floats | float) -> Floats:
        """Return the distance from the sample mean to the limit at the normal quantile ``z``.

        The limits for the mean and the variance of the logarithms are combined in quadrature.
        """
        dof = self.size - 1
        student = z * (1 + (z * z + 1) / (4 * dof))  # Cornish and Fisher
        root_variance = 2 / (9 * dof)  # of the cube root of chi-squared (Wilson and Hilferty)
        chi_squared = np.maximum(1 - root_variance - z * np.sqrt(root_variance), 1e-3) ** 3
        variance_margin = self.log_variance / 2 * np.maximum(1 / chi_squared - 1, 0)
        margin = np.hypot(student * np.sqrt(self.log_variance / self.size), variance_margin)
        with np.errstate(over="ignore"):
            limit = np.exp(self.log_mean + self.log_variance / 2 + margin)
        return np.where(self.is_adequate, np.maximum(limit + self.sign * self.threshold, 0), 0)


@np.errstate(all="ignore")  # Columns without a fit give NaN.
def fit_lognormal(source: Source, columns: Ints) -> LognormalFit:
    values = source.read_block(slice(None), columns)
    values -= np.nanmean(values, axis=0)
    size = np.count_nonzero(~np.isnan(values), axis=0).astype(float)
    median = np.nanmedian(values, axis=0)
    above, below = np.nanmax(values, axis=0) - median, median - np.nanmin(values, axis=0)
    sign, long, short = np.sign(above - below), np.maximum(above, below), np.minimum(above, below)
    # This threshold makes the logarithms of the two extremes symmetric about that of the median.
    threshold = median - sign * long * short / (long - short)
    is_skewed = (long > MIN_ASYMMETRY * short) & (short > 1e-12 * long)
    logs = np.log(np.where(is_skewed, sign * (values - threshold), 1))
    log_mean, log_variance = np.nanmean(logs, axis=0), np.nanvar(logs, axis=0, ddof=1)
    # Gamma-like columns, which the bootstrap handles, have logarithms with too short a range.
    expected_range = -ndtri(0.625 / (size + 0.25))  # Blom's approximation, for half the range
    has_fit = np.log(long / short) / np.sqrt(log_variance) > expected_range - RANGE_TOLERANCE
    return LognormalFit(
        sign * is_skewed, threshold, log_mean, log_variance, size, 1.0 * (is_skewed & has_fit)
    )
