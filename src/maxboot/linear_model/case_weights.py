"""The counts of the pairs bootstrap: stratified by the tested cells, at two nested levels."""

from dataclasses import dataclass
from itertools import pairwise, product
from typing import Self

import numpy as np

from maxboot.core.resampling.nested import NestedWeights
from maxboot.core.resampling.weights import Weights, make_generator
from maxboot.linalg.rows import sum_by_group
from maxboot.linear_model.model import LinearModel
from maxboot.linear_model.support import MIN_SUPPORT
from maxboot.utils.chunking import BLOCK_ROWS
from maxboot.utils.types import Floats, Ints

MERGED_UNITS = 1024
"""More than `BLOCK_ROWS` units are merged at random into about this many.

Sums of independent units have the same total variance and skewness, so the bootstrap
distribution is preserved, and its cost no longer grows with the number of rows.
"""
MIN_MERGED_UNITS = 128
"""The number of units that merging leaves in a small stratum."""
MAX_STRATA = 64
SIGNS = {1: np.array([[1.0], [-1.0]]), 2: np.array(list(product([1.0, -1.0], repeat=2)))}
"""For one and two levels, each class of copies' cumulative sign after each level."""


@dataclass(frozen=True)
class CaseWeights:
    """How often, and with which sign, each unit is drawn. A stratum's codes are consecutive."""

    weights: Weights
    units: Ints  # for each row
    stratum_sizes: tuple[int, ...]
    skew_fraction: float = 1.0  # see `NestedWeights`

    @classmethod
    def from_model(cls, model: LinearModel, weights: Weights) -> Self:
        if weights.supplied is not None:
            return cls(weights, model.units, (model.n_units,))
        strata = _find_strata(model)
        rng = make_generator(weights.seed, weights.spawn(MAX_STRATA + 1).stream)
        codes, sizes = np.empty(model.n_units, np.intp), list[int]()
        for stratum in np.unique(strata):
            members = np.flatnonzero(strata == stratum)
            size = len(members)
            if model.n_units > BLOCK_ROWS:
                size = min(size, max(MIN_MERGED_UNITS, MERGED_UNITS * size // model.n_units))
                members = rng.permutation(members)
            codes[members] = sum(sizes) + np.arange(len(members)) % size
            sizes.append(size)
        return cls(weights, codes[model.units], tuple(sizes))

    @property
    def n_units(self) -> int:
        return sum(self.stratum_sizes)

    @property
    def strata(self) -> list[slice]:
        stops = np.cumsum(self.stratum_sizes).tolist()
        return [slice(start, stop) for start, stop in pairwise([0, *stops])]

    def get_first_level(self, resamples: slice) -> Floats:
        """Return the copies of each unit by sign, shape (2, resamples, units)."""
        if self.weights.supplied is not None:
            first_rows = np.unique(self.units, return_index=True)[1]
            counts = self.weights.get_block(resamples, dtype=np.float32)[:, first_rows]
            return np.array([counts, np.zeros_like(counts)])
        parts = [nested.get_first_level(resamples) for nested in self._nested_weights]
        counts, signed = np.concatenate(parts, axis=2)
        return np.array([(counts + signed) / 2, (counts - signed) / 2])

    def get_second_level(self, resamples: slice) -> Floats:
        """Return the copies in one resample of each resample, shape (4, resamples, units)."""
        parts = [nested.get_second_level(resamples) for nested in self._nested_weights]
        counts, both, first, second = np.concatenate(parts, axis=2)
        return np.array(
            [(counts + s * first + t * both + s * t * second) / 4 for s, t in SIGNS[2].tolist()]
        )

    @property
    def _nested_weights(self) -> list[NestedWeights]:
        return [
            NestedWeights(
                self.weights.spawn(1 + index).with_distribution("empirical", size),
                self.skew_fraction,
            )
            for index, size in enumerate(self.stratum_sizes)
        ]


def _find_strata(model: LinearModel) -> Ints:
    """Return each unit's cell of the tested factors, if the model has a mean for every cell.

    Otherwise the variance between strata would be missing from the resampled estimates.
    """
    totals = sum_by_group(model.cell_indicators, model.units)
    patterns = totals > 0
    if (patterns & (totals < np.bincount(model.units)[:, None])).any():
        patterns = patterns.any(axis=1, keepdims=True)  # Clusters that are ever treated.
    strata = np.zeros(model.n_units, np.intp)
    for pattern in patterns.T:
        strata = np.unique(2 * strata + pattern, return_inverse=True)[1]
    sizes = np.bincount(strata)
    if len(sizes) > min(patterns.shape[1] + 1, MAX_STRATA):
        return np.zeros_like(strata)
    return np.where(sizes[strata] < MIN_SUPPORT, sizes.argmax(), strata)
