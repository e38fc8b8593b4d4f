"""The observed estimates and statistics, and which calibration suits each of them."""

from dataclasses import dataclass, fields
from enum import StrEnum
from functools import partial
from typing import Self

import numpy as np

from maxboot.core.data.exclusions import Exclusion, ExclusionReason
from maxboot.core.data.tables import is_constant
from maxboot.core.resampling.executors import Executor
from maxboot.linear_model.least_squares import LeastSquares
from maxboot.linear_model.outcomes import Outcomes
from maxboot.linear_model.sandwich import Sandwich
from maxboot.linear_model.statistics import (
    compute_classical_covariance,
    compute_f_tests,
    compute_t_tests,
)
from maxboot.linear_model.support import (
    MIN_SUPPORT,
    count_effective_clusters,
    count_effective_units,
    count_support,
)
from maxboot.utils.chunking import make_slices
from maxboot.utils.types import Floats, Ints, Mask

MIN_EXPECTED_EVENTS = 10
"""With fewer events among its effective rows, a sandwich variance is too often near zero."""
MIN_STABLE_EVENTS, MIN_STABLE_ROWS = 50, 30
"""With fewer events or observed rows, a column's replicates have far heavier tails than others'."""
MIN_UNBIASED_CLUSTERS, MIN_BOOTSTRAP_CLUSTERS = 8, 4
"""A dominant cluster's residuals hide its own effect, from CR2 and from the resamples alike.

With fewer effective clusters than the first number, the jackknife (CR3) bounds the variance from
below. With fewer than the second, Student's t also replaces the bootstrap.
"""
MIN_BULK_FRACTION = 0.02
"""Outliers dominate a column if rows within one standard deviation hold less of its variance."""


class LinearExclusionReason(StrEnum):
    UNIDENTIFIED = "it is not identified (collinear with other terms, or a level has no rows)"
    NO_RESIDUAL_DOF = "the model has as many parameters as rows"
    EXACT_FIT = "the model fits it exactly"
    ZERO_VARIANCE = "it has no residual variation in the rows that the contrast compares"
    SINGLE_UNIT = "it depends on a single row or cluster"
    SMALL_LEVEL = f"a level has fewer than {MIN_SUPPORT} rows or clusters, too few for an F test"


SMALL_LEVEL_HINT = 'Pass compare="pairs" or, without clusters, bootstrap="permutation".'


@dataclass(frozen=True)
class ObservedTests:
    """Arrays of shape (outcomes, tests), in the outcomes' units.

    For an F test, ``estimate`` is the root mean square of the tested terms' fitted values.
    """

    estimate: Floats
    std_error: Floats
    scale: Floats  # the divisor of a t statistic; the longest semi-axis for an F statistic of 1
    statistic: Floats
    n_rows: Ints
    dof: Floats  # of the Student t reference that replaces the bootstrap, or else NaN
    has_small_support: Mask
    uses_jackknife: Mask
    is_unstable: Mask
    reasons: np.typing.NDArray[np.object_]  # a StrEnum, or None

    @classmethod
    def allocate_arrays(cls, shape: tuple[int, int]) -> Self:
        numbers = {
            name: np.full(shape, np.nan)
            for name in ("estimate", "std_error", "scale", "statistic", "dof")
        }
        return cls(
            **numbers,
            n_rows=np.zeros(shape, np.intp),
            has_small_support=np.zeros(shape, bool),
            uses_jackknife=np.zeros(shape, bool),
            is_unstable=np.zeros(shape, bool),
            reasons=np.full(shape, None),
        )

    @property
    def excluded(self) -> dict[int, Exclusion]:
        reasons, hints = self.reasons.ravel(), {LinearExclusionReason.SMALL_LEVEL: SMALL_LEVEL_HINT}
        return {
            index: Exclusion(reasons[index], hint=hints.get(reasons[index]))
            for index in np.flatnonzero(reasons).tolist()
        }

    def assign_rows(self, positions: Ints | slice, part: Self) -> None:
        for item in fields(self):
            getattr(self, item.name)[positions] = getattr(part, item.name)

    def exclude_tests(self, mask: Mask | bool, reason: StrEnum) -> None:
        """Exclude the tests in ``mask`` that have no earlier reason."""
        self.reasons[mask & ~self.reasons.astype(bool)] = np.array(reason, object)


def estimate_tests(outcomes: Outcomes, executor: Executor, is_permutation: bool) -> ObservedTests:
    """Fit every outcome. A permutation test needs no Student t reference for small samples."""
    observed = ObservedTests.allocate_arrays((outcomes.count, len(outcomes.design.model.tests)))
    chunks = make_slices(outcomes.count, outcomes.chunk_size)
    task = partial(_estimate_chunk, outcomes, is_permutation)
    parts = executor.map_tasks(task, chunks, "Fitting", portable=True)
    for chunk, part in zip(chunks, parts, strict=True):
        observed.assign_rows(chunk, part)
    return observed


def _estimate_chunk(outcomes: Outcomes, is_permutation: bool, chunk: slice) -> ObservedTests:
    columns = np.arange(chunk.start, chunk.stop)
    observed = ObservedTests.allocate_arrays((len(columns), len(outcomes.design.model.tests)))
    for positions, design, values in outcomes.read_groups(columns):
        part = ObservedTests.allocate_arrays((len(positions), observed.estimate.shape[1]))
        part.n_rows[:] = len(values)
        if design is None:
            part.exclude_tests(True, ExclusionReason.ALL_MISSING)
        elif design.residual_dof <= 0:
            part.exclude_tests(True, LinearExclusionReason.NO_RESIDUAL_DOF)
        else:
            _estimate_group(design, values, is_permutation, part)
        observed.assign_rows(positions, part)
    return observed


def _estimate_group(
    design: LeastSquares, values: Floats, is_permutation: bool, out: ObservedTests
) -> None:
    model, fit = design.model, design.fit_outcomes(values)
    starts = [test.start for test in model.tests]
    minimum, maximum = values.min(axis=0), values.max(axis=0)
    residual_norm = np.sqrt(np.einsum("ij,ij->j", fit.residuals, fit.residuals))
    support = np.minimum.reduceat(count_support(design), starts)
    is_identified = np.logical_and.reduceat(design.is_identified, starts)
    out.exclude_tests(is_constant(minimum, maximum)[:, None], ExclusionReason.CONSTANT)
    out.exclude_tests(~is_identified, LinearExclusionReason.UNIDENTIFIED)
    out.exclude_tests(
        (residual_norm <= fit.rounding_norm)[:, None], LinearExclusionReason.EXACT_FIT
    )
    out.exclude_tests(support <= 1, LinearExclusionReason.SINGLE_UNIT)

    needs_classical = np.zeros_like(out.is_unstable)
    if not is_permutation:
        needs_classical = _choose_calibration(design, values / fit.scale, support, out)
    floors = [(compute_classical_covariance(design, residual_norm), needs_classical)]
    if out.uses_jackknife.any():
        jackknife = Sandwich.from_design(design, model.units, "HC3")
        floors.append((jackknife.compute_covariance(fit.residuals), out.uses_jackknife))
    compute_tests = compute_f_tests if model.is_joint else compute_t_tests
    out.estimate[:], out.std_error[:], out.scale[:], out.statistic[:] = compute_tests(
        design, fit, floors
    )
    out.exclude_tests(~np.isfinite(out.statistic), LinearExclusionReason.ZERO_VARIANCE)


def _choose_calibration(
    design: LeastSquares, values: Floats, support: Ints, out: ObservedTests
) -> Mask:
    """Mark the tests that a plain bootstrap fails. Return those that need a classical floor."""
    model, n_rows = design.model, len(values)
    take_smallest = partial(np.minimum.reduceat, indices=[test.start for test in model.tests])
    ties = [np.sum(values == extreme, axis=0) for extreme in (values.min(0), values.max(0))]
    event_count = (n_rows - np.maximum(*ties))[:, None]
    is_sparse = 2 * event_count <= n_rows
    effective_rows = take_smallest(count_effective_units(design, np.arange(n_rows)))
    has_rare_events = is_sparse & (event_count * effective_rows < MIN_EXPECTED_EVENTS * n_rows)
    effective_clusters = take_smallest(count_effective_clusters(design))

    has_small_support = support < MIN_SUPPORT
    needs_classical: Mask = has_small_support | has_rare_events
    out.has_small_support[:] = has_small_support
    out.uses_jackknife[:] = ~has_small_support & (effective_clusters < MIN_UNBIASED_CLUSTERS)
    out.is_unstable[:] = has_rare_events | (is_sparse & (event_count < MIN_STABLE_EVENTS))
    all_rows = len(model.X) if model.sample_weight is None else np.sum(model.sample_weight > 0)
    is_mostly_missing = n_rows < min(MIN_STABLE_ROWS, all_rows / 2)
    out.is_unstable[_is_dominated_by_outliers(values) | is_mostly_missing] = True
    if model.is_joint:
        out.exclude_tests(out.has_small_support, LinearExclusionReason.SMALL_LEVEL)
        return needs_classical
    is_dominated = effective_clusters < MIN_BOOTSTRAP_CLUSTERS
    dof = np.select(
        [has_small_support, is_dominated],
        [support, MIN_BOOTSTRAP_CLUSTERS],
        count_effective_units(design, model.units[design.rows]),
    )
    out.dof[:] = np.where(
        needs_classical | is_dominated, np.clip(dof - 1, 1, design.residual_dof), np.nan
    )
    return needs_classical


def _is_dominated_by_outliers(values: Floats) -> Mask:
    squares = np.square(values - values.mean(axis=0))
    mean_square = squares.mean(axis=0)
    bulk = np.einsum("ij,ij->j", squares, squares < mean_square) / len(values)
    # One outlier alone moves the mean, which leaves 1 / rows of the variance in the bulk.
    return np.asarray(bulk < (MIN_BULK_FRACTION + 1 / len(values)) * mean_square)
