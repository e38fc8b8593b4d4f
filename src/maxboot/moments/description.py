"""The methods paragraph and the notes of a result."""

from dataclasses import replace

from maxboot.core.resampling.resampler import Resampler
from maxboot.moments.diagnostics import SMALL_SAMPLE_SIZE
from maxboot.moments.options import Options
from maxboot.moments.problem import Problem
from maxboot.moments.proportions import TEST_NAMES
from maxboot.moments.units import ResamplingUnits
from maxboot.utils.formatting import format_count
from maxboot.utils.types import Mask


def describe_method(
    problem: Problem, options: Options, units: ResamplingUnits, is_resampled: bool, has_exact: bool
) -> str:
    sentences = [f"We estimated {problem.subject}."]
    if is_resampled:
        statistic = "studentized in each resample" if options.studentize else "not studentized"
        scheme = _describe_scheme(options, units)
        sentences.append(f"The statistics, {statistic}, were recomputed for {scheme}.")
    if is_resampled and problem.row_weights is not None:
        sentences.append(
            "Each resample took one Newton step, with each row's share of the information "
            "estimated from the pooled magnitudes of the influences."
        )
    if has_exact and problem.layout:
        test_name = TEST_NAMES[problem.layout]
        sentences.append(f"Two-valued columns with few events were given {test_name}.")
    return " ".join(sentences)


def describe_tail_bounds(column_count: int) -> str:
    return (
        f" For {format_count(column_count, 'skewed column')}, the side of the long tail was at "
        "least as conservative as a test under a shifted lognormal model."
    )


def _describe_scheme(options: Options, units: ResamplingUnits) -> str:
    codes = units.pool_samples().codes
    weights = replace(units.weights, clusters=codes[0] if codes else None)
    scheme = Resampler(weights).describe_weights(units.noun)
    if options.is_permutation:
        scheme += "" if len(units.counts) == 2 else " (sign flips)"
        scheme += f", under the null that {_describe_permutation_null(units)}"
    else:
        scheme += f" (the {'empirical' if options.resamples_rows else 'wild'} bootstrap)"
    if len(units.counts) == 2:
        scheme += f"; the samples have {units.counts[0]:,} and {units.counts[1]:,} {units.noun}s"
    return scheme


def make_notes(
    problem: Problem,
    options: Options,
    units: ResamplingUnits,
    omitted_count: int,
    is_unstable: Mask,
) -> tuple[str, ...]:
    notes = list(problem.notes)
    if omitted_count:
        notes.append(f"Left out {format_count(omitted_count, 'missing value')}, column by column.")
    if omitted_count and problem.is_influence:
        notes.append(
            "Each column of influence must be scaled by its own number of observed rows. If it is "
            "scaled by the total number of rows, pass 0 in place of NaN."
        )
    if 0 < (unstable_count := int(is_unstable.sum())) < len(is_unstable):
        notes.append(
            f"Rare events, outliers or missing cells dominate "
            f"{format_count(unstable_count, 'estimate')}. These have separate critical values, so "
            "that they don't widen the other intervals."
        )
    if options.block_length == "auto":
        sizes = zip(units.row_counts, units.counts, strict=True)
        lengths = " and ".join(f"{round(rows / count, 1):,g}" for rows, count in sizes)
        notes.append(f"The chosen block length is {lengths}.")
    if options.is_permutation:
        notes.append(
            f"These p-values test that {_describe_permutation_null(units)}. Unequal variances or "
            "skewness can make them small when the means are null, and the intervals assume a "
            "location shift."
        )
    elif (
        problem.supports_permutation
        and min(units.counts) < SMALL_SAMPLE_SIZE
        and not units.is_crossed
    ):
        notes.append(
            f"With only {format_count(min(units.counts), units.noun)}, a valid test of means can "
            'have little power. bootstrap="permutation" often has more, but tests a stronger null '
            f"hypothesis: that {_describe_permutation_null(units)}."
        )
    return tuple(notes)


def _describe_permutation_null(units: ResamplingUnits) -> str:
    if len(units.counts) == 2:
        return "the two distributions are identical"
    return "the distribution is symmetric about the null value"
