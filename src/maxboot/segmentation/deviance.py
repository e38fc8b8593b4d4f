"""A likelihood for prediction errors that tolerates heavy tails."""

import numpy as np

from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats

# Smaller weighted mean squares are rounding error.
NOISELESS = 1e-12
SCALE_ITERATIONS = 4


@compile_kernel
def compute_robust_deviance(
    errors: Floats, block_weights: Floats, block_rows: int, tail_start: float
) -> float:
    """Return the deviance of ``errors[1:]`` under a normal density with power-law tails.

    The tails begin at ``tail_start`` times the scale. In persistent noise, a step explains little
    more than one prediction error, so a normal likelihood would take each large error for a step.
    """
    count = len(errors) - 1
    scaled = np.empty(len(errors))
    for block in range(len(block_weights)):
        factor = np.sqrt(block_weights[block])
        for row in range(block * block_rows, min((block + 1) * block_rows, len(errors))):
            scaled[np.uint64(row)] = factor * errors[np.uint64(row)]
    scaled, center, variance = scaled[1:], 0.0, np.inf
    for _ in range(SCALE_ITERATIONS):
        bound, squares, score, weights = tail_start**2 * variance, 0.0, 0.0, 0.0
        for row in range(count):
            error = scaled[row] - center
            weight = bound / (error * error) if error * error > bound else 1.0
            squares += weight * error * error
            score += weight * error
            weights += weight
        variance = squares / count + NOISELESS
        center += score / weights
    deviance, bound = count * np.log(variance), tail_start**2 * variance
    for row in range(count):
        ratio = (scaled[row] - center) ** 2 / bound
        deviance += tail_start**2 * (ratio if ratio <= 1 else 1 + np.log(ratio))
    return float(deviance)
