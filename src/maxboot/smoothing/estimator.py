"""The undersmoothed, bias-corrected spline at the center of a band."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from maxboot.selection.residuals import Residuals
from maxboot.selection.result import Selection
from maxboot.smoothing import constants
from maxboot.smoothing.axes import Axis
from maxboot.smoothing.bases import Orders, TensorBasis
from maxboot.smoothing.lack_of_fit import Irregularity, find_irregularities
from maxboot.smoothing.penalized import PenalizedSplines
from maxboot.smoothing.pointwise import PointComparisons
from maxboot.smoothing.sample import Sample
from maxboot.smoothing.variance import Variance, estimate_variance
from maxboot.utils.types import Floats


@dataclass(frozen=True, eq=False)
class BandEstimator:
    """``coef`` is ``hat`` times the scores, and ``bias_covariance`` a prior for its bias.

    ``indicator_fits`` holds the coefficients of the fit to each irregularity's indicator.
    """

    axes: tuple[Axis, ...]
    basis: TensorBasis
    hat: Floats
    dof: float
    coef: Floats
    mean: float
    variance: Variance
    bias_covariance: Floats
    irregularities: list[Irregularity]
    indicator_fits: list[Floats]

    @classmethod
    def from_fit(cls, sample: Sample, splines: PenalizedSplines, fit: Selection) -> Self:
        penalty = _make_band_penalty(sample, splines, fit)
        inverse = splines.make_hat(penalty)
        correction = inverse @ penalty @ inverse
        hat = inverse + correction  # Twicing: the fit, plus the fit to its residuals.
        dof = float((hat * splines.gram).sum())
        coef = hat @ (splines.features.T @ sample.y)
        residuals = Residuals.from_fit(fit.family, hat, sample.y, sample.clusters)
        variance = estimate_variance(sample, sample.whiten_residuals(residuals), dof)
        irregularities = []
        if len(sample.axes) == 1:
            irregularities = find_irregularities(sample, splines.margins[0], residuals, dof)
        x = sample.points[:, 0] + 1e-11
        indicators = [(each.start <= x) & (x <= each.stop + 2e-11) for each in irregularities]
        # The empirical Bayes estimate of the prior variance under the penalty.
        roughness = coef @ penalty @ coef / max(dof - 2 ** len(sample.axes), 1)
        return cls(
            axes=sample.axes,
            basis=splines.basis,
            hat=hat,
            dof=dof,
            coef=coef,
            mean=sample.mean,
            variance=variance,
            bias_covariance=constants.PRIOR_ROUGHNESS
            * roughness
            * correction
            @ penalty
            @ correction,
            irregularities=irregularities,
            indicator_fits=[hat @ (splines.features.T @ each) for each in indicators],
        )

    def compute_bias_bounds(self, points: Floats, orders: Orders) -> tuple[Floats, Floats]:
        """Return the range of the truth minus the fit that the irregularities can cause."""
        low, high = np.zeros((2, len(points)))
        if not self.irregularities:
            return low, high
        x, rows = points[:, 0], self.basis.make_design(points, orders)
        for term, fit in zip(self.irregularities, self.indicator_fits, strict=True):
            if orders[0] and term.excess_gain < constants.DERIVATIVE_GAIN:
                continue
            zone_start, zone_stop = term.zone
            is_in_zone = (zone_start <= x) & (x <= zone_stop)
            height = 1.0 if term.is_jump else constants.PEAK_HEIGHT
            if orders[0]:
                slope = height * (4 / (zone_stop - zone_start)) ** orders[0]
                shapes = np.outer([-slope, slope], is_in_zone)
            else:
                indicator = (term.start <= x) & (x <= term.stop)
                shapes = np.where(is_in_zone, np.array([[0], [height]]), indicator)
            biases = term.weight * term.amplitude * (shapes - rows @ fit)
            low += biases.min(axis=0, initial=0)
            high += biases.max(axis=0, initial=0)
        return low, high


def _compute_band_dof(dof: Floats, sample: Sample, splines: PenalizedSplines) -> Floats:
    """Return the band's degrees of freedom for those of a fit. The last dimension is the axis."""
    n_units, n_axes = splines.n_units, len(splines.margins)
    increased = (1 + constants.UNDERSMOOTHING[n_axes]) * dof + constants.EXTRA_DOF[n_axes]
    inflation = 1 if sample.arma is None else sample.arma.inflation
    growth = (n_units / inflation / 200) ** (1 / (6 + n_axes))
    minimum = min(constants.MIN_BAND_DOF[n_axes] * growth, n_units / 4)
    maximum = [min(margin.max_dof, 0.6 * n_units) for margin in splines.margins]
    return np.asarray(np.minimum(np.maximum(increased, minimum), maximum))


def _make_band_penalty(sample: Sample, splines: PenalizedSplines, fit: Selection) -> Floats:
    """Return the penalty of the undersmoothed spline.

    The fit was chosen for its mean squared error, but a band must hold at every point. So on a
    curve the penalty is lowered wherever larger fits differ significantly from the chosen one.
    """
    family_dof, margin = fit.family.ranks, splines.margins[0]
    dof = _compute_band_dof(family_dof[fit.index], sample, splines)
    if len(splines.margins) > 1:
        return splines.make_penalty(dof)
    models = slice(fit.index, int(np.count_nonzero(family_dof <= 3 * dof)))
    comparisons = PointComparisons.from_fit(sample, margin.splines, fit, models)
    local_dof = comparisons.find_local_dof(constants.POINTWISE_THRESHOLD, margin.n_intervals)
    return margin.make_local_penalty(_compute_band_dof(local_dof, sample, splines))
