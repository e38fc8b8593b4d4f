"""The compiled loops of the pairs bootstrap."""

import numpy as np

from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats, Ints

MIN_RESAMPLE_REMAINDER = 1e-6
"""One minus a leverage of 1 is not zero but of the order of the ridge."""
NEGLIGIBLE_LEVERAGE = 0.03
"""If a cluster's leverages sum to less, their mean replaces the Rayleigh quotient."""


@compile_kernel
def correct_loadings(
    loadings: Floats, solved: Floats, basis: Floats, weights: Floats, starts: Ints, power: float
) -> None:
    """Multiply the loadings of each unit that has a positive weight by its leverage correction.

    A cluster's leverage is the Rayleigh quotient of its block of the hat matrix at the loadings,
    which makes the variance unbiased for equal-variance noise without a decomposition.
    """
    n_resamples, n_contrasts, _ = loadings.shape
    leverages = np.empty(n_contrasts)
    for resample in range(n_resamples):
        for unit in range(len(starts) - 1):
            start, stop = starts[unit], starts[unit + 1]
            if not weights[resample, start]:
                continue
            trace = 0.0
            for row in range(start, stop):
                for index in range(basis.shape[1]):
                    trace += basis[row, index] * solved[resample, index, row]
            for contrast in range(n_contrasts):
                leverages[contrast] = trace / (stop - start)
            if stop - start > 1 and trace > NEGLIGIBLE_LEVERAGE:
                block = basis[start:stop], solved[resample, :, start:stop]
                _fill_rayleigh_quotients(*block, loadings[resample, :, start:stop], leverages)
            for contrast in range(n_contrasts):
                remainder, factor = 1 - leverages[contrast], 0.0
                if remainder > MIN_RESAMPLE_REMAINDER:
                    is_root = power == 0.5  # A power takes several times as long as a root.
                    factor = np.sqrt(1 / (remainder if is_root else remainder ** (2 * power)))
                for row in range(start, stop):
                    loadings[resample, contrast, row] *= factor


@compile_kernel
def _fill_rayleigh_quotients(basis: Floats, solved: Floats, vectors: Floats, out: Floats) -> None:
    """Set ``out`` to ``v'Hv / v'v`` for each row v of ``vectors``, with ``H = basis @ solved``."""
    size, rank = basis.shape
    for contrast in range(len(vectors)):
        form, norm = 0.0, 1e-300
        for index in range(rank):
            left, right = 0.0, 0.0
            for row in range(size):
                left += vectors[contrast, row] * basis[row, index]
                right += vectors[contrast, row] * solved[index, row]
            form += left * right
        for row in range(size):
            norm += vectors[contrast, row] ** 2
        out[contrast] = form / norm


@compile_kernel
def accumulate_covariance(
    residuals: Floats,
    basis: Floats,
    coefficients: Floats,
    loadings: Floats,
    counts: Floats,
    starts: Ints,
    entries: Ints,
) -> Floats:
    """Return the sandwich entries of the refitted residuals, shape (entries, resamples, outcomes).

    ``coefficients`` has shape (classes, rank, resamples, outcomes), ``loadings`` (resamples, rows,
    contrasts) and ``counts`` (classes, resamples, rows).
    """
    n_classes, rank, n_resamples, n_outcomes = coefficients.shape
    n_contrasts = loadings.shape[2]
    covariance = np.zeros((len(entries), n_resamples, n_outcomes), np.float32)
    refitted = np.empty(n_outcomes, np.float32)
    scores = np.empty((n_contrasts, n_outcomes), np.float32)
    for resample, kind, unit in np.ndindex(n_resamples, n_classes, len(starts) - 1):
        count = counts[kind, resample, starts[unit]]
        if not count:
            continue
        scores[:] = 0
        for row in range(starts[unit], starts[unit + 1]):
            for outcome in range(n_outcomes):
                refitted[outcome] = residuals[row, outcome]
            for index in range(rank):
                value = basis[row, index]
                for outcome in range(n_outcomes):
                    refitted[outcome] -= value * coefficients[kind, index, resample, outcome]
            for contrast in range(n_contrasts):
                value = loadings[resample, row, contrast]
                for outcome in range(n_outcomes):
                    scores[contrast, outcome] += value * refitted[outcome]
        for entry in range(len(entries)):
            first, second = entries[entry, 0], entries[entry, 1]
            for outcome in range(n_outcomes):
                product = scores[first, outcome] * scores[second, outcome]
                covariance[entry, resample, outcome] += count * product
    return covariance
