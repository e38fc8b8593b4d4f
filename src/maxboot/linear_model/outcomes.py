"""Outcomes read by chunks of columns, and grouped by the design that their rows imply."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from maxboot.core.data.sources import ArraySource
from maxboot.core.resampling.weights import ALL
from maxboot.linear_model.least_squares import LeastSquares
from maxboot.utils.chunking import get_chunk_size
from maxboot.utils.errors import InputError
from maxboot.utils.types import Floats, Ints

MAX_CHUNK_COLUMNS = 2560
ZERO_DENOMINATOR = 1e-9
"""Replaces a zero denominator, relative to the mean one, so that its numerator still counts."""


class OutcomeGroup(NamedTuple):
    """Outcomes that have the same rows and weights. ``design`` is None if they have no row."""

    positions: Ints  # among the requested columns
    design: LeastSquares | None
    values: Floats  # (the design's rows, outcomes)


@dataclass(frozen=True)
class Outcomes:
    """The outcome columns, with the design of those that are complete.

    A ratio of sums is the mean of the rows' ratios, weighted by their denominators.
    """

    source: ArraySource
    design: LeastSquares
    omit_missing: bool = False
    denominator: ArraySource | None = None

    @property
    def count(self) -> int:
        return self.source.shape[1]

    @property
    def chunk_size(self) -> int:
        return min(MAX_CHUNK_COLUMNS, get_chunk_size(8 * self.source.shape[0]))

    def copy_inputs(self) -> Self:
        """Return equal outcomes that later changes to the caller's arrays can't affect."""
        denominator = None if self.denominator is None else self.denominator.copy_inputs()
        return replace(self, source=self.source.copy_inputs(), denominator=denominator)

    def read_groups(self, columns: Ints) -> Iterator[OutcomeGroup]:
        """Read ``columns``, and yield them in groups that share a design."""
        values = self._read_checked(self.source, columns)
        is_observed = ~np.isnan(values)
        if self.denominator is None and is_observed.all():
            is_complete = len(self.design.rows) == len(values)
            values = values if is_complete else values[self.design.rows]
            yield OutcomeGroup(np.arange(len(columns)), self.design, values)
            return
        weights = is_observed * 1.0
        if self.denominator is not None:
            weights *= self._read_denominator(self.denominator, columns, values)
            np.divide(values, weights, out=values, where=weights > 0)
        if (sample_weight := self.design.model.sample_weight) is not None:
            weights *= (sample_weight / sample_weight.max())[:, None]
        groups: dict[bytes, list[int]] = {}
        for position, weight in enumerate(weights.T):
            groups.setdefault(weight.tobytes(), []).append(position)
        for positions in map(np.array, groups.values()):
            weight = weights[:, positions[0]]
            design = LeastSquares.from_model(self.design.model, weight) if weight.any() else None
            yield OutcomeGroup(positions, design, values[np.ix_(weight > 0, positions)])

    def compute_unit_residuals(self, columns: Ints) -> Floats:
        """Return residuals of unit norm on the design's rows; 0 if missing or exactly fitted."""
        residuals = np.zeros((self.source.shape[0], len(columns)))
        for positions, design, values in self.read_groups(columns):
            if design is not None:
                fit = design.fit_outcomes(values)
                norm = np.linalg.norm(fit.residuals, axis=0)
                norm[norm <= fit.rounding_norm] = np.inf
                residuals[np.ix_(design.rows, positions)] = fit.residuals / norm
        return residuals[self.design.rows]

    def _read_checked(self, source: ArraySource, columns: Ints) -> Floats:
        values = source.read_block(ALL, columns)
        if not self.omit_missing and np.isnan(values).any():
            source.reject_missing(columns)
        return values

    def _read_denominator(self, source: ArraySource, columns: Ints, numerator: Floats) -> Floats:
        columns = columns if source.shape[1] > 1 else np.zeros_like(columns)
        values = self._read_checked(source, columns)
        if (values < 0).any():
            row, column = np.argwhere(values < 0)[0]
            raise InputError(
                f"denominator must not be negative; got {values[row, column]} in row {row}, "
                f"column {source.names[columns[column]]!r}.",
                parameter="denominator",
                value=float(values[row, column]),
            )
        known = np.nan_to_num(values)
        is_unmatched = (values == 0) & (numerator != 0)
        return np.where(is_unmatched, ZERO_DENOMINATOR * known.mean(axis=0), known)
