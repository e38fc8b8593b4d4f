"""Weighted least-squares autoregression, with the order chosen by penalized likelihood."""

from functools import cache
from typing import NamedTuple

import numpy as np

from maxboot.segmentation import constants
from maxboot.segmentation.deviance import NOISELESS
from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats, Ints


class Autoregression(NamedTuple):
    """A fit whose ``coefficients`` span ``regressor_count`` dimensions."""

    coefficients: Floats
    rss: float
    regressor_count: int
    persistence_covariances: Floats  # Of each coefficient with the sum of all of them.

    def correct_bias(self, parameter_count: float, row_count: int) -> Floats:
        """Return the coefficients, with the bias of their sum from a fitted mean removed.

        This is one step toward the restricted maximum likelihood estimate. The sum stays below 1,
        where whitening would erase the mean.
        """
        gap, variance = (
            1 - float(self.coefficients.sum()),
            float(self.persistence_covariances.sum()),
        )
        dof = constants.DOF_PER_PARAMETER * parameter_count
        increase = gap - max(gap**3 / (gap**2 + dof * variance), 0.1 / row_count)
        return np.asarray(self.coefficients + increase / variance * self.persistence_covariances)


def select_autoregression(gram: Floats, row_count: int) -> Autoregression:
    """Choose among autoregressions of each order, and truncated ARMA(1, 1) and ARMA(2, 1) fits."""
    bases, max_counts = _make_bases(
        constants.MAX_ORDER, constants.DECAY_RATES, constants.MIN_DECAY_WEIGHT
    )
    max_counts = np.minimum(max_counts, max(row_count // constants.MIN_ROWS_PER_REGRESSOR, 1))
    taps, rss, count, covariances = _select_regressors(
        gram, bases, max_counts, row_count, constants.ORDER_PENALTY
    )
    return Autoregression(-taps[1:], rss, count, covariances[1:] * (rss / row_count))


@cache
def _make_bases(
    max_order: int, decay_rates: tuple[float, ...], min_weight: float
) -> tuple[Floats, Ints]:
    """Return each family's regressors, as combinations of lags 0 to max_order, and their number.

    The first family is lags 1, 2, .... Each other one is an exponentially weighted mean of the
    past, which captures faint, slowly decaying correlation with one coefficient, and then lag 1.
    """
    bases = np.zeros((len(decay_rates) + 1, max_order, max_order + 1))
    bases[0, :, 1:] = np.eye(max_order)
    weights = np.array(decay_rates)[:, None] ** np.arange(max_order)
    bases[1:, 0, 1:] = np.where(weights > min_weight, weights, 0)
    bases[1:, 1, 1] = 1
    return bases, np.array([max_order] + [2] * len(decay_rates))


@compile_kernel
def _select_regressors(
    gram: Floats, bases: Floats, max_counts: Ints, row_count: int, order_penalty: float
) -> tuple[Floats, float, int, Floats]:
    """Add each family's regressors in turn, by Gram-Schmidt, and return the best prediction filter.

    Also return its residual sum of squares, regressor count and unscaled persistence covariances.
    """
    size = len(gram)
    best_cost, best = np.inf, (np.zeros(0), 0.0, 0, np.zeros(0))
    for family in range(len(bases)):
        directions, products = bases[family].copy(), np.zeros((size, size))
        taps, covariances, rss, order = np.zeros(size), np.zeros(size), gram[0, 0], 0
        taps[0] = 1.0
        for index in range(max_counts[family]):
            direction, product = directions[index], products[index]
            for earlier in range(index):
                _add_multiple(direction, -_dot(products[earlier], direction), directions[earlier])
            for lag in range(size):
                product[lag] = _dot(gram[lag], direction)
                order = max(order, lag) if direction[lag] else order
            norm = np.sqrt(_dot(product, direction))
            for lag in range(size):
                direction[lag] /= norm
                product[lag] /= norm
            effect = _dot(product, taps)
            _add_multiple(taps, -effect, direction)
            _add_multiple(covariances, direction.sum(), direction)
            rss -= effect * effect
            cost = row_count * np.log(rss) + order_penalty * index
            # Negative long-range correlation is what too many fitted segments leave behind.
            if cost < best_cost and not (family and taps[order] > 0):
                best_cost = cost
                best = taps[: order + 1].copy(), rss, index + 1, covariances[: order + 1].copy()
    return best


@compile_kernel
def _dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for index in range(len(left)):
        total += left[index] * right[index]
    return total


@compile_kernel
def _add_multiple(target: Floats, factor: float, source: Floats) -> None:
    for index in range(len(target)):
        target[index] += factor * source[index]


@compile_kernel
def compute_lag_gram(
    padded: Floats, block_weights: Floats, block_rows: int, start: int, stop: int, max_lag: int
) -> Floats:
    """Return the weighted Gram matrix of lags 0 to ``max_lag`` over rows ``start:stop``.

    ``padded`` has ``max_lag + 1`` presample rows. Entry (j + 1, k + 1) is entry (j, k) with the
    weights moved by one row, so the two differ only by terms at the edges of the blocks.
    """
    size = max_lag + 1
    gram, edge_terms = np.zeros((size, size)), np.zeros((size, size))
    lags, previous_weight, row = np.empty(size), 0.0, start
    while True:
        weight = block_weights[row // block_rows] if row < stop else 0.0
        for lag in range(size):
            lags[lag] = padded[np.uint64(size + row - 1 - lag)]
        for first in range(max_lag):
            for second in range(max_lag):
                edge_terms[first, second] += (weight - previous_weight) * lags[first] * lags[second]
        if row == stop:
            break
        block_stop = min((row // block_rows + 1) * block_rows, stop)
        for lag in range(size):
            total = 0.0
            for index in range(np.uint64(size + row), np.uint64(size + block_stop)):
                total += padded[index] * padded[index - np.uint64(lag)]
            gram[0, lag] += weight * total
        previous_weight, row = weight, block_stop
    for first in range(size):
        for second in range(first, size):
            if first:
                gram[first, second] = (
                    gram[first - 1, second - 1] + edge_terms[first - 1, second - 1]
                )
            gram[second, first] = gram[first, second]
    ridge = NOISELESS * (stop - start + gram[0, 0])
    for lag in range(size):
        gram[lag, lag] += ridge
    return gram
