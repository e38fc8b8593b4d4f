"""The estimates of a problem, their pivot, and any exact tests."""

import numpy as np

from maxboot.core.inference.estimates import Estimates, LinearPivot, Pivot
from maxboot.core.inference.holm_family import HolmFamily
from maxboot.moments.diagnostics import ColumnDiagnostics
from maxboot.moments.options import Options
from maxboot.moments.pivots import AsymmetricPivot, FisherPivot
from maxboot.moments.problem import Problem
from maxboot.moments.proportions import ProportionTests
from maxboot.moments.units import ResamplingUnits
from maxboot.utils.types import Floats

ASYMMETRY_COEFFICIENT = 60
"""An interval is longer away from zero by the factor ``1 + c * (mean / sd)**2 / n``, for this
c and the products' mean and sd. A sample that lacks the largest products understates both the
estimate and its error, which no resample shows. `studies.products` measures the sensitivity."""


def make_estimates(
    problem: Problem,
    options: Options,
    units: ResamplingUnits,
    diagnostics: ColumnDiagnostics,
    inflation: Floats | float,
) -> Estimates:
    estimate = problem.estimate
    if estimate is None:
        estimate = diagnostics.centers[0] - sum(diagnostics.centers[1:])
    variance = (inflation * diagnostics.variances).sum(axis=0) + diagnostics.imputed_variance
    std_error = np.sqrt(variance)
    if diagnostics.event_counts is not None:  # All pairs, or both samples, may be constant.
        counts, columns = diagnostics.event_counts, diagnostics.exact_columns
        std_error[columns] = np.where(
            variance[columns] > 0, std_error[columns], counts.step / counts.size
        )
    if options.is_permutation:  # Keeps the statistic finite when each sample is constant.
        std_error = np.maximum(std_error, 1e-12 * np.abs(estimate))
    scale = None if options.studentize else np.broadcast_to(get_raw_scale(units), len(estimate))
    pivot: Pivot = LinearPivot()
    count = units.counts[0]
    if uses_fisher_scale(problem, options):
        # For Gaussian variables, r**2 / (1 + r**2) is the squared effect size of their products.
        effect_size = estimate**2 / (1 + estimate**2)
        pivot = AsymmetricPivot(FisherPivot(count), 1 + ASYMMETRY_COEFFICIENT * effect_size / count)
    elif problem.is_covariance and options.studentize:
        with np.errstate(divide="ignore", invalid="ignore"):
            effect_size = np.minimum((estimate / std_error) ** 2 / count, 0.5)
        pivot = AsymmetricPivot(pivot, 1 + ASYMMETRY_COEFFICIENT * effect_size / count)
    excluded = diagnostics.excluded
    return Estimates(problem.names, estimate, std_error, problem.null, scale, excluded, pivot)


def make_exact_family(
    problem: Problem, options: Options, diagnostics: ColumnDiagnostics
) -> HolmFamily | None:
    columns, counts = diagnostics.exact_columns, diagnostics.event_counts
    if problem.layout is None or counts is None or not len(columns):
        return None
    if problem.estimate is not None:
        offset = problem.estimate[columns] - diagnostics.centers[0, columns]
        counts = counts._replace(origin=counts.origin + offset)
    return HolmFamily(
        ProportionTests(problem.layout, columns, counts, problem.null),
        options.alternative,
        np.setdiff1d(columns, list(diagnostics.excluded)),
        len(columns) / diagnostics.two_valued_count,
    )


def uses_fisher_scale(problem: Problem, options: Options) -> bool:
    """A difference of two correlations has no variance-stabilizing scale."""
    return problem.is_correlation and options.studentize and len(problem.sources) == 1


def get_raw_scale(units: ResamplingUnits) -> float:
    return float(np.sqrt(sum(1 / count for count in units.row_counts)))
