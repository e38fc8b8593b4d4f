"""Bandwidth selection, one axis at a time."""

import math

import numpy as np
from numpy.polynomial.hermite_e import hermeval

from maxboot.core.data.options import check_positive, make_option_error
from maxboot.kde import constants
from maxboot.utils.scaling import compute_scales
from maxboot.utils.types import Data, Floats

BINS_PER_SD = 64
BINNED_SDS = 32
NORMAL_IQR = 1.349
TIE_TOLERANCE, MAGNITUDE_TOLERANCE = 1e-6, 1e-15
"""Values tie if they differ by these fractions of the distinct values' spread, or of their size."""
MIN_TIED_VALUES = 3
SQRT_TWO_PI = math.sqrt(2 * math.pi)


def select_bandwidth(bandwidth: Data, points: Floats) -> Floats:
    """Validate the ``bandwidth`` keyword, and return one bandwidth for each column."""
    n_rows, n_axes = points.shape
    if isinstance(bandwidth, str) and bandwidth == "auto":
        rate = (4 / (n_axes + 2) / n_rows) ** (1 / (n_axes + 4))
        return np.array([_select_axis_bandwidth(values, rate) for values in points.T])
    if isinstance(bandwidth, str) or np.shape(bandwidth) not in ((), (1,), (n_axes,)):
        requirement = f'"auto", a number, or one number for each of the {n_axes} columns'
        raise make_option_error("bandwidth", requirement, bandwidth)
    requested = np.broadcast_to(bandwidth, n_axes).tolist()
    return np.array([check_positive(value, "bandwidth") for value in requested])


def estimate_scale(values: Floats) -> float:
    """Return the smaller of the standard deviation and the normalized interquartile range."""
    deviations = values - np.median(values)
    magnitude = compute_scales(deviations)
    sd, iqr = float(magnitude * np.std(deviations / magnitude)), _compute_iqr(values)
    # The first comparison spares most samples the sort.
    if iqr < sd / 100 and iqr <= _compute_tie_tolerance(np.unique(values)):
        return sd
    return min(sd, iqr / NORMAL_IQR)


def _select_axis_bandwidth(values: Floats, rate: float) -> float:
    minimum = constants.ROUNDING_BANDWIDTH * _estimate_rounding_step(values)
    return max(rate * _estimate_reference_sd(values), minimum)


def _estimate_rounding_step(values: Floats) -> float:
    """Return the typical distance between tied values, or 0 if the data are not rounded.

    A few atoms among continuous values, as from censoring, are not rounding.
    """
    distinct, counts = np.unique(values, return_counts=True)
    is_new = np.diff(distinct, prepend=-np.inf) > _compute_tie_tolerance(distinct)
    distinct, counts = distinct[is_new], np.add.reduceat(counts, np.flatnonzero(is_new))
    distinct, counts = distinct[counts > 1], counts[counts > 1]
    if len(distinct) < MIN_TIED_VALUES or counts.sum() < constants.MIN_TIED_FRACTION * len(values):
        return 0.0
    weights = np.minimum(counts[:-1], counts[1:])
    return float(np.quantile(np.diff(distinct), 0.5, weights=weights, method="inverted_cdf"))


def _compute_tie_tolerance(distinct: Floats) -> float:
    magnitude = abs(float(distinct[len(distinct) // 2]))
    return max(TIE_TOLERANCE * _compute_iqr(distinct), MAGNITUDE_TOLERANCE * magnitude)


def _compute_iqr(values: Floats) -> float:
    return float(np.ptp(np.quantile(values, [0.25, 0.75])))


def _estimate_reference_sd(values: Floats) -> float:
    """Return the standard deviation of the normal density with the roughness of ``values``.

    Roughness is the two-stage plug-in estimate of the integrated squared second derivative, so
    in one dimension the bandwidth is Sheather and Jones's direct plug-in.
    """
    n_rows, scale = len(values), estimate_scale(values)
    bins = (values - np.median(values)) / scale * BINS_PER_SD
    limit = BINNED_SDS * BINS_PER_SD
    fractions, lower_bins = np.modf(bins[np.abs(bins) < limit] + limit)
    counts = np.bincount(lower_bins.astype(int), 1 - fractions, 2 * limit + 1)
    counts += np.bincount(lower_bins.astype(int) + 1, fractions, 2 * limit + 1)
    autocorrelation = np.fft.irfft(np.abs(np.fft.rfft(counts, 4 * limit)) ** 2) / n_rows**2
    lags = np.fft.fftfreq(4 * limit, 1 / (4 * limit)) / BINS_PER_SD

    roughness = 105 / (32 * math.sqrt(math.pi))  # Of a standard normal's fourth derivative.
    for order, kernel_peak in ((6, 15), (4, 3)):
        pilot = (2 * kernel_peak / (SQRT_TWO_PI * roughness * n_rows)) ** (1 / (order + 3))
        pilot = max(pilot, 2 / BINS_PER_SD)
        scaled_lags = lags / pilot
        gaussian = np.exp(-np.minimum(scaled_lags**2 / 2, 100))
        derivative = hermeval(scaled_lags, [0] * order + [1]) * gaussian
        roughness = abs(float(autocorrelation @ derivative)) / (SQRT_TWO_PI * pilot ** (order + 1))
    return float(scale * (3 / (8 * math.sqrt(math.pi) * roughness)) ** (1 / 5))
