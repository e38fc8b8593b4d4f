"""The distribution of independent binary outcomes given their sum in each stratum.

A series is the first three Taylor coefficients in ``t`` at the log odds ``predictor + t *
direction``. The work is proportional to a stratum's rows times its cases.
"""

import numpy as np

from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats, Ints

MAX_LOG_ODDS = 300.0
MAX_BISECTIONS = 60


@compile_kernel
def compute_inclusion_series(
    predictors: Floats, directions: Floats, order: Ints, bounds: Ints, case_counts: Ints
) -> tuple[Floats, Floats]:
    """Return the series of each row's probability of being a case, and the log normalizers.

    Stratum ``s`` has the rows ``order[bounds[s]:bounds[s + 1]]``.
    """
    series, log_normalizers = np.zeros((3, *predictors.shape)), np.zeros(len(predictors))
    for stratum, cases in enumerate(case_counts):
        if cases == 0:
            continue
        rows = order[bounds[stratum] : bounds[stratum + 1]]
        size = len(rows)
        forward, backward = np.zeros((size + 1, cases + 1, 3)), np.zeros((size + 1, cases + 1, 3))
        weights, marginal = np.empty((size, 3)), np.empty(3)
        for vector in range(len(predictors)):
            # This shift centers the sum of the outcomes near `cases`, against underflow.
            log_odds = predictors[vector][rows]
            shift = _find_shift(log_odds, cases)
            complements = np.empty(size)
            for i in range(size):
                excess, slope = log_odds[i] - shift, directions[vector, rows[i]]
                log_scale = np.logaddexp(0.0, excess)
                weight = np.exp(max(excess - log_scale, -MAX_LOG_ODDS))
                weights[i, 0], weights[i, 1] = weight, weight * slope
                weights[i, 2], complements[i] = weight * slope**2 / 2, np.exp(-log_scale)
                log_normalizers[vector] += log_scale
            _accumulate_counts(weights, complements, forward)
            _accumulate_counts(weights[::-1], complements[::-1], backward)
            total = forward[size, cases]
            log_normalizers[vector] += np.log(total[0]) + cases * shift
            for i in range(size):
                marginal[:] = 0
                for count in range(cases):
                    before, after = forward[i, count], backward[size - 1 - i, cases - 1 - count]
                    for degree in range(3):
                        marginal[degree] += _multiply_series(before, after, degree)
                quotient = series[:, vector, rows[i]]
                for degree in range(3):
                    known = _multiply_series(quotient, total, degree)
                    product = _multiply_series(weights[i], marginal, degree)
                    quotient[degree] = (product - known) / total[0]
    return series, log_normalizers


@compile_kernel
def _accumulate_counts(weights: Floats, complements: Floats, table: Floats) -> None:
    """Write the series of the probability of ``k`` cases in ``i`` rows to ``table[i, k]``."""
    table[0, 0, 0] = 1
    for i in range(len(complements)):
        for count in range(table.shape[1]):
            for degree in range(3):
                value = complements[i] * table[i, count, degree]
                if count:
                    value += _multiply_series(weights[i], table[i, count - 1], degree)
                table[i + 1, count, degree] = value


@compile_kernel
def _multiply_series(left: Floats, right: Floats, degree: int) -> float:
    total = 0.0
    for power in range(degree + 1):
        total += left[power] * right[degree - power]
    return total


@compile_kernel
def _find_shift(log_odds: Floats, cases: int) -> float:
    """Bisect for a shift at which the expected number of cases is within 0.5 of ``cases``."""
    margin = np.log(len(log_odds))
    low, high = log_odds.min() - margin, log_odds.max() + margin
    for _ in range(MAX_BISECTIONS):
        shift, expected = (low + high) / 2, 0.0
        for value in log_odds:
            expected += 1 / (1 + np.exp(min(shift - value, MAX_LOG_ODDS)))
        if abs(expected - cases) < 0.5:
            break
        low, high = (shift, high) if expected > cases else (low, shift)
    return float(shift)
