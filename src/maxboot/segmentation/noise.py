"""The joint choice of a pilot segmentation and a noise model, by penalized likelihood.

Changes left in a series look like correlation, and correlation looks like changes. Each candidate
segmentation therefore gets its own best autoregression, and the pairs are compared.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from maxboot.segmentation import constants
from maxboot.segmentation.outliers import Winsorized
from maxboot.segmentation.piecewise import accumulate_moments, fit_segments
from maxboot.segmentation.pilot import fit_ramps, generate_segmentations
from maxboot.segmentation.whitening import Whitener, fit_whitener
from maxboot.utils.types import Floats, Ints


class NoiseFit(NamedTuple):
    """A pilot fit, the autoregression of its residuals, and their penalized deviance."""

    locations: Ints
    ramp_width: int
    residuals: Floats
    whitener: Whitener
    cost: float


def fit_noise(
    series: Winsorized, degree: int, series_count: int = 1, extra_penalty: float = 0.0
) -> NoiseFit:
    """Return the pilot segmentation and autoregression of the least penalized deviance.

    ``extra_penalty`` applies to every pilot that has a change.
    """
    fits = generate_noise_fits(series, degree, series_count)
    return min(fits, key=lambda fit: fit.cost + extra_penalty * bool(len(fit.locations)))


def generate_noise_fits(series: Winsorized, degree: int, series_count: int) -> Iterator[NoiseFit]:
    """Yield a fit for each candidate segmentation that might have the least cost."""
    values, row_count = series.values, len(series.values)
    moments = accumulate_moments(values, degree)
    block_weights = 1 / series.block_variances
    for locations, min_gain in generate_segmentations(moments, series.block_variances):
        count = len(locations)
        # Gains ignore serial correlation, so they overstate what the weakest change saves.
        if count and min_gain < 2 * math.log(row_count / count) + 2 * degree:
            continue
        penalty = compute_penalty(locations, row_count, degree, series_count)
        steps = fit_segments(moments, locations)
        pilots = [(steps, 1)]
        if count and not degree and (ramps := fit_ramps(values, steps, locations))[1] > 1:
            pilots.append(ramps)
        for fitted, width in pilots:
            residuals = np.subtract(values, fitted, out=fitted)
            parameter_count = (count + 1) * (degree + 1)
            whitener, deviance = fit_whitener(
                residuals, block_weights, parameter_count, series_count
            )
            cost = deviance + penalty + 2 * count * math.log(width)
            yield NoiseFit(locations, width, residuals, whitener, cost)
        # So few changes cannot have absorbed the correlation; stopping here only saves time.
        if (
            count
            <= constants.NEGLIGIBLE_CHANGE_RATE * row_count * min(1 - whitener.persistence, 1) ** 2
        ):
            return


def get_search_penalty(row_count: int) -> float:
    """Return the penalty of one change in a long series, for terms that compete with a change."""
    return constants.SEGMENTATION_PENALTY + 2 * math.log(row_count)


def compute_penalty(locations: Ints, row_count: int, degree: int, series_count: int) -> float:
    """Return the deviance that a segmentation must save: mostly a code length."""
    count = len(locations)
    if not count:
        return 0.0
    log_binomial = math.lgamma(row_count + 1) - math.lgamma(count + 1)
    log_binomial -= math.lgamma(row_count - count + 1)
    code_length = 2 * (log_binomial + math.log(series_count))
    lengths = np.diff(np.concatenate([[0], locations, [row_count]]))
    small_sample_term = constants.SHORT_SEGMENT_PENALTY * float(np.sum(1 / lengths) - 1 / row_count)
    # Noise imitates a few changes more easily than it does dozens.
    small_sample_term /= math.pow(count, 0.25)
    # A second parameter adds a chi-squared degree of freedom to the gain of each change.
    slope_term = degree * (constants.ORDER_PENALTY * count + small_sample_term)
    return constants.SEGMENTATION_PENALTY + code_length + small_sample_term + slope_term
