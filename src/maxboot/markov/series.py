"""The observations of a hidden Markov model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from maxboot.utils.types import Floats, Mask

SEGMENT_ROWS = 100
"""The length of the contiguous segments of a subsample."""


@dataclass(frozen=True)
class Series:
    """Concatenated sequences. ``values`` has shape (n_columns, n_rows), with NaN where missing."""

    values: Floats
    is_start: Mask

    @property
    def n_columns(self) -> int:
        return len(self.values)

    @property
    def n_rows(self) -> int:
        return len(self.is_start)

    @cached_property
    def is_observed(self) -> Mask:
        return np.asarray(~np.isnan(self.values))

    @cached_property
    def has_missing(self) -> bool:
        return not self.is_observed.all()

    @cached_property
    def filled(self) -> Floats:
        """The values, with 0 in the missing cells."""
        return np.nan_to_num(self.values) if self.has_missing else self.values

    @cached_property
    def ranks(self) -> Floats:
        """Each column's mid-ranks, scaled to (0, 1). Missing cells are 0.5."""
        ranks = np.full(self.values.shape, 0.5)
        for column, is_observed in enumerate(self.is_observed):
            values = self.values[column, is_observed]
            _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
            ranks[column, is_observed] = ((counts.cumsum() - counts / 2) / counts.sum())[codes]
        return ranks

    def take_subsample(self, max_rows: int) -> Self:
        """Join evenly spaced segments, with at most ``max_rows`` rows in total."""
        if self.n_rows <= max_rows:
            return self
        offsets = np.linspace(0, self.n_rows - SEGMENT_ROWS, max_rows // SEGMENT_ROWS, dtype=int)
        rows = np.add.outer(offsets, np.arange(SEGMENT_ROWS)).ravel()
        return type(self)(self.values.take(rows, axis=1), self.is_start[rows])
