"""Clusters that the structure of the rows implies, and the detection of serial correlation."""

from dataclasses import replace
from math import isqrt

import numpy as np

from maxboot.core.resampling.resampler import Resampler
from maxboot.core.resampling.serial import MIN_BLOCKS, make_block_codes
from maxboot.likelihoods.cox import CoxLikelihood
from maxboot.linear_model.serial import find_serial_pairs, list_serial_caveats
from maxboot.regression.generalized.fit import GeneralizedFit
from maxboot.utils.errors import InputError
from maxboot.utils.types import BlockLength, Ints


def with_clusters(resampler: Resampler, clusters: Ints | None) -> Resampler:
    return replace(resampler, weights=replace(resampler.weights, clusters=clusters))


def make_blocks(n_rows: int, block_length: BlockLength) -> Ints | None:
    """Return the codes of runs of rows; for "auto", about ``sqrt(n_rows)`` runs."""
    if block_length is None or block_length == 1:
        return None
    if isinstance(block_length, str):
        return make_block_codes(n_rows, max(isqrt(n_rows), MIN_BLOCKS))
    if (block_count := n_rows // block_length) < MIN_BLOCKS:
        message = f"block_length must leave at least {MIN_BLOCKS} blocks; it leaves {block_count}."
        raise InputError(message, parameter="block_length", value=block_length)
    return make_block_codes(n_rows, block_count)


def list_dependence_caveats(fit: GeneralizedFit, requested: Ints) -> tuple[str, ...]:
    """Return a caveat if rows that were treated as independent are serially correlated."""
    model, X = fit.model.fit, fit.design.X
    # Martingale residuals are autocorrelated in any table that is sorted by time.
    if fit.model.clusters is not None or isinstance(model.likelihood, CoxLikelihood):
        return ()
    # So are the residuals of a binary outcome whose cases are listed together.
    if np.count_nonzero(np.diff(model.expansion.residuals > 0)) <= 1:
        return ()
    residuals = model.expansion.residuals[:, None]
    if not (candidates := find_serial_pairs(residuals, ())):
        return ()
    return list_serial_caveats(X.columns[X.locate(requested)], residuals, candidates)
