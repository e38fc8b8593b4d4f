"""The resampling units (rows, clusters or blocks), in one stratum or two."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import comb
from typing import Self

import numpy as np

from maxboot.core.resampling.keywords import make_weights
from maxboot.core.resampling.serial import make_block_codes
from maxboot.core.resampling.weights import Distribution, Weights
from maxboot.moments.options import Options
from maxboot.moments.strata import ClusterStratum, CompleteRowStratum, RowStratum, Stratum
from maxboot.moments.terms import AverageTerm, Term
from maxboot.utils.errors import InputError
from maxboot.utils.types import Ints

MIN_UNITS_ONE_SAMPLE, MIN_UNITS_TWO_SAMPLES, MIN_UNITS_PERMUTED = 6, 5, 2
MIN_PERMUTATIONS = 40
"""With fewer, a two-sided permutation test can't reach the 5% level."""


@dataclass(frozen=True)
class ResamplingUnits:
    """``codes`` holds the cluster of each row of each sample; it is empty if units are rows."""

    row_counts: tuple[int, ...]
    weights: Weights  # for the concatenated rows of all samples
    min_count: int
    codes: tuple[Ints, ...] = ()
    is_crossed: bool = False  # whether some cluster has rows in both samples
    noun: str = "row"

    @classmethod
    def from_options(cls, row_counts: tuple[int, ...], options: Options) -> Self:
        distribution: Distribution = "rademacher"
        min_count = MIN_UNITS_ONE_SAMPLE if len(row_counts) == 1 else MIN_UNITS_TWO_SAMPLES
        if options.resamples_rows:
            distribution = "empirical"
        elif options.is_permutation and len(row_counts) == 2:
            distribution, min_count = "permutation", MIN_UNITS_PERMUTED
        weights = make_weights(
            options.weights,
            distribution,
            sum(row_counts),
            options.n_resamples,
            options.rng,
            options.clusters,
        )
        units = cls(row_counts, replace(weights, clusters=None), min_count)
        units._check_counts()
        if weights.clusters is not None:
            units = units._with_clusters(weights.clusters)
        elif options.block_length is not None and options.block_length != "auto":
            units = units.with_blocks([count // options.block_length for count in row_counts])
        units._check_counts()
        return units

    def with_blocks(self, block_counts: list[int]) -> Self:
        if tuple(block_counts) == self.row_counts:
            return self
        codes = tuple(map(make_block_codes, self.row_counts, block_counts, strict=True))
        return replace(self, codes=codes, noun="block")

    @cached_property
    def counts(self) -> tuple[int, ...]:
        """The number of units in each sample."""
        if not self.codes:
            return self.row_counts
        return tuple(int(np.count_nonzero(np.bincount(codes))) for codes in self.codes)

    @property
    def is_unbalanced(self) -> bool:
        """Whether the cluster sizes of a sample have a coefficient of variation above a half."""
        sizes = (np.unique_counts(codes).counts for codes in self.codes)
        return any(own.std() > own.mean() / 2 for own in sizes)

    def make_strata(self, terms: list[Term], is_complete: bool) -> list[Stratum]:
        if self.is_crossed:
            return [ClusterStratum(tuple(terms), self.codes)]
        if self.codes:
            pairs = zip(terms, self.codes, strict=True)
            return [ClusterStratum((term,), (codes,)) for term, codes in pairs]
        if is_complete and terms[0].powers == AverageTerm.powers:
            return [CompleteRowStratum((term,)) for term in terms]
        return [RowStratum((term,)) for term in terms]

    def pool_samples(self) -> Self:
        """Return both samples as one, with the units of the first sample first."""
        if len(self.codes) < 2:
            return replace(self, row_counts=(sum(self.row_counts),))
        offset = 0 if self.is_crossed else self.counts[0]
        codes = np.concatenate([self.codes[0], self.codes[1] + offset])
        return replace(self, row_counts=(sum(self.row_counts),), codes=(codes,))

    def make_stratum_weights(self, index: int, stratum: Stratum) -> Weights:
        """Return the weights of the units of stratum number ``index``."""
        weights = replace(self.weights, n_rows=stratum.n_units)
        if weights.supplied is None:
            return weights.spawn(index) if index else weights
        start = sum(self.row_counts[:index])
        rows = slice(None) if self.is_crossed else slice(start, start + self.row_counts[index])
        supplied = self.weights.get_block(rows=rows)
        if self.codes:
            codes = np.concatenate(self.codes) if self.is_crossed else self.codes[index]
            supplied = supplied[:, np.unique(codes, return_index=True)[1]]
        elif weights.distribution == "empirical" and (supplied.sum(1) != stratum.n_units).any():
            raise InputError(
                "weights must draw as many rows from each sample as it has.",
                parameter="weights",
                hint=f"Number the rows of Y from {self.row_counts[0]}.",
            )
        # Under a multiplier distribution, supplied values are used as they are, counts included.
        return replace(weights, distribution="gaussian", supplied=supplied)

    def _with_clusters(self, row_codes: Ints) -> Self:
        codes = np.split(row_codes, np.cumsum(self.row_counts)[:-1])
        is_crossed = len(codes) == 2 and len(np.intersect1d(codes[0], codes[1])) > 0
        if is_crossed and self.weights.distribution == "permutation":
            raise InputError(
                "A cluster with rows in both samples can't be permuted.",
                parameter="clusters",
                hint="Use the default bootstrap, or paired=True on the cluster means.",
            )
        if not is_crossed:
            codes = [sample_codes - sample_codes.min() for sample_codes in codes]
        return replace(self, codes=tuple(codes), is_crossed=is_crossed, noun="cluster")

    def _check_counts(self) -> None:
        counts = self.counts
        actual = f"{' and '.join(map(str, counts))} {self.noun}{'' if counts == (1,) else 's'}"
        parameter = {"row": "X", "cluster": "clusters", "block": "block_length"}[self.noun]
        hint = "Lower block_length." if self.noun == "block" else None
        if min(counts) < self.min_count:
            scope = " in each sample" if len(counts) == 2 else ""
            message = (
                f"Too few {self.noun}s to control the error rate: there must be at least "
                f"{self.min_count}{scope}; got {actual}."
            )
            raise InputError(message, parameter=parameter, value=counts, hint=hint)
        is_small = self.weights.distribution == "permutation" and sum(counts) < MIN_PERMUTATIONS
        if is_small and comb(sum(counts), counts[0]) < MIN_PERMUTATIONS:
            message = f"Too few {self.noun}s: no permutation of {actual} reaches the 5% level."
            raise InputError(message, parameter=parameter, value=counts, hint=hint)
