"""Detection of serial correlation, from a date index or from the residuals."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
lazy import pandas as pd

from maxboot.linear_model.outcomes import Outcomes
from maxboot.utils.errors import Caveat
from maxboot.utils.types import Floats, Ints

MIN_SERIAL_STATISTIC = 3.3
"""Independent residuals exceed this in 1 of 2,000 data sets."""
MIN_SERIAL_CORRELATION = 0.1
"""This autocorrelation of the influences makes a standard error 10% too small."""
MAX_POOLED_OUTCOMES = 64
"""With this many, the pooled autocorrelation has an eighth of one outcome's sampling error."""

LEVEL_MESSAGE = (
    "The residuals are serially correlated within the levels of an absorbed factor, so standard "
    "errors may be too small. Pass that factor as clusters."
)
SERIES_MESSAGE = (
    "The residuals of consecutive rows are correlated, so standard errors may be too "
    'small. For a time series pass block_length="auto"; for grouped rows, clusters.'
)


class SerialPairs(NamedTuple):
    """Pairs of successive rows, with their residuals' products summed over the outcomes."""

    earlier: Ints | slice
    later: Ints | slice
    products: Floats
    message: str


def is_time_index(index: pd.Index | None) -> bool:
    """Return whether ``index`` holds sorted, distinct dates."""
    if index is None or not isinstance(index, pd.DatetimeIndex | pd.PeriodIndex):
        return False
    is_sorted = index.is_monotonic_increasing or index.is_monotonic_decreasing
    return bool(index.is_unique and is_sorted)


def find_serial_pairs(residuals: Floats, absorb: tuple[Ints, ...] = ()) -> list[SerialPairs]:
    """Test for positive lag-1 autocorrelation within each absorbed factor, and over all rows.

    ``residuals`` has shape (rows, outcomes). Summing over the outcomes first gives one test,
    which allows unequal variances and any correlation between the outcomes.
    """
    return [
        pairs
        for pairs in _iterate_pairs(residuals, absorb)
        if pairs.products.sum() > MIN_SERIAL_STATISTIC * np.linalg.norm(pairs.products)
    ]


def list_serial_caveats(
    scores: Floats, residuals: Floats, candidates: list[SerialPairs]
) -> tuple[str, ...]:
    """Return a caveat if a row of ``scores`` times ``residuals`` is correlated in these pairs."""
    variance = np.einsum("ji,ji,i->j", scores, scores, np.vecdot(residuals, residuals))
    # The second term of the threshold allows for the largest chance correlation.
    threshold = MIN_SERIAL_CORRELATION + np.sqrt(2 * np.log(max(len(scores), 1)) / len(residuals))
    for earlier, later, products, message in candidates:
        lagged = np.einsum("ji,ji,i->j", scores[:, earlier], scores[:, later], products)
        correlations = lagged / np.maximum(variance, np.finfo(float).tiny)
        is_common = correlations.sum() > MIN_SERIAL_CORRELATION * len(scores)
        if is_common or (correlations > threshold).any():
            return (Caveat(message),)
    return ()


def list_outcome_caveats(outcomes: Outcomes) -> tuple[str, ...]:
    """Return a caveat for serial correlation, pooled over evenly spaced outcomes."""
    design = outcomes.design
    count = min(outcomes.count, outcomes.chunk_size, MAX_POOLED_OUTCOMES)
    residuals = outcomes.compute_unit_residuals(np.arange(count) * outcomes.count // count)
    candidates = find_serial_pairs(
        residuals, tuple(codes[design.rows] for codes in design.model.absorb)
    )
    return list_serial_caveats(design.loadings.T, residuals, candidates) if candidates else ()


def _iterate_pairs(residuals: Floats, absorb: tuple[Ints, ...]) -> Iterator[SerialPairs]:
    for codes in absorb:
        order = np.argsort(codes, kind="stable")
        is_same_level = np.diff(codes[order]) == 0
        earlier, later = order[:-1][is_same_level], order[1:][is_same_level]
        first, second = residuals[earlier], residuals[later]
        # Centering T independent rows gives them a correlation of -1 / (T - 1).
        variances = (np.vecdot(first, first) + np.vecdot(second, second)) / 2
        bias = -variances / (np.bincount(codes)[codes[earlier]] - 1)
        yield SerialPairs(earlier, later, np.vecdot(first, second) - bias, LEVEL_MESSAGE)
    products = np.vecdot(residuals[:-1], residuals[1:])
    yield SerialPairs(slice(None, -1), slice(1, None), products, SERIES_MESSAGE)
