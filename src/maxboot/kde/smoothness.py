"""The check that a debiased estimate needs: a density that is smooth at the bandwidth."""

from dataclasses import replace
from functools import cache

import numpy as np
lazy from scipy.spatial import ConvexHull

from maxboot.core.resampling.resampler import Resampler
from maxboot.kde import constants
from maxboot.kde.fit import DensityFit, Sample
from maxboot.utils.errors import InputError
from maxboot.utils.types import Floats


def find_smooth_bandwidth(
    sample: Sample, bandwidth: Floats, resampler: Resampler, *, is_automatic: bool
) -> Floats:
    """Return the largest of ``bandwidth``, its half, ... at which no boundary or peak shows.

    A bandwidth that the user chose is only checked.
    """
    weights = replace(resampler.weights, n_resamples=constants.CHECK_RESAMPLES, supplied=None)
    resampler = replace(resampler, weights=weights).spawn(1)
    n_axes = len(bandwidth)

    @cache
    def fit_halved(halvings: int) -> DensityFit:
        return DensityFit.from_sample(sample, bandwidth / 2**halvings, resampler, debias=True)

    max_ratio = 1 if is_automatic else constants.FIXED_BANDWIDTH_TOLERANCE
    for halvings in range(1 + is_automatic * constants.MAX_HALVINGS[n_axes]):
        fit, cause = fit_halved(halvings), "a jump at the edge of its range"
        if _measure_boundary_jump(fit, sample.values) > max_ratio:
            continue
        cause, steps = (
            "a peak or jump narrower than the kernel",
            constants.COMPARED_HALVINGS[n_axes],
        )
        if all(
            _measure_bias(fit, fit_halved(halvings + step), 2**step, sample.values) <= max_ratio
            for step in range(1, steps + 1)
        ):
            return fit.coordinates.bandwidth
    raise InputError(
        f"debias=True needs a smooth density, but that of points has {cause}.",
        parameter="debias",
        value=True,
        hint="Pass debias=False, which is valid for any density, or transform the columns to an "
        "unbounded scale, such as logarithms of positive values."
        + ("" if is_automatic else " A smaller bandwidth may also work."),
    )


def _measure_boundary_jump(fit: DensityFit, values: Floats) -> float:
    """Return the highest estimate on the sample's convex hull, relative to its tolerance.

    At a jump to 0 the estimate errs by its own height, so the band must be wider than that.
    """
    points = fit.coordinates.standardize_points(values, "points")[0]
    if points.shape[1] == 1:
        vertices = np.array([points.argmin(), points.argmax()])
    else:
        vertices = ConvexHull(points, qhull_options="QJ").vertices
    # Each vertex is a row, which raises the estimate there by its own kernel.
    height = fit.surface.evaluate_at(points[vertices]).max() - fit.kernel_peak
    detection_limit = fit.transform.shift_heights(
        0.0, fit.compute_half_width(constants.CHECK_LEVEL)
    )
    return float(height / (constants.BOUNDARY_FRACTION * detection_limit))


def _measure_bias(fit: DensityFit, finer: DensityFit, factor: float, values: Floats) -> float:
    """Return the largest difference of two estimates at the rows, relative to its critical value.

    The difference has nearly the noise of the ``finer`` one, scaled by the norms of the kernels.
    """
    n_axes = values.shape[1]
    heights = fit.compute_heights(values, "points") / factor**n_axes
    finer_roots = finer.transform.compute_roots(finer.compute_heights(values, "points"))
    difference = np.abs(finer_roots - finer.transform.compute_roots(heights)).max()
    cross, own = (_compute_inner_product(ratio, n_axes) for ratio in (factor, 1))
    noise_ratio = np.sqrt(1 - 2 * cross / own + factor**-n_axes)
    return float(difference / (noise_ratio * finer.compute_half_width(constants.CHECK_LEVEL)))


def _compute_inner_product(factor: float, n_axes: int) -> float:
    """Return the inner product of the debiased kernels of bandwidths 1 and ``factor``.

    It is the integral of their transfer functions, without a constant that depends on ``n_axes``.
    """
    variance = 1 + factor**2
    fourth_moment = n_axes * (n_axes + 2) / variance**2
    return float((1 + n_axes / 2 + factor**2 * fourth_moment / 4) * variance ** (-n_axes / 2))
