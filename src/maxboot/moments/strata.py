"""Groups of units that are resampled together, and their sufficient statistics.

A unit is a row or a cluster. Features have shape (units, features, columns), and their totals,
the weighted sums over the units, have shape (features, columns, resamples).
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement, islice
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from maxboot.core.data.sources import BLOCK_CELLS, get_block_shape
from maxboot.linalg.rows import sum_by_group
from maxboot.moments.kernels import compute_monomials, convert_to_moments, sum_quadratic_forms
from maxboot.moments.terms import Powers, Term
from maxboot.utils.chunking import make_slices
from maxboot.utils.types import Floats, Ints, Mask


class Moments(NamedTuple):
    """A resample's estimate minus the sample's, and its variance; shape (columns, resamples)."""

    shift: Floats
    variance: Floats


@dataclass(frozen=True)
class Stratum(ABC):
    terms: tuple[Term, ...]

    @property
    def n_units(self) -> int:
        return self.terms[0].source.shape[0]

    @property
    @abstractmethod
    def degrees(self) -> list[int]:
        """The power of the wild bootstrap's multiplier that applies to each feature."""

    @abstractmethod
    def compute_features(self, units: slice, columns: Ints, dtype: DTypeLike) -> Floats: ...

    @abstractmethod
    def compute_moments(self, totals: Floats, columns: Ints, n_drawn: int) -> Moments:
        """Reduce the totals of ``n_drawn`` units. ``totals`` may be overwritten."""

    def make_unit_chunks(self) -> list[slice]:
        """Return the ranges of units that are read at once."""
        return make_slices(self.n_units, get_block_shape(*self.terms[0].source.shape)[0])

    def sum_features(self, features: Floats, weights: Floats) -> Floats:
        """Return the totals for case ``weights`` of shape (resamples, units)."""
        totals = features.reshape(len(features), -1).T @ weights.T
        return totals.reshape(*features.shape[1:], -1)

    def sum_wild_features(self, features: Floats, multipliers: Floats) -> Floats:
        """Return the totals for ``multipliers`` of shape (resamples, units)."""
        powers = [np.ones_like(multipliers), multipliers, multipliers * multipliers]
        degrees = enumerate(self.degrees)
        return np.stack([features[:, index].T @ powers[degree].T for index, degree in degrees])

    def copy_inputs(self) -> Self:
        sources: list[Any] = [term.source.copy_inputs() for term in self.terms]
        pairs = zip(self.terms, sources, strict=True)
        return replace(self, terms=tuple(replace(term, source=source) for term, source in pairs))

    @cached_property
    def _powers(self) -> list[tuple[int, ...]]:
        return [power for term in self.terms for power in term.powers]

    @cached_property
    def _pairs(self) -> list[tuple[int, int]]:
        return list(combinations_with_replacement(range(len(self._powers)), 2))

    def _compute_sandwich(
        self, totals: Floats, indices: Sequence[int], product_indices: Sequence[int], columns: Ints
    ) -> Moments:
        """``indices`` locates `_powers` in ``totals``, and ``product_indices`` locates `_pairs`."""
        totals = np.ascontiguousarray(totals)
        remaining = (totals[index] for index in indices)
        shifts, gradients = zip(
            *(
                term.compute_gradient(list(islice(remaining, len(term.powers))), columns)
                for term in self.terms
            ),
            strict=True,
        )
        gradient = gradients[0] if len(gradients) == 1 else np.concatenate(gradients)
        variance = sum_quadratic_forms(gradient, totals, np.c_[self._pairs, product_indices])
        return Moments(sum(shifts[1:], start=shifts[0]), variance)


@dataclass(frozen=True)
class CompleteRowStratum(Stratum):
    """The fast path for a mean without missing cells: two products and one fused pass."""

    @property
    def degrees(self) -> list[int]:
        return [1, 2]

    def compute_features(self, units: slice, columns: Ints, dtype: DTypeLike) -> Floats:
        (values,) = self.terms[0].read_variables(units, columns)
        features = np.empty((len(values), 2, len(columns)), dtype)
        features[:, 0] = values
        np.square(features[:, 0], out=features[:, 1])
        return features

    def compute_moments(self, totals: Floats, columns: Ints, n_drawn: int) -> Moments:
        scalar = totals.dtype.type
        convert_to_moments(totals[0], totals[1], scalar(1 / n_drawn), scalar(1 / (n_drawn - 1)))
        return Moments(totals[0], totals[1])


@dataclass(frozen=True)
class RowStratum(Stratum):
    """Any single term, with or without missing cells. Products of monomials are monomials."""

    @cached_property
    def _product_powers(self) -> list[tuple[int, ...]]:
        powers = np.array(self._powers)
        return [tuple((powers[left] + powers[right]).tolist()) for left, right in self._pairs]

    @cached_property
    def _distinct_powers(self) -> Powers:
        """Sorted, so that the monomials without the first variable come first."""
        return tuple(sorted({*self._powers, *self._product_powers}))

    @property
    def degrees(self) -> list[int]:
        return [power[0] for power in self._distinct_powers]

    def compute_features(self, units: slice, columns: Ints, dtype: DTypeLike) -> Floats:
        variables = self.terms[0].read_variables(units, columns)
        return compute_monomials(variables, self._distinct_powers, dtype)

    def sum_features(self, features: Floats, weights: Floats) -> Floats:
        if not self.terms[0].has_common_variable:
            return super().sum_features(features, weights)
        n_common = self.degrees.count(0)
        totals = np.empty((*features.shape[1:], len(weights)), features.dtype)
        # Any one column will do for the common features, except an empty one.
        column = np.argmax(features[:, 0].sum(axis=0))
        totals[:n_common] = (features[:, :n_common, column].T @ weights.T)[:, None]
        specific = features[:, n_common:].reshape(len(features), -1)
        np.matmul(specific.T, weights.T, out=totals[n_common:].reshape(-1, len(weights)))
        return totals

    def compute_moments(self, totals: Floats, columns: Ints, n_drawn: int) -> Moments:
        indices, product_indices = (
            [self._distinct_powers.index(power) for power in powers]
            for powers in (self._powers, self._product_powers)
        )
        shift, variance = self._compute_sandwich(totals, indices, product_indices, columns)
        variance *= totals[0] / (totals[0] - 1)
        return _skip_resamples(Moments(shift, variance), totals[0] < 2)


@dataclass(frozen=True)
class ClusterStratum(Stratum):
    """Sums over clusters. Two terms share a stratum when clusters span both samples."""

    codes: tuple[Ints, ...]  # for each term, the cluster of each row

    @cached_property
    def n_units(self) -> int:
        return 1 + max(int(codes.max()) for codes in self.codes)

    @property
    def degrees(self) -> list[int]:
        degrees = [power[0] for power in self._powers]
        return degrees + [degrees[left] + degrees[right] for left, right in self._pairs]

    def make_unit_chunks(self) -> list[slice]:
        return [slice(0, self.n_units)]

    def compute_features(self, units: slice, columns: Ints, dtype: DTypeLike) -> Floats:
        pairs = zip(self.terms, self.codes, strict=True)
        term_sums = [self._sum_clusters(term, codes, columns) for term, codes in pairs]
        sums = np.concatenate(term_sums, axis=1).astype(dtype)[units]
        left, right = np.transpose(self._pairs)
        return np.concatenate([sums, sums[:, left] * sums[:, right]], axis=1)

    def compute_moments(self, totals: Floats, columns: Ints, n_drawn: int) -> Moments:
        indices, n_sums = range(len(totals)), len(self._powers)
        shift, variance = self._compute_sandwich(
            totals, indices[:n_sums], indices[n_sums:], columns
        )
        variance *= n_drawn / (n_drawn - 1)
        return _skip_resamples(Moments(shift, variance), totals[0] < 1)

    def _sum_clusters(self, term: Term, codes: Ints, columns: Ints) -> Floats:
        sums = np.zeros((self.n_units, len(term.powers) * len(columns)))
        for rows in make_slices(len(codes), max(BLOCK_CELLS // len(columns), self.n_units)):
            values = compute_monomials(term.read_variables(rows, columns), term.powers, np.float64)
            sums += sum_by_group(values.reshape(len(values), -1), codes[rows], None, self.n_units)
        return sums.reshape(self.n_units, len(term.powers), len(columns))


def _skip_resamples(moments: Moments, has_few_rows: Mask) -> Moments:
    """Make the statistic 0 where missing cells leave a resample too few rows for a variance."""
    if has_few_rows.any():
        moments.shift[has_few_rows], moments.variance[has_few_rows] = 0, np.inf
    return moments
