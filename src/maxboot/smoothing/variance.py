"""The variance function of the noise, and the degrees of freedom of its estimate."""

from dataclasses import dataclass

import numpy as np

from maxboot.linalg.rows import Rows, sum_by_group
from maxboot.linalg.splines import Splines
from maxboot.selection.residuals import Residuals
from maxboot.smoothing import constants
from maxboot.smoothing.bases import TensorBasis
from maxboot.smoothing.sample import Sample
from maxboot.utils.types import Floats, Ints

MIN_DOF = 3.0


@dataclass(frozen=True, eq=False)
class Variance:
    """Each row's noise scale, and the degrees of freedom in overlapping triangular windows.

    ``global_dof`` is that of a further estimated factor, which all points share.
    """

    scales: Floats
    windows: TensorBasis
    dof: Floats
    global_dof: float = np.inf

    def compute_inverse_dof(self, points: Floats) -> Floats:
        return np.asarray(self.windows.make_design(points) @ (1 / self.dof))


def estimate_variance(sample: Sample, residuals: Residuals, fit_dof: float) -> Variance:
    """Estimate the variance function at a resolution that suits a fit with ``fit_dof``."""
    clusters = sample.clusters
    if clusters is not None and sample.cluster_width * fit_dof ** (1 / len(sample.axes)) > 1:
        # Pooling would lose the covariance along x within a cluster, so residuals are kept.
        windows = _make_windows(sample, fit_dof)
        sizes = sum_by_group(windows.make_design(sample.points), clusters, residuals.remainders)
        # Halved, because squared weights are less even than the windows and clusters may be skewed.
        dof = sizes.sum(axis=0) ** 2 / (sizes**2).sum(axis=0).clip(1e-12) / 2
        return Variance(residuals.compute_scales(), windows, dof.clip(MIN_DOF))

    n_units = sample.n_units
    n_windows = min(max(fit_dof / constants.POOLING_FACTOR, np.sqrt(n_units) / 4), n_units / 12)
    windows = _make_windows(sample, n_windows)
    is_global = clusters is not None and n_windows < 3  # Too few clusters for a variance function.
    if is_global:
        windows = TensorBasis((Splines(np.array([0.0, 1.0]), degree=0),) * len(sample.axes))
    weights = windows.make_design(sample.points)
    if clusters is None:
        variances, dof = _pool_squares(weights, residuals.values**2, residuals.remainders)
        serial_dof = np.inf if sample.arma is None else max(sample.arma.dof, MIN_DOF)
        return Variance(np.sqrt(variances), windows, dof, serial_dof)

    # Clusters narrower than the fit's resolution act through their means.
    sizes = np.bincount(clusters)
    correlation = _estimate_intraclass_correlation(residuals.compute_scales(), clusters)
    relative = correlation + (1 - correlation) / sizes
    variances, dof = _pool_squares(
        sum_by_group(weights, clusters, 1 / sizes[clusters]),
        (np.bincount(clusters, residuals.values) / sizes) ** 2 / relative,
        np.bincount(clusters, residuals.remainders) / sizes,
    )
    scales = np.sqrt(variances * relative)[clusters]
    if is_global:
        return Variance(scales, windows, np.array([np.inf]), float(dof[0]))
    return Variance(scales, windows, dof)


def _pool_squares(weights: Rows, squares: Floats, remainders: Floats) -> tuple[Floats, Floats]:
    """Return each row's variance, and each window's degrees of freedom."""
    mean, prior = max(float(squares.sum() / remainders.sum()), 1e-300), constants.PRIOR_ROWS
    counts = weights.T @ remainders
    variances = weights @ ((weights.T @ squares + prior * mean) / (counts + prior))
    ratios = squares / variances
    mean_ratio = max(ratios.sum() / remainders.sum(), 1e-12)
    kurtosis = (ratios @ ratios) / (remainders @ remainders) / mean_ratio**2
    effective_rows = counts**2 / ((weights**2).T @ remainders).clip(1e-12)
    # An outlier raises the variance exactly where it moves the fit, so only half of the excess
    # kurtosis enters Satterthwaite's formula.
    return variances, (effective_rows / (1 + max(kurtosis - 3, 0) / 4)).clip(MIN_DOF)


def _estimate_intraclass_correlation(noise: Floats, clusters: Ints) -> float:
    sizes, sums, squares = np.bincount(clusters), np.bincount(clusters, noise), noise @ noise
    maximum = (sizes @ sizes / len(noise) - 1) * squares
    return float(np.clip((sums @ sums - squares) / maximum, 0, 1)) if maximum > 0 else 0.0


def _make_windows(sample: Sample, n_windows: float) -> TensorBasis:
    n_axes = len(sample.axes)
    per_axis = max(round(n_windows ** (1 / n_axes)), 3 if n_axes == 1 else 2)
    axes = []
    for distinct in sample.distinct:
        indices = np.linspace(0, len(distinct) - 1, min(per_axis, len(distinct))).round()
        axes.append(Splines(distinct[indices.astype(int)], degree=1))
    return TensorBasis(tuple(axes))
