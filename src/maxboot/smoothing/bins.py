"""The rows of a curve, summed into bins along x, and penalized splines of those bins."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from maxboot.linalg.rows import sum_by_group
from maxboot.selection.residuals import Residuals
from maxboot.selection.spectrum import Spectrum, make_geometric_grid
from maxboot.smoothing import constants
from maxboot.smoothing.penalized import MIN_DOF, Margin
from maxboot.smoothing.sample import DECIMALS, Sample
from maxboot.smoothing.variance import estimate_variance
from maxboot.utils.types import Floats, Ints

MAX_BINS = 400


@dataclass(frozen=True, eq=False)
class Bins:
    """Each bin's range of x, and its sums of rows divided by their standard deviations."""

    low: Floats
    high: Floats
    constant: Floats
    features: Floats
    y: Floats
    robust_y: Floats

    @classmethod
    def from_fit(cls, sample: Sample, margin: Margin, residuals: Residuals, dof: float) -> Self:
        distinct = sample.distinct[0]
        n_bins = min(len(distinct), max(MAX_BINS, 2 * margin.splines.size))
        edges = np.linspace(0, len(distinct), n_bins + 1).round().astype(int)
        low, high = distinct[edges[:-1]], distinct[edges[1:] - 1]
        codes = np.searchsorted(low, sample.points[:, 0].round(DECIMALS), side="right") - 1
        scales = estimate_variance(replace(sample, clusters=None), residuals, dof).scales
        scales = sample.clip_scales(scales)
        robust = _transform_residuals(residuals.values / scales)
        robust_y = sample.y - residuals.values + robust * scales
        scales = scales * _estimate_robust_scale(robust)
        inflation = _estimate_inflation(sample, residuals.values, codes * round(dof) // n_bins)
        weights = 1 / np.sqrt(inflation * np.bincount(codes, scales**2))[codes]
        return cls(
            low,
            high,
            np.bincount(codes, weights),
            sum_by_group(margin.features, codes, weights).toarray(),
            np.bincount(codes, weights * sample.y),
            np.bincount(codes, weights * robust_y),
        )

    def sum_runs(self, values: Floats, runs: Ints) -> Floats:
        """Return the inner product of each run's indicator with each column of ``values``."""
        sums = np.zeros((len(values) + 1, values.shape[1]))
        np.cumsum(values * self.constant[:, None], axis=0, out=sums[1:])
        return sums[runs[:, 1]] - sums[runs[:, 0]]

    def make_indicator(self, run: Ints) -> Floats:
        indices = np.arange(len(self.low))
        return np.where((run[0] <= indices) & (indices < run[1]), self.constant, 0.0)


class BinnedSplines:
    """Penalized splines of the bins, one for each penalty weight on a grid."""

    def __init__(self, bins: Bins, margin: Margin) -> None:
        gram = bins.features.T @ bins.features
        spectrum = Spectrum.from_matrices(gram, margin.penalty, 2, margin.splines.size**3)
        max_dof = min(margin.max_dof, spectrum.rank - 0.1)
        weights = spectrum.find_weights(make_geometric_grid(MIN_DOF, max_dof, step=1.3))
        self.design = bins.features @ spectrum.basis
        self.factors = spectrum.compute_factors(weights).T
        self.penalties = np.outer(spectrum.roughness, weights)
        self.log_determinants = np.log1p(spectrum.information[:-2, None] / self.penalties[:-2])

    def compute_residuals(self, values: Floats) -> Floats:
        return values[:, None] - self.design @ self._compute_coefficients(values)

    def compute_deviances(self, values: Floats) -> Floats:
        """Return minus twice the log marginal likelihood, up to a constant."""
        terms = self.penalties * self._compute_coefficients(values) ** 2
        squares = (self.compute_residuals(values) ** 2).sum(axis=0)
        return np.asarray(squares + terms.sum(axis=0) + self.log_determinants.sum(axis=0))

    def _compute_coefficients(self, values: Floats) -> Floats:
        return self.factors * (self.design.T @ values)[:, None]


def _transform_residuals(standardized: Floats) -> Floats:
    """Return the influence values of an M-estimator, in which no single outlier is a peak."""
    scaled = standardized / constants.ROBUST_SCALE
    scores = np.arcsinh(scaled)
    return np.asarray(
        (scores - scores.mean()) * constants.ROBUST_SCALE / np.mean(1 / np.hypot(1, scaled))
    )


def _estimate_robust_scale(robust: Floats) -> float:
    """Return their standard deviation, bounded below so that a few rare events are no peak."""
    scale = float(robust.std())
    skewness = abs(float(np.mean(robust**3))) / max(scale**3, np.finfo(float).tiny)
    return max(scale, constants.SKEWNESS_FLOOR * float(np.clip(skewness, 1, 2)))


def _estimate_inflation(sample: Sample, residuals: Floats, windows: Ints) -> float:
    """Return the factor by which dependence inflates the variance of a local mean."""
    if sample.clusters is None:
        return 1.0 if sample.arma is None else sample.arma.inflation
    cells = np.unique(windows * len(residuals) + sample.clusters, return_inverse=True)[1]
    sums = np.bincount(cells, residuals)
    return max(1.0, float(sums @ sums / (residuals @ residuals)))
