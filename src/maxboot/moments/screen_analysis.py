"""The analyses behind `screen`: one for the intervals and, where it gains power, one for tests."""

from dataclasses import replace

import numpy as np

from maxboot.core.data.sources import ArraySource
from maxboot.moments.analysis import analyze_problem
from maxboot.moments.derived_sources import ResponseProductSource, SharedSource
from maxboot.moments.diagnostics import VariableDiagnostics
from maxboot.moments.options import Options
from maxboot.moments.problem import Problem
from maxboot.moments.screen_permutation import run_permutation_test
from maxboot.moments.screen_pilot import compute_mean_products, compute_pilot_residuals
from maxboot.moments.screening import Screening, SeparatelyTestedScreening
from maxboot.utils.errors import InputError

MAX_CORRELATION_TEST_ROWS = 1000
"""With more independent rows, the statistics of a covariance and a correlation differ by under 3%
at a critical value of 5, and the former takes a fifth of the matrix products."""


def run_screening(
    table: ArraySource,
    response: ArraySource,
    is_fixed: bool,
    is_correlation: bool,
    requested: Options,
) -> Screening:
    options = replace(requested, bootstrap="empirical") if requested.is_permutation else requested
    outcome = VariableDiagnostics.from_source(response, options)
    if outcome.excluded:
        raise InputError(f"y can't be screened against: {outcome.excluded[0]}.", parameter="y")
    columns = VariableDiagnostics.from_source(table, options)
    # Missing cells were checked in X and y themselves, where the message can name them.
    options = replace(options, nan_policy="omit")

    n_rows, n_columns = table.shape
    centered = response.read_block(slice(None), np.arange(1))[:, 0] - outcome.center
    unit_scale = np.broadcast_to(1.0, n_columns)
    products = ResponseProductSource(SharedSource(table), columns.center, unit_scale, centered)
    standardized = replace(products, scale=columns.scale, response=centered / outcome.scale)
    subject = "each column's {} with the response, under a {} design"
    problem = Problem(
        sources=(products,),
        names=table.names,
        null=np.broadcast_to(0.0, n_columns),
        noun="association",
        subject=subject.format("covariance", "fixed" if is_fixed else "random"),
        is_covariance=not is_fixed,
        has_common_variable=not columns.omitted_count,
        is_unstable=columns.is_unstable | outcome.is_unstable,
        excluded=columns.excluded,
    )
    correlations = replace(
        problem, sources=(standardized,), subject=subject.format("correlation", "random")
    )
    if is_correlation:
        problem = correlations.to_correlations(options.executor)
    elif is_fixed:
        estimate = compute_mean_products(products, options.executor)
        pilot_products = replace(products, scale=columns.scale)
        residuals = compute_pilot_residuals(pilot_products, options.executor)
        sources = (replace(products, response=residuals),)
        problem = replace(problem, sources=sources, estimate=estimate)
    estimation = analyze_problem(problem, options)

    if requested.is_permutation:
        permuted = standardized if is_correlation or options.studentize else products
        tests = run_permutation_test(permuted, table.names, columns.excluded, requested)
        return SeparatelyTestedScreening.from_parts(tests, estimation, tests_correlation=False)
    has_few_units = options.has_grouped_rows or n_rows <= MAX_CORRELATION_TEST_ROWS
    if (
        problem.is_covariance
        and has_few_units
        and options.studentize
        and options.bootstrap != "wild"
    ):
        tests = analyze_problem(correlations.to_correlations(options.executor), options)
        return SeparatelyTestedScreening.from_parts(tests, estimation, tests_correlation=True)
    return estimation.as_kind(Screening)
