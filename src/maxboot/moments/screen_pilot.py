"""The residuals of a response, from a sparse fit that needs only a few passes over the table.

Only highly significant columns enter, so the fit can't absorb the noise. Any signal that it omits
remains in the residuals, which makes the intervals conservative.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from maxboot.core.data.sources import BLOCK_CELLS
from maxboot.core.resampling.executors import Executor
from maxboot.linalg.forward_selection import select_forward
from maxboot.linalg.rows import compute_quadratic_forms, correct_for_leverage
from maxboot.moments.derived_sources import ResponseProductSource
from maxboot.moments.profiles import iterate_profiles
from maxboot.utils.chunking import make_slices
from maxboot.utils.errors import InputError
from maxboot.utils.types import Floats, Ints

MAX_PASSES = 3
CANDIDATE_COUNT = 150
ENTRY_ALPHA = 0.01
"""The probability that some null column enters the fit."""


def compute_mean_products(products: ResponseProductSource, executor: Executor) -> Floats:
    return np.concatenate(
        [profile.mean for _, (profile,) in iterate_profiles([products], executor)]
    )


def compute_pilot_residuals(products: ResponseProductSource, executor: Executor) -> Floats:
    """Return leave-one-out residuals of the response on the highly significant columns."""
    response = products.response
    n_rows = int(np.count_nonzero(~np.isnan(response)))
    support: Ints = np.empty(0, np.intp)
    residuals, leverage = response, np.full(len(response), 1 / n_rows)
    for _ in range(MAX_PASSES):
        association = np.abs(compute_mean_products(replace(products, response=residuals), executor))
        candidates = np.union1d(support, np.argsort(-association)[:CANDIDATE_COUNT])
        gram = sum(chunk.T @ chunk for chunk in _iterate_row_chunks(products, candidates))
        selected = select_forward(np.array(gram), n_rows, ENTRY_ALPHA / products.shape[1])
        if np.array_equal(candidates[selected], support):
            break
        support = candidates[selected]
        residuals, leverage = _fit_least_squares(products, support)
    if np.nanmax(np.abs(residuals)) <= 1e-7 * np.nanmax(np.abs(response)):
        raise InputError(
            "y is an exact function of X, so a fixed design leaves no noise.",
            parameter="y",
            hint='Use design="random".',
        )
    return correct_for_leverage(residuals, leverage, power=1, min_remainder=0.1)


def _iterate_row_chunks(products: ResponseProductSource, columns: Ints) -> Iterator[Floats]:
    """Yield rows of (1, ``columns``, y). A missing x is the mean; a missing y zeroes its row."""
    for rows in make_slices(products.shape[0], BLOCK_CELLS // (len(columns) + 1)):
        values, response = products.read_factors(rows, columns)
        chunk = np.column_stack([np.ones(len(values)), values, response])
        yield np.nan_to_num(chunk) * ~np.isnan(response)


def _fit_least_squares(products: ResponseProductSource, support: Ints) -> tuple[Floats, Floats]:
    gram = np.array(sum(chunk.T @ chunk for chunk in _iterate_row_chunks(products, support)))
    inverse = np.linalg.inv(gram[:-1, :-1])
    coefficients = inverse @ gram[:-1, -1]
    fitted, leverage = [], []
    for chunk in _iterate_row_chunks(products, support):
        design = chunk[:, :-1]
        fitted.append(design @ coefficients)
        leverage.append(compute_quadratic_forms(design, inverse))
    return products.response - np.concatenate(fitted), np.concatenate(leverage)
