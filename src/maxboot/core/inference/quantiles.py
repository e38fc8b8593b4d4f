"""Bootstrap p-values and critical values."""

import math

import numpy as np

from maxboot.utils.errors import InputError
from maxboot.utils.types import Alternative, Floats, Ints


def orient_statistics(statistics: Floats, alternative: Alternative) -> Floats:
    """Transform ``statistics`` so that larger values are stronger evidence against the null."""
    if alternative == "two-sided":
        return np.abs(statistics)
    return statistics if alternative == "greater" else -statistics


def compute_p_values(exceedances: Ints, n_resamples: int) -> Floats:
    """Return ``(1 + exceedances) / (1 + n_resamples)``, which is never 0."""
    return (exceedances + 1) / (n_resamples + 1)


def is_level_resolved(level: float, n_resamples: int) -> bool:
    return level * (n_resamples + 1) <= n_resamples + 1e-9


def get_critical_rank(level: float, n_resamples: int) -> int:
    """Return the 1-based rank of the replicate that is the critical value at ``level``."""
    rank = max(1, math.ceil(level * (n_resamples + 1) - 1e-9))
    if rank > n_resamples:
        required = math.ceil(level / (1 - level) - 1e-9)
        raise InputError(
            f"{n_resamples} resamples are too few for level {level:.6g}.",
            parameter="n_resamples",
            value=n_resamples,
            hint=f"Raise n_resamples to at least {required}.",
        )
    return rank


def compute_critical_values(replicates: Floats, level: float, axis: int = -1) -> Floats:
    """Return the critical value at ``level`` of the replicates that lie along ``axis``."""
    index = get_critical_rank(level, replicates.shape[axis]) - 1
    return np.asarray(np.partition(replicates, index, axis=axis).take(index, axis), dtype=float)


def get_symmetric_bounds(
    critical: Floats | float, alternative: Alternative
) -> tuple[Floats | float, Floats | float]:
    """Return the lower and upper critical values that one oriented critical value implies."""
    lower = -np.inf if alternative == "greater" else -critical
    upper = np.inf if alternative == "less" else critical
    return lower, upper
