"""The default resampling: partly symmetrized first-level replicates, and nested ones."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from maxboot.core.inference.double_bootstrap import Refinement
from maxboot.core.inference.pooled import get_pooled_resample_count
from maxboot.core.resampling.executors import Executor
from maxboot.core.resampling.nested import FirstLevel, NestedWeights, SecondLevel
from maxboot.core.resampling.skewness import (
    MIN_STRATUM_UNITS,
    compute_split_moments,
    estimate_skew_fraction,
)
from maxboot.core.resampling.weights import make_generator
from maxboot.moments.replicates import MomentReplicates, WeightedStratum
from maxboot.moments.strata import ClusterStratum, CompleteRowStratum, Stratum
from maxboot.moments.terms import MeanTerm
from maxboot.utils.chunking import BLOCK_ROWS, MEMORY_BUDGET, make_slices
from maxboot.utils.types import Floats, Ints

MAX_NESTED_UNITS = 256
"""The error of a single bootstrap falls as 1 / n; beyond this it is below Monte Carlo error."""


def refine_replicates(
    replicates: MomentReplicates, columns: Ints, executor: Executor
) -> tuple[MomentReplicates, Refinement]:
    """Turn the empirical bootstrap of ``columns`` into the default calibration."""
    strata = [part.stratum for part in replicates.strata]
    dof = sum(stratum.n_units - 1 for stratum in strata)
    unit_counts = [stratum.n_units for stratum in strata]
    if not len(columns) or max(unit_counts) > BLOCK_ROWS:
        return replicates, Refinement(dof)
    fraction = 1.0
    if all(_is_linear(one) and one.n_units >= MIN_STRATUM_UNITS for one in strata):
        chunks = [columns[chunk] for chunk in make_slices(len(columns), replicates.block_shape[0])]
        task = partial(_compute_split_moments, strata)
        moments = sum(executor.map_tasks(task, chunks, "Reading", portable=True))
        fraction = estimate_skew_fraction(np.asarray(moments), min(unit_counts))

    def convert_strata(kind: type[SignedStratum], n_resamples: int) -> MomentReplicates:
        parts = [
            kind(part.stratum, replace(part.weights, n_resamples=n_resamples), fraction=fraction)
            for part in replicates.strata
        ]
        return replace(replicates, strata=tuple(parts))

    second_level = None
    if min(unit_counts) <= MAX_NESTED_UNITS:
        pooled_count = get_pooled_resample_count(
            replicates.n_resamples, len(columns), min(unit_counts)
        )
        second_level = convert_strata(NestedStratum, pooled_count)
    first_level = convert_strata(SignedStratum, replicates.n_resamples)
    refine_subset = partial(refine_replicates, replicates, executor=executor)
    return first_level, Refinement(dof, second_level, refine_subset)


def describe_symmetrization(replicates: MomentReplicates) -> str:
    """Return a sentence for the methods paragraph, or nothing if no signs were flipped."""
    part = replicates.strata[0]
    if not isinstance(part, SignedStratum) or part.fraction == 1:
        return ""
    return (
        f" Random sign flips scaled the sample skewness by {part.fraction:.2f}, the part that "
        "replicated between half-samples."
    )


@dataclass(frozen=True)
class SignedStratum(WeightedStratum):
    """The first level of `NestedWeights`: features of odd degree take the signs."""

    fraction: float = 1.0  # of the sample skewness that resamples keep

    def compute_totals(self, features: Floats, resamples: slice, units: slice) -> Floats:
        first = self._get_first_level(resamples)
        if self.fraction == 1:
            return self.stratum.sum_features(features, first.counts)[None]
        shape = 1, *features.shape[1:], len(first.counts)
        totals = np.empty(shape, features.dtype)
        for index, degree in enumerate(self.stratum.degrees):
            weights = first.signed_counts if degree % 2 else first.counts
            np.matmul(features[:, index].T, weights.T, out=totals[0, index])
        return totals

    @cached_property
    def _nested_weights(self) -> NestedWeights:
        return NestedWeights(self.weights, self.fraction)

    @property
    def _can_cache(self) -> bool:
        return 8 * self.stratum.n_units * self.weights.n_resamples <= MEMORY_BUDGET

    @cached_property
    def _cached_first_level(self) -> FirstLevel:
        return self._nested_weights.get_first_level(slice(None))

    def _get_first_level(self, resamples: slice) -> FirstLevel:
        if not self._can_cache:
            return self._nested_weights.get_first_level(resamples)
        return FirstLevel(*(weights[resamples] for weights in self._cached_first_level))


@dataclass(frozen=True)
class NestedStratum(SignedStratum):
    """The second level, whose shifts are measured from the first-level estimates."""

    def compute_totals(self, features: Floats, resamples: slice, units: slice) -> Floats:
        first, second = self._get_first_level(resamples), self._get_second_level(resamples)
        if not _is_linear(self.stratum):
            levels = second.counts, first.counts
            return np.stack([self.stratum.sum_features(features, counts) for counts in levels])

        def sum_feature(index: int | None, weights: Floats) -> Floats:
            return weights.sum(axis=1) if index is None else features[:, index].T @ weights.T

        # A copy of a unit with count c and sum x contributes s2 * (s1 * x - mean * c).
        c, x, cc, cx, xx = _get_feature_layout(self.stratum)
        with np.errstate(all="ignore"):  # A resample may contain none of a column's rows.
            mean = sum_feature(x, first.signed_counts) / sum_feature(c, first.counts)
            totals = np.empty((1, features.shape[1], *mean.shape), features.dtype)
            for index in {c, cc} - {None}:
                totals[0, index] = sum_feature(index, second.counts)
            for index, count_index in {x: c, cx: cc}.items():
                totals[0, index] = sum_feature(index, second.both_signs)
                totals[0, index] -= mean * sum_feature(count_index, second.second_signs)
            cross = mean * sum_feature(cc, second.counts)
            cross -= sum_feature(cx, 2 * second.first_signs)
            cross *= mean
            np.add(sum_feature(xx, second.counts), cross, out=totals[0, xx])
        return totals

    def compute_moments(self, totals: Floats, columns: Ints) -> tuple[Floats, Floats]:
        shift, variance = super().compute_moments(totals[:1], columns)
        if not _is_linear(self.stratum):
            shift -= super().compute_moments(totals[1:], columns)[0]
        return shift, variance

    @cached_property
    def _cached_second_level(self) -> SecondLevel:
        return self._nested_weights.get_second_level(slice(None))

    def _get_second_level(self, resamples: slice) -> SecondLevel:
        if not self._can_cache:
            return self._nested_weights.get_second_level(resamples)
        return SecondLevel(*(weights[resamples] for weights in self._cached_second_level))


class _FeatureLayout(NamedTuple):
    """The indices of a mean's features; None for the constant 1."""

    counts: int | None
    sums: int
    squared_counts: int | None
    products: int
    squared_sums: int


def _get_feature_layout(stratum: Stratum) -> _FeatureLayout:
    if isinstance(stratum, CompleteRowStratum):
        return _FeatureLayout(None, 0, None, 0, 1)
    if isinstance(stratum, ClusterStratum):
        return _FeatureLayout(0, 1, 2, 3, 4)
    return _FeatureLayout(0, 1, 0, 1, 2)


def _is_linear(stratum: Stratum) -> bool:
    """Return whether the stratum is one mean, so that its units can change sign."""
    return len(stratum.terms) == 1 and isinstance(stratum.terms[0], MeanTerm)


def _compute_split_moments(strata: list[Stratum], columns: Ints) -> Floats:
    contributions: list[Floats] = []
    for stratum in strata:
        features = stratum.compute_features(slice(0, stratum.n_units), columns, np.float32)
        layout = _get_feature_layout(stratum)
        count = stratum.n_units if layout.counts is None else features[:, layout.counts].sum(axis=0)
        contributions.append(features[:, layout.sums] / count)
    # The splits are the same for every seed, so that the fraction is a function of the data.
    return compute_split_moments(contributions, make_generator(0))
