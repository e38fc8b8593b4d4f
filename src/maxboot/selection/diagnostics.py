"""The quantities that the bootstrap's validity theorem requires to be small."""

from dataclasses import dataclass

import numpy as np

from maxboot.linalg.rows import compute_gram, compute_matrix_root, compute_quadratic_forms
from maxboot.selection.family import Family
from maxboot.utils.types import Floats


@dataclass(frozen=True)
class Diagnostics:
    """The regularity of the design and of the pilot. Smaller is better.

    They use the known noise if it was given, and otherwise equal variances. The last three are
    NaN if the pilot is not a model of the family.

    Attributes
    ----------
    design_regularity : float
        The largest contribution of one row to a score's standard deviation; at least
        ``sqrt(p / n)``.
    pilot_regularity : float
        The largest norm of a row of the pilot's hat matrix, in units of the noise.
    variance_distortion : float
        The largest relative difference between a residual's variance and its row's noise variance.
    covariance_distortion : float
        The operator norm of the standardized residuals' covariance minus the identity.
    """

    design_regularity: float
    pilot_regularity: float
    variance_distortion: float
    covariance_distortion: float


def compute_diagnostics(family: Family, pilot: int | None, variances: Floats) -> Diagnostics:
    features = family.features
    covariance = compute_gram(features, variances)
    precision = np.linalg.pinv(covariance, hermitian=True, rtol=1e-12)
    leverages = compute_quadratic_forms(features, precision) * variances
    design_regularity = float(np.sqrt(leverages.max()))
    if pilot is None:
        return Diagnostics(design_regularity, np.nan, np.nan, np.nan)

    hat = family.hat(pilot)
    fit_covariance = hat @ covariance @ hat.T
    squared_norms = compute_quadratic_forms(features, fit_covariance) / variances
    distortions = squared_norms - 2 * compute_quadratic_forms(features, hat)
    # The covariance minus the identity is Z @ core @ Z.T, with Z = [features / sd, features * sd].
    core = np.block([[fit_covariance, -hat], [-hat.T, np.zeros_like(hat)]])
    weighted_gram = compute_gram(features, 1 / variances)
    root = compute_matrix_root(np.block([[weighted_gram, family.gram], [family.gram, covariance]]))
    return Diagnostics(
        design_regularity,
        float(np.sqrt(squared_norms.max())),
        float(np.abs(distortions).max()),
        float(np.abs(np.linalg.eigvalsh(root @ core @ root)).max()),
    )
