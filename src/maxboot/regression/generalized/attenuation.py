"""A bound on the attenuation of odds and hazard ratios by effects that the working model omits.

These ratios are not collapsible: omitting even an independent covariate shrinks every coefficient.
If the omitted part of the linear predictor is normal, the factor is about
``1 / sqrt(1 - noncentrality / max_noncentrality)``, where the noncentrality is that of the score
test for adding that part, and its maximum is reached when that part determines the outcome.
"""

import numpy as np

from maxboot.utils.types import Floats

MAX_OMITTED_EFFECTS = 10
MAX_ATTENUATION = 4.0
"""The factor where the data give no bound. The omitted effects then explain 94% of the variance
that the working model leaves on the latent scale."""
LIKELIHOOD_DROP = 1.92
"""The drop in the log-likelihood at the limits of a 95% confidence interval."""
SHIFT_GRID = np.linspace(0, 5, 51)


def compute_attenuation_bound(statistics: Floats, max_noncentrality: float) -> float:
    """Return an upper confidence limit, from the score ``statistics`` of the omitted columns."""
    if np.isinf(max_noncentrality) or not len(statistics):
        return 1.0
    remainder = 1 - _compute_noncentrality_bound(statistics) / max_noncentrality
    return float(max(remainder, MAX_ATTENUATION**-2) ** -0.5)


def _compute_noncentrality_bound(statistics: Floats) -> float:
    """Return the largest ``count * shift**2`` in the likelihood region of a normal mixture.

    In the mixture, ``count`` of the statistics have mean ``shift`` or ``-shift``, and the others 0.
    """
    products = np.outer(SHIFT_GRID, np.abs(statistics).clip(max=20))
    density_ratios = np.cosh(products) * np.exp(-0.5 * SHIFT_GRID**2)[:, None]
    counts = np.arange(1, min(MAX_OMITTED_EFFECTS, len(statistics)) + 1)
    log_likelihoods = np.array(
        [np.log1p(count / len(statistics) * (density_ratios - 1)).sum(axis=1) for count in counts]
    )
    is_plausible = log_likelihoods >= log_likelihoods.max() - LIKELIHOOD_DROP
    return float(np.outer(counts, SHIFT_GRID**2)[is_plausible].max())


def compute_absorption_bound(selected_count: int, n_columns: int, n_rows: int) -> float:
    """Return the factor by which selected columns can shrink the effect of an omitted one.

    The largest of ``n_columns`` spurious squared correlations is ``2 log(n_columns) / n_rows``,
    and selection favors the columns that have one with an omitted effect.
    """
    return float(np.sqrt(1 + selected_count * 2 * np.log(n_columns) / n_rows))
