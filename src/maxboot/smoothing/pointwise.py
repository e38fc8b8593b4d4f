"""The smallest-accepted rule at many points, each with the curve's value there as its loss."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from maxboot.core.inference.quantiles import compute_critical_values
from maxboot.core.inference.smallest_accepted import find_accepted, find_smallest_accepted
from maxboot.linalg.splines import Splines
from maxboot.selection.maps import Maps
from maxboot.selection.noise import Noise
from maxboot.selection.residuals import Residuals
from maxboot.selection.result import Selection
from maxboot.smoothing import constants
from maxboot.smoothing.sample import Sample
from maxboot.smoothing.variance import estimate_variance
from maxboot.utils.chunking import make_slices
from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats

MAX_POINTS = 400
CALIBRATION_POINTS = 16
CHUNK_POINTS = 100


@dataclass(frozen=True, eq=False)
class PointComparisons:
    """Each pair of fits at each point, as arrays (point, smaller model, larger model).

    ``statistics`` are absolute differences times ``precisions``, their inverse standard errors.
    """

    maps: Maps
    noise: Noise
    dof: Floats
    statistics: Floats
    precisions: Floats

    @classmethod
    def from_fit(cls, sample: Sample, splines: Splines, fit: Selection, models: slice) -> Self:
        family, residuals = fit.family, Residuals(fit.noise.scales, np.ones(len(sample.y)))
        scales = estimate_variance(sample, residuals, family.ranks[fit.index, 0]).scales
        if sample.clusters is None:
            # The row's own residual allows for an outlier; the pooled variance, for a small one.
            scales = np.sqrt((scales**2 + residuals.values**2) / 2)
        noise = replace(fit.noise, scales=scales)
        rows = splines.make_design(splines.make_grid(min(2 * splines.size, MAX_POINTS))).toarray()
        maps, scores = family.maps.take_models(models), family.features.T @ sample.y
        chunks = [
            _standardize_differences(maps.premultiply(rows[chunk]), noise.root, scores)
            for chunk in make_slices(len(rows), CHUNK_POINTS)
        ]
        statistics, precisions = map(np.concatenate, zip(*chunks, strict=True))
        return cls(maps.premultiply(rows), noise, family.ranks[models, 0], statistics, precisions)

    def compute_quantiles(self, level: float) -> Floats:
        """Return each model's null quantile of its largest statistic against a larger model.

        That distribution is nearly the same at every point, so a few points are pooled.
        """
        n_points, n_models = len(self.statistics), len(self.dof)
        indices = np.linspace(0, n_points - 1, CALIBRATION_POINTS).astype(int)
        maps = self.maps.premultiply(np.eye(n_points)[indices])
        statistic = partial(_compute_maxima, maps, self.precisions[indices])
        maxima = self.noise.collect_replicates(statistic, n_models * CALIBRATION_POINTS)
        return compute_critical_values(maxima.reshape(n_models, -1), level)

    def find_local_dof(self, critical_values: float | Floats, n_intervals: int) -> Floats:
        """Return each knot interval's degrees of freedom, with a Lipschitz bound on the inverse."""
        accepted = find_accepted(self.statistics, np.reshape(critical_values, (-1, 1)))
        chosen_dof = self.dof[find_smallest_accepted(accepted)]
        midpoints = (np.arange(n_intervals)[:, None] + 0.5) / n_intervals
        distances = np.abs(midpoints - np.linspace(0, 1, len(chosen_dof))) - 0.5 / n_intervals
        bandwidths = 1 / chosen_dof + constants.BANDWIDTH_SLOPE * distances.clip(0)
        return np.asarray(1 / bandwidths.min(axis=1))


def _standardize_differences(maps: Maps, root: Floats, scores: Floats) -> tuple[Floats, Floats]:
    loadings = maps.apply(root).transpose(1, 0, 2)
    covariances = loadings @ loadings.transpose(0, 2, 1)
    diagonals = np.einsum("pmm->pm", covariances)
    variances = np.triu(diagonals[:, :, None] + diagonals[:, None, :] - 2 * covariances, 1)
    is_positive = variances > 1e-12 * diagonals[:, None, :]
    precisions = np.zeros_like(variances)
    np.divide(1, np.sqrt(variances.clip(0)), out=precisions, where=is_positive)
    values = maps.apply(scores[:, None])[:, :, 0].T
    return np.abs(values[:, None, :] - values[:, :, None]) * precisions, precisions


def _compute_maxima(maps: Maps, precisions: Floats, scores: Floats) -> Floats:
    return _maximize_differences(maps.apply(scores), precisions)


@compile_kernel
def _maximize_differences(values: Floats, precisions: Floats) -> Floats:
    """Return the largest statistic against a larger model, by model, point and resample."""
    n_models, n_points, n_resamples = values.shape
    maxima = np.zeros_like(values)
    for point in range(n_points):
        for small in range(n_models):
            base, maximum = values[small, point], maxima[small, point]
            for large in range(small + 1, n_models):
                other, precision = values[large, point], precisions[point, small, large]
                for index in range(n_resamples):
                    maximum[index] = max(
                        maximum[index], abs(other[index] - base[index]) * precision
                    )
    return maxima
