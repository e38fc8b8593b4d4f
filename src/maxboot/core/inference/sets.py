"""Tests of sets of columns, with one familywise error rate over the sets."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from maxboot.core.inference.groups import HypothesisGroups
from maxboot.core.inference.max_family import TIE_TOLERANCE, MaxFamily
from maxboot.core.inference.orientation import Orientation
from maxboot.core.inference.quantiles import compute_p_values
from maxboot.core.inference.step_down import count_exceedances
from maxboot.core.resampling.reducers import Block
from maxboot.core.resampling.replicates import StoredReplicates, reduce_columns
from maxboot.utils.jit import compile_kernel
from maxboot.utils.memory import require_memory
from maxboot.utils.types import Floats, Ints

type SetStatistic = Literal["sum", "max"]

SUM_SATURATION = 8.0
"""A term of the sum is ``s * log(1 + t**2 / s)``, so that no single column dominates it."""


class SetTests(NamedTuple):
    p_value: Floats
    p_adjusted: Floats


def compute_set_tests(
    groups: HypothesisGroups, members: list[Ints], statistic: SetStatistic
) -> SetTests:
    """Test sets of tested columns. An empty set gets NaN.

    Columns with marginal tests have no replicates. They join by Bonferroni's inequality, with a
    fraction of the error rate that is proportional to their number.
    """
    families = [family for family in groups.families if isinstance(family, MaxFamily)]
    is_resampled = np.zeros(groups.n_columns, bool)
    for family in families:
        is_resampled[family.columns] = True
    resampled = [columns[is_resampled[columns]] for columns in members]
    sizes, resampled_sizes = (np.array(list(map(len, sets))) for sets in (members, resampled))
    union = np.unique(np.concatenate(members))

    marginal = groups.get_p_values()
    smallest = np.array([marginal[own[~is_resampled[own]]].min(initial=1) for own in members])
    p_value, p_adjusted = smallest * sizes, smallest * len(union)
    if len(indices := np.flatnonzero(resampled_sizes)):
        tests = _test_resampled_sets(families, [resampled[index] for index in indices], statistic)
        own_fraction = resampled_sizes[indices] / sizes[indices]
        p_value[indices] = np.minimum(p_value[indices], tests.p_value / own_fraction)
        scaled = tests.p_adjusted / is_resampled[union].mean()
        p_adjusted[indices] = np.minimum(p_adjusted[indices], scaled)
    p_value = np.where(sizes > 0, p_value.clip(max=1), np.nan)
    return SetTests(p_value, np.maximum(p_adjusted.clip(max=1), p_value))


def _test_resampled_sets(
    families: list[MaxFamily], members: list[Ints], statistic: SetStatistic
) -> SetTests:
    n_resamples, is_sum = families[0].replicates.n_resamples, statistic == "sum"
    require_memory(
        16 * len(members) * n_resamples,
        f"The replicates of {len(members):,} sets",
        "Test fewer sets, or lower n_resamples.",
    )
    all_members = np.concatenate(members)
    order = np.argsort(all_members, kind="stable")
    set_indices = np.repeat(np.arange(len(members)), list(map(len, members)))[order]
    # The last column of the totals is the observed value.
    totals = np.full((len(members), n_resamples + 1), 0 if is_sum else -np.inf, np.float32)
    combine = np.add if is_sum else np.maximum
    for family in families:
        if not len(columns := np.intersect1d(family.columns, all_members)):
            continue
        estimates, orientation = family.estimates, family.orientation
        unit = float(np.median(estimates.get_statistic_spread(columns)))
        shape = len(members), n_resamples
        reducer = _SetReducer(all_members[order], set_indices, orientation, unit, is_sum, shape)
        replicated = reduce_columns(family.replicates, reducer, columns, family.resampler)
        statistics = orientation.to_replicate_scale(estimates.statistic[columns])
        observed = reducer.reduce_block([statistics[:, None]], Block(slice(0, 1), columns))
        combine(totals, np.hstack([replicated, observed]), out=totals)

    # The cube root makes a sum of squares nearly normal (Wilson and Hilferty), so that sets of
    # all sizes compete on one scale. Including the observed value keeps a permutation test exact.
    totals = np.cbrt(totals)
    totals -= totals.mean(axis=1, keepdims=True)
    totals /= totals.std(axis=1, keepdims=True).clip(1e-30)
    indices = np.arange(len(members))
    thresholds = Orientation("greater").make_thresholds(
        totals[:, -1].astype(float), 25 * TIE_TOLERANCE, 1.0
    )
    stored = StoredReplicates(indices, totals[:, :-1])
    counts = count_exceedances(stored, indices, thresholds, families[0].resampler)
    return SetTests(*(compute_p_values(own, n_resamples) for own in counts[:2]))


@dataclass(frozen=True)
class _SetReducer:
    """Reduce the oriented replicates of each set's columns to their sum of squares or maximum."""

    member_columns: Ints  # sorted, with one entry for each membership
    set_indices: Ints
    orientation: Orientation
    unit: float
    is_sum: bool
    shape: tuple[int, int]

    def reduce_block(self, values: Iterable[Floats], block: Block) -> Floats:
        totals = self._allocate_totals(block.resamples.stop - block.resamples.start)
        starts = np.searchsorted(self.member_columns, block.columns, "left")
        stops = np.searchsorted(self.member_columns, block.columns, "right")
        offset = 0
        for array in values:
            terms = self.orientation.orient_values(array / np.float64(self.unit))
            terms = np.nan_to_num(terms, nan=np.inf).clip(-1e15, 1e15).astype(np.float32)
            if self.is_sum:
                terms = np.log1p(np.square(terms.clip(0)) / SUM_SATURATION)
            rows = slice(offset, offset + len(array))
            _accumulate_sets(
                terms, starts[rows], stops[rows], self.set_indices, self.is_sum, totals
            )
            offset = rows.stop
        return totals

    def merge_blocks(self, partials: Iterator[tuple[Block, Floats]]) -> Floats:
        totals = self._allocate_totals(self.shape[1])
        combine = np.add if self.is_sum else np.maximum
        for block, part in partials:
            combine(totals[:, block.resamples], part, out=totals[:, block.resamples])
        return totals

    def _allocate_totals(self, n_resamples: int) -> Floats:
        return np.full((self.shape[0], n_resamples), 0 if self.is_sum else -np.inf, np.float32)


@compile_kernel
def _accumulate_sets(
    terms: Floats, starts: Ints, stops: Ints, set_indices: Ints, is_sum: bool, totals: Floats
) -> None:
    for row in range(len(terms)):
        for membership in range(starts[row], stops[row]):
            total = totals[set_indices[membership]]
            for resample in range(len(total)):
                current, term = total[resample], terms[row, resample]
                total[resample] = current + term if is_sum else max(current, term)
