"""Whitening filters, with one autoregression for each regime of the serial correlation."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from maxboot.segmentation import constants
from maxboot.segmentation.autoregression import compute_lag_gram, select_autoregression
from maxboot.segmentation.deviance import compute_robust_deviance
from maxboot.segmentation.regimes import find_regime_edges
from maxboot.utils.types import Floats


class Whitener(NamedTuple):
    """Autoregressive coefficients for each regime; ``edges`` are the rows that bound them."""

    edges: list[int]
    coefficients: list[Floats]

    @property
    def order(self) -> int:
        """The number of earlier rows that a whitened row depends on."""
        return max(map(len, self.coefficients))

    @property
    def persistence(self) -> float:
        """The largest sum of coefficients."""
        return float(max(coefficients.sum() for coefficients in self.coefficients))

    def filter_series(self, series: Floats, slopes: Floats | None = None) -> Floats:
        """Return the prediction errors, scaled so that a constant is unchanged.

        A line comes out delayed, by an amount that differs between regimes. ``slopes``, the slope
        at the start of each regime, keep the output continuous there.
        """
        slopes = np.zeros(len(self.coefficients)) if slopes is None else slopes
        presample = series[0] - slopes[0] * np.arange(self.order, 0, -1)
        padded = np.concatenate([presample, series])
        parts, offset, previous_delay = [], 0.0, 0.0
        regimes = zip(pairwise(self.edges), self.coefficients, slopes, strict=True)
        for (start, stop), coefficients, slope in regimes:
            taps = np.concatenate([[1.0], -coefficients]) / (1 - coefficients.sum())
            delay = taps @ np.arange(len(taps))
            offset, previous_delay = offset + slope * (delay - previous_delay), delay
            rows = padded[start + self.order - len(coefficients) : stop + self.order]
            parts.append(np.convolve(rows, taps, "valid"))
            if offset:
                parts[-1] += offset
        return np.concatenate(parts) if len(parts) > 1 else parts[0]


def fit_whitener(
    residuals: Floats, block_weights: Floats, parameter_count: int, series_count: int
) -> tuple[Whitener, float]:
    """Return the autoregressions and their penalized deviance.

    ``parameter_count`` is the number of parameters of the mean that left these ``residuals``.
    """
    padded = np.concatenate([np.full(constants.MAX_ORDER + 1, residuals[0]), residuals])
    # Without an intercept, a weighted fit takes the offset of the quiet blocks for correlation.
    starts = np.arange(0, len(residuals), constants.BLOCK_ROWS)
    sizes = np.minimum(len(residuals) - starts, constants.BLOCK_ROWS)
    padded -= block_weights @ np.add.reduceat(residuals, starts) / (block_weights @ sizes)
    centered = padded[constants.MAX_ORDER + 1 :]
    whitener, deviance = _fit_regimes(padded, block_weights, [0, len(residuals)], parameter_count)
    regime_penalty = constants.REGIME_PENALTY + 2 * np.log(series_count)
    edges = find_regime_edges(centered, block_weights, regime_penalty)
    if len(edges) > 2:
        split_whitener, split_deviance = _fit_regimes(padded, block_weights, edges, parameter_count)
        split_deviance += regime_penalty * (len(edges) - 2)
        if split_deviance < deviance:
            return split_whitener, split_deviance
    return whitener, deviance


def _fit_regimes(
    padded: Floats, block_weights: Floats, edges: list[int], parameter_count: int
) -> tuple[Whitener, float]:
    row_count, max_order, block_rows = edges[-1], constants.MAX_ORDER, constants.BLOCK_ROWS
    coefficients, errors, penalty = [], np.empty(row_count), constants.CORRELATION_PENALTY
    for start, stop in pairwise(edges):
        # Row 0 has no past, so the likelihood is conditional on it.
        gram = compute_lag_gram(padded, block_weights, block_rows, max(start, 1), stop, max_order)
        fit = select_autoregression(gram, stop - start)
        fraction = (stop - start) / row_count
        coefficients.append(fit.correct_bias(parameter_count * fraction, stop - start))
        rows = padded[max_order + 1 + start - len(fit.coefficients) : max_order + 1 + stop]
        errors[start:stop] = np.convolve(rows, np.concatenate([[1.0], -fit.coefficients]), "valid")
        penalty += constants.ORDER_PENALTY * (fit.regressor_count - 1)
    if len(coefficients) == 1:
        # White noise competes too. The filter keeps its coefficient, in case it is small but real.
        penalty = min(penalty, row_count * np.log(max(gram[0, 0] / fit.rss, 1)))
    deviance = compute_robust_deviance(errors, block_weights, block_rows, constants.TAIL_START)
    return Whitener(edges, coefficients), deviance + penalty
