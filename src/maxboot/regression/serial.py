"""Blocks of rows that allow for serially correlated noise in the de-biased Lasso."""

from dataclasses import replace

import numpy as np

from maxboot.core.data.sources import as_source
from maxboot.core.resampling.serial import MIN_BLOCKS, choose_blocks, make_block_codes
from maxboot.linear_model.autoregression import compute_autocorrelation, compute_whitening_bias
from maxboot.regression.fit import DebiasedLassoFit
from maxboot.utils.errors import InputError
from maxboot.utils.types import BlockLength, Ints


def cluster_by_blocks(
    fit: DebiasedLassoFit, targets: Ints, block_length: BlockLength
) -> DebiasedLassoFit:
    """Return ``fit`` with runs of rows as its clusters. ``targets`` index the input's columns."""
    if block_length is None:
        return fit
    n_rows, factors = len(fit.residuals), np.ones(len(fit.coef))
    if isinstance(block_length, str):
        debiased = fit.debias_columns(fit.design.X.locate(targets))
        if not (count := len(debiased.columns)):
            return fit
        influences = as_source((debiased.debiaser.scores * fit.residuals).T, "X")
        centers = debiased.debiaser.scores @ fit.residuals / n_rows
        block_count, inflation = choose_blocks(
            influences, centers, np.arange(count), fit.resampler.executor
        )
        fitted_columns = fit.design.gram.columns[fit.coef != 0]
        observed = float(compute_autocorrelation(fit.residuals))
        bias = compute_whitening_bias(fitted_columns, observed, debiased.debiaser.scores)
        factors[debiased.columns] = np.sqrt(inflation * bias)
    elif (block_count := n_rows // block_length) < MIN_BLOCKS:
        raise InputError(
            f"block_length must leave at least {MIN_BLOCKS} blocks; it leaves {block_count}.",
            parameter="block_length",
            value=block_length,
        )
    blocks = make_block_codes(n_rows, block_count) if block_count < n_rows else None
    resampler = replace(fit.resampler, weights=replace(fit.resampler.weights, clusters=blocks))
    return replace(fit, resampler=resampler, serial_factors=factors)
