"""Least squares on very many rows, in two passes and without a copy of X.

When every estimate averages over thousands of rows, refitting no longer changes the distribution
of its t statistic, so the multipliers are applied directly to the influences.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from maxboot.core.inference.build import build_inference
from maxboot.core.inference.estimates import Estimates
from maxboot.core.resampling.replicates import StoredReplicates
from maxboot.core.resampling.resampler import Resampler
from maxboot.core.resampling.weights import ALL, Weights
from maxboot.linalg.rows import correct_for_leverage
from maxboot.linear_model.serial import find_serial_pairs
from maxboot.regression.inputs import RegressionInputs
from maxboot.regression.options import RegressionOptions
from maxboot.regression.result import Regression
from maxboot.regression.standardize import (
    StandardizedColumns,
    StandardizedResponse,
    find_varying_columns,
    get_coefficient_units,
    to_input_units,
)
from maxboot.utils.chunking import BLOCK_ROWS, make_slices
from maxboot.utils.scaling import compute_scales
from maxboot.utils.types import Floats, Ints

MIN_CELLS = 10**6
MIN_ROWS_PER_COLUMN = 50
MAX_RESAMPLES = 10_000
"""Each task holds the multipliers of all resamples for its rows."""
MIN_EFFECTIVE_ROWS = 1000
"""The skewness of an estimate is then at most 0.03, for any distribution of its influences."""
MIN_EIGENVALUE, MIN_NOISE = 1e-6, 1e-4
"""Beyond these, the normal equations lose precision. Columns and response have unit variance."""


class _InfluenceSums(NamedTuple):
    residuals: Floats
    squares: Floats
    fourth_powers: Floats
    replicates: Floats  # (targets, resamples)


@dataclass(frozen=True)
class _RowReader:
    """Reads chunks of the non-constant columns, scaled, roughly centered, after a constant."""

    values: Floats
    kept: Ints
    unit: Floats
    shift: Floats

    def read_rows(self, rows: slice) -> Floats:
        values = self.values[rows]
        chunk = np.ones((len(values), 1 + len(self.kept)))
        is_complete = len(self.kept) == values.shape[1]
        np.divide(values if is_complete else values[:, self.kept], self.unit, out=chunk[:, 1:])
        chunk[:, 1:] -= self.shift
        return chunk


def regress_tall_table(
    inputs: RegressionInputs,
    response: StandardizedResponse,
    options: RegressionOptions,
    resampler: Resampler,
) -> Regression | None:
    """Return None where the shortcut does not apply, or its accuracy is in doubt."""
    table, y, weights = inputs.predictors.table, response.values, resampler.weights
    n_rows, n_columns = table.values.shape
    is_plain = (
        inputs.nuisance.is_intercept and weights.clusters is None and options.bootstrap != "paired"
    )
    is_tall = table.values.size >= MIN_CELLS and n_rows >= max(
        MIN_ROWS_PER_COLUMN * n_columns, 10 * MIN_EFFECTIVE_ROWS
    )
    if not is_plain or not is_tall or resampler.n_resamples > MAX_RESAMPLES:
        return None
    kept, excluded = find_varying_columns(table.values)
    unit = compute_scales(table.values)[kept]
    shift = np.mean(table.values[:: n_rows // 1000][:, kept] / unit, axis=0)
    reader, chunks = _RowReader(table.values, kept, unit, shift), make_slices(n_rows, BLOCK_ROWS)
    gram, moments = np.zeros((len(kept) + 1,) * 2), np.zeros(len(kept) + 1)
    for products, y_products in resampler.executor.map_tasks(
        partial(_multiply_rows, reader, y), chunks, "Fitting"
    ):
        gram += products
        moments += y_products
    norms = np.sqrt(np.diag(gram))
    eigenvalues, eigenvectors = np.linalg.eigh(gram / norms / norms[:, None])
    if eigenvalues[0] < MIN_EIGENVALUE:
        return None
    inverse = (eigenvectors / eigenvalues) @ eigenvectors.T / norms / norms[:, None]
    coef = inverse @ moments
    if 1 - coef @ moments / n_rows < MIN_NOISE**2:
        return None

    X = StandardizedColumns(
        table.names, kept, np.empty((len(kept), 0)), shift * unit, unit, excluded
    )
    tested = X.locate(inputs.targets)
    task = partial(_sum_influences, reader, y, coef, inverse, tested + 1, weights)
    squares, fourth_powers = np.zeros((2, len(tested)))
    residuals, replicates = (
        np.empty(n_rows),
        np.zeros((len(tested), resampler.n_resamples), np.float32),
    )
    for rows, sums in zip(chunks, resampler.executor.map_tasks(task, chunks), strict=True):
        residuals[rows] = sums.residuals
        squares += sums.squares
        fourth_powers += sums.fourth_powers
        replicates += sums.replicates
    if (
        find_serial_pairs(residuals[:, None])
        or not (squares**2 > MIN_EFFECTIVE_ROWS * fourth_powers).all()
    ):
        return None

    is_usable = np.isin(inputs.targets, kept)
    estimate, std_error = np.full((2, len(inputs.targets)), np.nan)
    units = get_coefficient_units(X, response)[tested]
    estimate[is_usable], std_error[is_usable] = coef[tested + 1] * units, np.sqrt(squares) * units
    reasons = {
        index: excluded[inputs.targets[index]] for index in np.flatnonzero(~is_usable).tolist()
    }
    replicates /= np.sqrt(squares)[:, None]
    inference = build_inference(
        Estimates(table.names[inputs.targets], estimate, std_error, excluded=reasons),
        StoredReplicates(np.flatnonzero(is_usable), replicates),
        resampler,
        alternative=options.alternative,
        noun="coefficient",
        method=(
            f"The model was fitted to {n_rows:,} rows, with HC2 standard errors. The linearized "
            f"bootstrap used {resampler.describe_weights()}."
        ),
        notes=inputs.notes,
    )
    initial_coef, intercept = to_input_units(coef[1:], X, response)
    intercept += float(coef[0]) * response.scale
    return inference.as_kind(Regression, initial_coef=initial_coef, intercept=intercept, alpha=0.0)


def _multiply_rows(reader: _RowReader, y: Floats, rows: slice) -> tuple[Floats, Floats]:
    chunk = reader.read_rows(rows)
    return chunk.T @ chunk, y[rows] @ chunk


def _sum_influences(
    reader: _RowReader,
    y: Floats,
    coef: Floats,
    inverse: Floats,
    tested: Ints,
    weights: Weights,
    rows: slice,
) -> _InfluenceSums:
    chunk = reader.read_rows(rows)
    residuals, loadings = y[rows] - chunk @ coef, chunk @ inverse
    corrected = correct_for_leverage(
        residuals, np.vecdot(loadings, chunk), power=0.5, min_remainder=1e-8
    )
    influences = loadings.take(tested, axis=1)
    influences *= corrected[:, None]
    replicates = weights.get_block(ALL, rows, np.float32) @ influences.astype(np.float32)
    squares = np.square(influences, out=influences)
    return _InfluenceSums(
        residuals, squares.sum(axis=0), np.einsum("ij,ij->j", squares, squares), replicates.T
    )
