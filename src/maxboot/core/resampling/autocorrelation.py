"""AR(1) plus white noise: the model of serial correlation from which blocks are chosen."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit
lazy from scipy.linalg import toeplitz

from maxboot.utils.types import Floats, Ints

MAX_DOF_BLOCKS = 50
"""With more blocks, their dependence has a negligible effect on Student's quantiles."""
DRIFT_THRESHOLD = 4.0
"""The chi-squared improvement at which AR(1) plus white noise is preferred to AR(1)."""
REJECTION_THRESHOLD = 13.8
"""The 99.9% quantile of chi-squared with 2 degrees of freedom, one for each parameter."""


@dataclass(frozen=True)
class AutocorrelationModel:
    """A ``fraction`` of the variance is AR(1) with ``coefficient``; the rest is white noise."""

    coefficient: Floats
    fraction: Floats | float = 1.0

    def compute_variance_ratio(self, length: Floats | float) -> Floats:
        """Return the variance of a mean of ``length`` rows, relative to independent rows."""
        phi = self.coefficient
        edge_effect = (1 - phi**length) / (length * (1 - phi))
        return np.asarray(1 + 2 * self.fraction * phi * (1 - edge_effect) / (1 - phi))

    def compute_centered_ratio(self, length: Floats | float, n_rows: int) -> Floats:
        """Return the expected variance ratio in a centered series of ``n_rows`` rows."""
        centering_loss = self.compute_variance_ratio(n_rows) * length / n_rows
        return self.compute_variance_ratio(length) - centering_loss

    def compute_block_length(self, n_rows: int) -> float:
        """Return the length that minimizes the mean squared error of the block variance."""
        bias = 2 * self.fraction * self.coefficient / (1 - self.coefficient) ** 2
        return float((bias / self.compute_variance_ratio(np.inf)) ** (2 / 3) * n_rows ** (1 / 3))

    def compute_inflation(self, n_rows: int, n_blocks: int) -> Floats:
        """Return the factor by which ``n_blocks`` blocks understate the variance of the mean."""
        block_ratio = self.compute_centered_ratio(n_rows / n_blocks, n_rows)
        return self.compute_variance_ratio(n_rows) / (block_ratio * n_blocks / (n_blocks - 1))

    def compute_dof_factor(self, n_rows: int, n_blocks: int) -> float:
        """Return the squared ratio of Student's 97.5% quantile to that of independent blocks.

        Dependent blocks estimate the variance with fewer (Satterthwaite) degrees of freedom.
        """
        if n_blocks > MAX_DOF_BLOCKS:
            return 1.0
        lengths = np.arange(1, n_blocks + 1) * n_rows / n_blocks
        sum_variances = lengths * self.compute_variance_ratio(lengths)
        covariance = toeplitz(np.diff(np.r_[sum_variances[0], 0, sum_variances], 2))
        centering = np.eye(n_blocks) - 1 / n_blocks
        covariance = centering @ covariance @ centering
        dof = np.trace(covariance) ** 2 / np.sum(covariance**2)
        return float((stdtrit(dof, 0.975) / stdtrit(n_blocks - 1, 0.975)) ** 2)


class VarianceRatios(NamedTuple):
    """The mean over columns of the variance ratio at each block length.

    ``redundancy`` is the mean squared correlation between the columns.
    """

    ratios: Floats
    redundancy: float


class DriftFit(NamedTuple):
    """A grid of models with posterior probabilities, and the one that sets the block length."""

    grid: AutocorrelationModel
    posterior: Floats
    selected: AutocorrelationModel


def estimate_coefficient(autocorrelation: Floats, n_rows: int) -> Floats:
    """Return the AR(1) coefficient whose expected lag-1 sample autocorrelation is the given one."""
    phi = 1 - np.geomspace(1, 1 / n_rows, 400)
    mean_variance = AutocorrelationModel(phi).compute_variance_ratio(n_rows) / n_rows
    end_variance = 1 - 2 * (1 - phi**n_rows) / (n_rows * (1 - phi)) + mean_variance
    deficit = ((1 - phi) * (n_rows - 1) + end_variance) / (n_rows * (1 - mean_variance))
    # That is a ratio of expectations; the expectation of the ratio is lower by 2 phi / n.
    return np.asarray(np.interp(autocorrelation, 1 - deficit - 2 * phi / n_rows, phi))


def fit_drift(
    pooled: VarianceRatios, idiosyncratic: VarianceRatios, lengths: Ints, n_rows: int
) -> DriftFit:
    """Fit the model to the growth of the variance ratio with the block length.

    Correlated columns carry little more evidence than one. So a drift in their ``idiosyncratic``
    parts is attributed to the whole columns, unless those contradict it.
    """
    coefficients = 1 - np.geomspace(1, min(4 / n_rows, 0.5), 100)[:, None]
    fractions = np.geomspace(1, 1e-4, 60)[:, None, None]
    grid = AutocorrelationModel(coefficients, fractions)
    expected = np.diff(np.log(grid.compute_centered_ratio(1.0 * lengths, n_rows)))

    def compute_excess(sample: VarianceRatios) -> Floats:
        observed = np.diff(np.log(sample.ratios.clip(1e-12)))
        chi_squared = (expected - observed) ** 2 @ (n_rows / lengths[1:] / sample.redundancy)
        return np.asarray(chi_squared - chi_squared.min())

    # Row 0 of the grid has no white noise, so it is plain AR(1).
    excess, idiosyncratic_excess = compute_excess(pooled), compute_excess(idiosyncratic)
    has_idiosyncratic_drift = idiosyncratic_excess[0].min() > REJECTION_THRESHOLD
    is_compatible = excess.flat[idiosyncratic_excess.argmin()] < REJECTION_THRESHOLD
    if excess[0].min() <= DRIFT_THRESHOLD and has_idiosyncratic_drift and is_compatible:
        excess = idiosyncratic_excess
    fraction_index, coefficient_index = np.unravel_index(excess.argmin(), excess.shape)
    fraction = fractions.flat[fraction_index] if excess[0].min() > DRIFT_THRESHOLD else 0.0
    posterior = np.exp(-excess / 2)[..., None]
    posterior[0] *= len(fractions)  # Plain AR(1) has half of the prior probability.
    selected = AutocorrelationModel(coefficients[coefficient_index, 0], fraction)
    return DriftFit(grid, posterior / posterior.sum(), selected)
