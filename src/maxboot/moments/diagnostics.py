"""Classification of columns by their profiles: bootstrapped, tested exactly, or excluded."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self

import numpy as np

from maxboot.core.data.exclusions import Exclusion, ExclusionReason
from maxboot.core.data.sources import Source
from maxboot.moments.options import Options
from maxboot.moments.profiles import ColumnProfile, iterate_profiles
from maxboot.moments.proportions import EventCounts, Layout, count_events
from maxboot.utils.errors import InputError
from maxboot.utils.types import Floats, Ints, Mask

MIN_EVENTS = 6
SMALL_SAMPLE_SIZE = 30
MAX_MAGNITUDE, MAX_RAW_MAGNITUDE = 1e140, 1e15
"""Squares must be finite and nonzero in float64 or, without studentization, in float32."""


class MomentExclusionReason(StrEnum):
    TOO_FEW_EVENTS = f"fewer than {MIN_EVENTS} of its values differ from the rest"
    TOO_FEW_UNITS = "it has values in too few rows or clusters"
    ZERO_STANDARD_ERROR = "its standard error is zero"
    PERFECT_WITH_TIES = "its correlation is perfect, which so few tied values can be by chance"
    MISSING_ESTIMATE = "its estimate is missing"
    EXCLUDED_VARIABLE = "it involves"


@dataclass
class ColumnDiagnostics:
    """``centers`` and ``variances`` hold each sample's means and their squared standard errors."""

    centers: Floats
    variances: Floats
    imputed_variance: Floats  # for a sample with too few events to estimate its own
    is_unstable: Mask
    has_ties: Mask
    sizes: Floats  # of the last sample
    excluded: dict[int, Exclusion] = field(default_factory=dict)
    exact_columns: Ints = field(default_factory=lambda: np.empty(0, np.intp))
    event_counts: EventCounts | None = None  # of ``exact_columns``
    two_valued_count: int = 0
    omitted_count: int = 0

    @classmethod
    def from_sources(
        cls,
        sources: Sequence[Source],
        options: Options,
        min_size: int,
        layout: Layout | None = None,
        is_correlation: bool = False,
    ) -> Self:
        """Columns need ``min_size`` values in each sample. A ``layout`` enables exact tests."""
        shape = len(sources), sources[0].shape[1]
        self = cls(
            centers=np.empty(shape),
            variances=np.empty(shape),
            imputed_variance=np.zeros(shape[1]),
            is_unstable=np.zeros(shape[1], bool),
            has_ties=np.zeros(shape[1], bool),
            sizes=np.empty(shape[1], np.float32),
        )
        allows_exact_tests = options.requires_nonzero_variance and not options.has_grouped_rows
        exact_chunks, count_chunks, ordinal_count = [], [], 0
        for columns, samples in iterate_profiles(sources, options.executor):
            for sample in samples:
                _check_magnitudes(sample, options)
            self._record_moments(columns, samples, sources, options)
            has_values = self._exclude_incomplete(columns, samples, min_size)
            if not is_correlation:  # Its products may be constant while both factors vary.
                self._exclude_constant(columns, samples, options, is_paired=layout == "paired")
                self._handle_rare_events(columns, samples, options, has_values)
            if allows_exact_tests and layout:
                selected = [sample.select_columns(has_values) for sample in samples]
                is_two_valued, is_rare, counts = count_events(selected, layout)
                self.two_valued_count += int(is_two_valued.sum())
                exact_chunks.append(columns[has_values][is_rare])
                count_chunks.append(counts)
                ordinal_count += int(samples[0].is_ordinal.sum())
        # Among counts or ratings, a column may have only two values by chance. The binomial test
        # would then be invalid, unlike the tests that compare two samples.
        if exact_chunks and (layout != "one" or self.two_valued_count >= ordinal_count):
            self.exact_columns = np.concatenate(exact_chunks)
            self.event_counts = EventCounts(*np.concatenate(count_chunks, axis=1))
            self.imputed_variance[self.exact_columns] = 0
            for column in self.exact_columns.tolist():
                self.excluded.pop(column, None)
        return self

    def exclude_columns(self, columns: Ints, reason: StrEnum) -> None:
        """Record ``reason`` for those of ``columns`` that are not excluded yet."""
        exclusion = Exclusion(reason)
        for column in columns.tolist():
            self.excluded.setdefault(column, exclusion)

    def _record_moments(
        self,
        columns: Ints,
        samples: list[ColumnProfile],
        sources: Sequence[Source],
        options: Options,
    ) -> None:
        for index, (sample, source) in enumerate(zip(samples, sources, strict=True)):
            n_rows = source.shape[0]
            is_incomplete = (sample.size > 0) & (sample.size < n_rows)
            if is_incomplete.any() and options.nan_policy == "raise":
                source.reject_missing(columns[is_incomplete])
            self.omitted_count += int((n_rows - sample.size[is_incomplete]).sum())
            self.centers[index, columns], self.sizes[columns] = sample.mean, sample.size
            self.variances[index, columns] = sample.variance / np.maximum(sample.size, 1)
            is_mostly_missing = sample.size < min(SMALL_SAMPLE_SIZE, n_rows / 2)
            if options.studentize:
                self.is_unstable[columns] |= is_mostly_missing
            if options.requires_nonzero_variance:
                self.is_unstable[columns] |= sample.has_unstable_variance
            self.has_ties[columns] |= np.maximum(sample.low_count, sample.high_count) > 2

    def _exclude_incomplete(
        self, columns: Ints, samples: list[ColumnProfile], min_size: int
    ) -> Mask:
        """Exclude the columns with too few values, and return the mask of the others."""
        sizes = np.array([sample.size for sample in samples], int)
        self.exclude_columns(columns[sizes.max(axis=0) == 0], ExclusionReason.ALL_MISSING)
        has_values: Mask = sizes.min(axis=0) >= min_size
        for column, counts in zip(columns[~has_values], sizes.T[~has_values], strict=True):
            detail = f"({' and '.join(map(str, counts))}; the minimum is {min_size})"
            exclusion = Exclusion(MomentExclusionReason.TOO_FEW_UNITS, detail)
            self.excluded.setdefault(int(column), exclusion)
        return has_values

    def _exclude_constant(
        self, columns: Ints, samples: list[ColumnProfile], options: Options, is_paired: bool
    ) -> None:
        is_constant = np.all([sample.is_constant for sample in samples], axis=0)
        # A constant difference other than zero can be tested by permutation.
        if options.is_permutation and (is_paired or len(samples) == 2):
            is_constant &= samples[0].mean == (0 if is_paired else samples[1].mean)
        self.exclude_columns(columns[is_constant], ExclusionReason.CONSTANT)

    def _handle_rare_events(
        self, columns: Ints, samples: list[ColumnProfile], options: Options, has_values: Mask
    ) -> None:
        if not options.requires_nonzero_variance:
            return
        event_counts = [sample.event_count for sample in samples]
        min_events = np.minimum(MIN_EVENTS, sum(sample.size for sample in samples))
        has_few_events = sum(event_counts) < min_events
        self.exclude_columns(columns[has_few_events], MomentExclusionReason.TOO_FEW_EVENTS)
        for sample, other, event_count in zip(samples, samples[::-1], event_counts, strict=True):
            # A sample with almost no events gets at least the other sample's variance.
            is_imputed = has_values & (event_count < np.minimum(MIN_EVENTS, sample.size))
            deficit = np.maximum(other.variance - sample.variance, 0)[is_imputed]
            self.imputed_variance[columns[is_imputed]] += deficit / sample.size[is_imputed]


def _check_magnitudes(sample: ColumnProfile, options: Options) -> None:
    limit = MAX_MAGNITUDE if options.studentize else MAX_RAW_MAGNITUDE
    magnitudes = np.maximum(np.abs(sample.low), np.abs(sample.high))[sample.size > 0]
    extreme = magnitudes[(magnitudes > limit) | ((magnitudes > 0) & (magnitudes < 1 / limit))]
    if len(extreme):
        raise InputError(
            f"The largest magnitude in each column, and in each product of columns, must be "
            f"between {1 / limit:.0e} and {limit:.0e}; got {extreme[0]:.3g}.",
            value=float(extreme[0]),
            hint="Rescale the data, or replace a missing-value code with NaN.",
        )


@dataclass(frozen=True)
class VariableDiagnostics:
    """The columns of a table whose products will be analyzed."""

    center: Floats
    scale: Floats  # the root mean square deviation, with missing cells as 0; 1 if that is 0
    is_unstable: Mask
    excluded: dict[int, Exclusion]
    omitted_count: int

    @classmethod
    def from_source(cls, source: Source, options: Options) -> Self:
        diagnostics = ColumnDiagnostics.from_sources([source], options, 2)
        sizes = diagnostics.sizes.astype(float)
        scale = np.sqrt(diagnostics.variances[0] * sizes * (sizes - 1).clip(0) / source.shape[0])
        scale = np.where(scale > 0, scale, 1)
        return cls(
            diagnostics.centers[0],
            scale,
            diagnostics.is_unstable,
            diagnostics.excluded,
            diagnostics.omitted_count,
        )
