"""The sample's sandwich variances, for clusters and for nonlinear terms."""

from dataclasses import replace
from functools import partial

import numpy as np

from maxboot.core.data.exclusions import ExclusionReason
from maxboot.core.resampling.executors import Executor
from maxboot.moments.diagnostics import SMALL_SAMPLE_SIZE, ColumnDiagnostics, MomentExclusionReason
from maxboot.moments.pivots import clip_correlation
from maxboot.moments.problem import Problem
from maxboot.moments.strata import Stratum
from maxboot.moments.units import ResamplingUnits
from maxboot.utils.chunking import make_slices
from maxboot.utils.types import Floats

CHUNK_CELLS = 2**17
"""The rows times the columns that one task holds, for each feature."""


def update_variances(
    problem: Problem, units: ResamplingUnits, diagnostics: ColumnDiagnostics, executor: Executor
) -> None:
    """Replace the variances of independent rows in ``diagnostics``."""
    n_columns = len(problem.names)
    row_variance = diagnostics.variances.sum(axis=0)
    signs = np.array([[1.0], [-1.0]])[: len(problem.sources)]
    factors = list(np.broadcast_to(signs, diagnostics.centers.shape))
    terms = problem.make_terms(diagnostics.centers, factors)
    strata = replace(units, is_crossed=False).make_strata(terms, is_complete=False)
    height = max(stratum.make_unit_chunks()[0].stop for stratum in strata)
    if units.is_crossed:
        strata += units.make_strata(terms, is_complete=False)
    chunks = make_slices(n_columns, CHUNK_CELLS // height)
    evaluate = partial(_evaluate_strata, strata)
    outcomes = executor.map_tasks(evaluate, chunks, "Reading", portable=True)
    for chunk, (variances, unit_counts) in zip(chunks, outcomes, strict=True):
        if units.is_crossed:  # The samples' variances must add up to the joint one.
            variances = variances[-1] / 2
        diagnostics.variances[:, chunk] = np.maximum(np.nan_to_num(variances, posinf=0), 0)
        has_few_units = unit_counts[: len(terms)].min(axis=0) < units.min_count
        columns = chunk.start + np.flatnonzero(has_few_units)
        diagnostics.exclude_columns(columns, MomentExclusionReason.TOO_FEW_UNITS)
    if problem.is_correlation:
        _check_correlations(problem, units, diagnostics)
    else:
        degenerate = np.flatnonzero(diagnostics.variances.sum(axis=0) <= 1e-13 * row_variance)
        diagnostics.exclude_columns(degenerate, ExclusionReason.CONSTANT)


def _check_correlations(
    problem: Problem, units: ResamplingUnits, diagnostics: ColumnDiagnostics
) -> None:
    """Give perfect correlations a positive variance, and exclude any other without one."""
    correlations = np.array([fit.correlation for fit in problem.regressions])
    is_perfect = np.array([fit.is_perfect for fit in problem.regressions])
    counts = np.array(units.counts)[:, None]
    gaussian_variances = (1 - clip_correlation(correlations) ** 2) ** 2 / counts
    diagnostics.variances[is_perfect] = gaussian_variances[is_perfect]
    is_degenerate = diagnostics.variances.sum(axis=0) <= 1e-13 * gaussian_variances.sum(axis=0)
    reasons = MomentExclusionReason
    diagnostics.exclude_columns(np.flatnonzero(is_degenerate), reasons.ZERO_STANDARD_ERROR)
    if min(units.counts) < SMALL_SAMPLE_SIZE:
        is_ambiguous = is_perfect.any(axis=0) & diagnostics.has_ties
        diagnostics.exclude_columns(np.flatnonzero(is_ambiguous), reasons.PERFECT_WITH_TIES)


def _evaluate_strata(strata: list[Stratum], chunk: slice) -> tuple[Floats, Floats]:
    """Return the variances and counts of observed units, each (strata, columns)."""
    columns = np.arange(chunk.start, chunk.stop)
    variances, unit_counts = np.zeros((2, len(strata), len(columns)))
    for index, stratum in enumerate(strata):
        totals = np.zeros((len(stratum.degrees), len(columns), 1))
        for units in stratum.make_unit_chunks():
            features = stratum.compute_features(units, columns, np.float64)
            totals[..., 0] += features.sum(axis=0)
            unit_counts[index] += np.count_nonzero(features[:, 0], axis=0)
        with np.errstate(all="ignore"):
            moments = stratum.compute_moments(totals, columns, stratum.n_units)
        variances[index] = moments.variance[:, 0]
    return variances, unit_counts
