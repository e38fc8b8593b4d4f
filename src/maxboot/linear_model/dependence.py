"""The clusters that time order or fixed effects imply."""

from dataclasses import dataclass, replace

import numpy as np

from maxboot.core.data.sources import Source
from maxboot.core.resampling.executors import Executor
from maxboot.core.resampling.serial import MIN_BLOCKS, choose_blocks, make_block_codes
from maxboot.linear_model.autoregression import (
    MIN_SERIAL_ROWS_PER_COLUMN,
    compute_autocorrelation,
    compute_whitening_bias,
)
from maxboot.linear_model.model import LinearModel
from maxboot.linear_model.outcomes import Outcomes
from maxboot.linear_model.support import MIN_UNITS
from maxboot.utils.chunking import make_slices
from maxboot.utils.errors import InputError
from maxboot.utils.types import BlockLength, Floats, Ints

MAX_BIASED_LEVEL_SIZE = 6
AUTOCORRELATION_STEP = 0.1
"""The whitening bias is interpolated between autocorrelations at most this far apart."""


def has_small_levels(codes: Ints) -> bool:
    """Return whether a fixed effect's levels should be the clusters.

    With T rows in each of L levels, a row-wise sandwich has a relative bias of order 1 / T under
    unequal variances (Stock and Watson, 2008), and a clustered one an error of order 1 / sqrt(L).
    The bootstrap allows for that error but not for the bias, so a large bias decides by itself.
    """
    sizes = np.bincount(codes)
    sizes = sizes[sizes > 1]  # A single row is absorbed entirely.
    if not len(sizes):
        return False
    is_bias_large = sizes.mean() <= MAX_BIASED_LEVEL_SIZE and len(sizes) >= MIN_UNITS
    return bool(is_bias_large or len(sizes) >= sizes.mean() ** 2)


def cluster_by_small_levels(model: LinearModel) -> LinearModel:
    """Return the model, clustered by its finest absorbed factor if that has small levels."""
    candidates = [codes for codes in model.absorb if has_small_levels(codes)]
    if model.clusters or not candidates:
        return model
    finest = max(candidates, key=np.max)
    return replace(model, clusters=(np.unique(finest, return_inverse=True)[1],))


def cluster_by_blocks(
    outcomes: Outcomes, block_length: BlockLength, executor: Executor
) -> tuple[LinearModel, Floats | float]:
    """Return the model clustered by runs of rows, and each test's variance inflation."""
    model = outcomes.design.model
    n_rows = len(model.X)
    if model.clusters:
        raise InputError(
            "clusters and block_length can't be combined.",
            parameter="block_length",
            hint="Clusters already allow any correlation within them.",
        )
    inflation: Floats | float = 1.0
    if isinstance(block_length, str):
        scores = _ScoreSource(outcomes)
        n_blocks, by_contrast = choose_blocks(
            scores, np.zeros(scores.shape[1]), np.arange(scores.shape[1]), executor
        )
        starts = [test.start for test in model.tests]
        by_contrast = by_contrast.reshape(outcomes.count, -1) * _estimate_whitening_bias(outcomes)
        inflation = np.maximum.reduceat(by_contrast, starts, axis=1)
    elif (n_blocks := n_rows // (block_length or 1)) < min(MIN_BLOCKS, n_rows):
        raise InputError(
            f"block_length={block_length} leaves {n_blocks} blocks; at least {MIN_BLOCKS} are "
            "needed.",
            parameter="block_length",
            value=block_length,
            hint="Lower block_length.",
        )
    clusters = (make_block_codes(n_rows, n_blocks),) if n_blocks < n_rows else ()
    return replace(model, clusters=clusters), inflation


def _estimate_whitening_bias(outcomes: Outcomes) -> Floats | float:
    """Return variance factors of shape (outcomes, contrasts).

    As in `choose_blocks`, no outcome gets less than the pooled autocorrelation.
    """
    design, columns = outcomes.design, np.arange(outcomes.count)
    column_count = design.basis.shape[1] - (design.absorber is None)  # without the intercept
    if len(design.rows) >= MIN_SERIAL_ROWS_PER_COLUMN * column_count:
        return 1.0
    chunks = make_slices(outcomes.count, outcomes.chunk_size)
    observed = np.concatenate(
        [compute_autocorrelation(outcomes.compute_unit_residuals(columns[c])) for c in chunks]
    )
    knot_count = 1 + int(np.ceil((observed.max() - observed.mean()) / AUTOCORRELATION_STEP))
    knots = np.linspace(observed.mean(), observed.max(), knot_count)
    biases = [compute_whitening_bias(design.basis.T, knot, design.loadings.T) for knot in knots]
    return np.column_stack([np.interp(observed, knots, bias) for bias in np.transpose(biases)])


@dataclass(frozen=True)
class _ScoreSource(Source):
    """The product of each contrast's loadings with each outcome's residuals."""

    outcomes: Outcomes

    @property
    def shape(self) -> tuple[int, int]:
        model = self.outcomes.design.model
        return len(model.X), self.outcomes.count * len(model.contrasts)

    def read_block(self, rows: slice, columns: Ints) -> Floats:
        n_contrasts = len(self.outcomes.design.model.contrasts)
        scores = np.zeros((self.shape[0], len(columns)))
        for chunk in make_slices(len(columns), self.outcomes.chunk_size):
            outcome_indices, contrasts = np.divmod(columns[chunk], n_contrasts)
            for positions, design, values in self.outcomes.read_groups(outcome_indices):
                if design is not None:
                    loadings = design.loadings[:, contrasts[positions]]
                    cells = np.ix_(design.rows, chunk.start + positions)
                    scores[cells] = loadings * design.fit_outcomes(values).residuals
        return np.ascontiguousarray(scores[rows])
