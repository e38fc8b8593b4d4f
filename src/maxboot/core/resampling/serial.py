"""The choice of blocks for serially correlated rows: ``block_length="auto"``."""

from functools import partial
from typing import NamedTuple

import numpy as np

from maxboot.core.data.sources import Source, get_block_shape
from maxboot.core.resampling.autocorrelation import (
    AutocorrelationModel,
    VarianceRatios,
    estimate_coefficient,
    fit_drift,
)
from maxboot.core.resampling.executors import Executor
from maxboot.utils.chunking import make_slices
from maxboot.utils.types import Floats, Ints

MIN_BLOCKS = 10
MIN_REDUNDANCY = 0.01
"""At most 100 columns count as independent, so that a negligible misfit is not taken for drift."""
UPPER_QUANTILE = 1.645
"""The normal quantile of a one-sided 95% confidence bound."""


class BlockChoice(NamedTuple):
    """The number of blocks, and the factor by which they understate each column's variance."""

    n_blocks: int
    variance_inflation: Floats


def make_block_codes(n_rows: int, n_blocks: int) -> Ints:
    """Return each row's block, for consecutive blocks whose lengths differ by at most one."""
    return np.arange(n_rows) * n_blocks // n_rows


def choose_blocks(source: Source, center: Floats, columns: Ints, executor: Executor) -> BlockChoice:
    """Choose blocks for the means of ``columns``; ``center`` holds the mean of every column.

    They suit each column's AR(1) approximation, and any slower drift in the pooled columns.
    """
    n_rows = source.shape[0]
    inflation = np.ones(source.shape[1])
    if not len(columns):
        return BlockChoice(n_rows, inflation)
    height = get_block_shape(*source.shape)[0]
    lengths = 2 ** np.arange(max(2, int(np.log2(min(height, n_rows) / 2))))
    autocorrelations, pooled_ratios, idiosyncratic_ratios = _measure_dependence(
        source, center, columns, lengths, executor
    )
    coefficients = estimate_coefficient(autocorrelations, n_rows)
    pooled = estimate_coefficient(np.asarray(autocorrelations.mean()), n_rows)
    selection_bias = np.sqrt(2 * np.log(len(columns)) * (1 - coefficients.max() ** 2) / n_rows)
    persistent = AutocorrelationModel(np.maximum(pooled, coefficients.max() - selection_bias))
    drift = fit_drift(pooled_ratios, idiosyncratic_ratios, lengths, n_rows)
    length = max(1, *(model.compute_block_length(n_rows) for model in (persistent, drift.selected)))
    n_blocks = min(n_rows, max(MIN_BLOCKS, int(n_rows / length)))

    # The inflation diverges at a coefficient of 1, so underestimating a large one is the costly
    # error. No column gets less than the pooled coefficient plus a margin in proportion to it.
    pooled_error = np.sqrt(pooled_ratios.redundancy * (1 - pooled**2) / n_rows)
    bounds = np.clip(coefficients, pooled * (1 + UPPER_QUANTILE * pooled_error), 1 - 1 / n_rows)
    dof_factor = AutocorrelationModel(np.asarray(bounds.min())).compute_dof_factor(n_rows, n_blocks)
    inflation[columns] = np.maximum(
        dof_factor * AutocorrelationModel(bounds).compute_inflation(n_rows, n_blocks),
        np.sum(drift.posterior * drift.grid.compute_inflation(n_rows, n_blocks)),
    )
    return BlockChoice(n_blocks, inflation)


def _measure_dependence(
    source: Source, center: Floats, columns: Ints, lengths: Ints, executor: Executor
) -> tuple[Floats, VarianceRatios, VarianceRatios]:
    """Return the lag-1 autocorrelations, and the ratios of the columns and of their residuals."""
    height, width = get_block_shape(*source.shape)
    row_chunks = make_slices(source.shape[0], height)
    tasks = [(rows, chunk) for chunk in make_slices(len(columns), width) for rows in row_chunks]
    sums, redundancies = np.zeros((2, 1 + len(lengths), len(columns))), []
    summarize = partial(_summarize_block, source, center, columns, lengths)
    outcomes = executor.map_tasks(summarize, tasks, "Reading", portable=True)
    for (_, chunk), (block_sums, block_redundancies) in zip(tasks, outcomes, strict=True):
        sums[..., chunk] += block_sums
        redundancies.append(block_redundancies)
    sums /= np.maximum(sums[:, 1:2], np.finfo(float).tiny)
    pooled, idiosyncratic = (
        VarianceRatios(ratios.mean(axis=1), float(np.clip(redundancy, MIN_REDUNDANCY, 1)))
        for ratios, redundancy in zip(sums[:, 1:], np.mean(redundancies, axis=0), strict=True)
    )
    return sums[0, 0], pooled, idiosyncratic


def _summarize_block(
    source: Source, center: Floats, columns: Ints, lengths: Ints, task: tuple[slice, slice]
) -> tuple[Floats, Floats]:
    """Summarize the columns, and then each one's residual on the previous column."""
    rows, chunk = task
    values = source.read_block(rows, columns[chunk]) - center[columns[chunk]]
    values = np.nan_to_num(values, copy=False)
    neighbors = np.roll(values, 1, axis=1)
    squares = np.einsum("ij,ij->j", neighbors, neighbors)
    slopes = np.einsum("ij,ij->j", values, neighbors) / np.where(squares > 0, squares, 1)
    residuals = values - slopes * neighbors if values.shape[1] > 1 else values
    sums, redundancies = zip(
        *(_compute_serial_sums(series, lengths) for series in (values, residuals)), strict=True
    )
    return np.array(sums), np.array(redundancies)


def _compute_serial_sums(values: Floats, lengths: Ints) -> tuple[Floats, float]:
    """Return each column's lag-1 product sum, then its squared sums over blocks of each length.

    The second value is the redundancy of the columns.
    """
    products = values[1:] * values[:-1]
    sums, block_sums = np.empty((1 + len(lengths), values.shape[1])), values
    sums[0] = products.sum(axis=0)
    for squares in sums[1:]:  # The lengths double, so each block joins two of the previous ones.
        squares[:] = np.einsum("ij,ij->j", block_sums, block_sums)
        block_sums = np.add.reduceat(block_sums, np.arange(0, len(block_sums), 2))
    pooled = products @ np.divide(len(values), sums[1], out=0 * sums[1], where=sums[1] > 0)
    return sums, float(np.var(pooled / values.shape[1])) if len(pooled) else 1.0
