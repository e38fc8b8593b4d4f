"""The analysis that `means`, `covariances`, `screen` and `from_influence` have in common."""

from dataclasses import replace
from functools import partial

import numpy as np

from maxboot.core.inference.build import build_inference
from maxboot.core.inference.inference import Inference
from maxboot.core.resampling.replicates import Replicates
from maxboot.core.resampling.resampler import Resampler
from maxboot.core.resampling.serial import choose_blocks
from maxboot.moments.derived_sources import PooledSource
from maxboot.moments.description import describe_method, describe_tail_bounds, make_notes
from maxboot.moments.diagnostics import ColumnDiagnostics
from maxboot.moments.double_bootstrap import describe_symmetrization, refine_replicates
from maxboot.moments.estimation import (
    get_raw_scale,
    make_estimates,
    make_exact_family,
    uses_fisher_scale,
)
from maxboot.moments.options import Options
from maxboot.moments.problem import Problem
from maxboot.moments.replicates import MomentReplicates, WeightedStratum
from maxboot.moments.row_weights import estimate_row_weights
from maxboot.moments.sandwich import update_variances
from maxboot.moments.tail_bound import fit_tail_bounds
from maxboot.moments.terms import MeanTerm
from maxboot.moments.units import ResamplingUnits
from maxboot.utils.chunking import BLOCK_ROWS
from maxboot.utils.errors import InputError
from maxboot.utils.types import Floats


def analyze_problem(problem: Problem, options: Options) -> Inference:
    if problem.is_correlation and options.bootstrap == "wild":
        message = 'bootstrap="wild" does not control the error rate for correlations.'
        raise InputError(message, parameter="bootstrap", value="wild", hint="Use the default.")
    row_counts = tuple(source.shape[0] for source in problem.sources)
    units = ResamplingUnits.from_options(row_counts, options)
    diagnostics = ColumnDiagnostics.from_sources(
        problem.sources, options, units.min_count, problem.layout, problem.is_correlation
    )
    diagnostics.excluded |= problem.excluded
    usable = np.delete(np.arange(len(problem.names)), list(diagnostics.excluded))

    inflation: Floats | float = 1.0
    if options.block_length == "auto":
        samples = zip(problem.sources, diagnostics.centers, strict=True)
        choices = [choose_blocks(*sample, usable, options.executor) for sample in samples]
        units = units.with_blocks([choice.n_blocks for choice in choices])
        inflation = np.array([choice.variance_inflation for choice in choices])
    if units.codes or problem.is_correlation:
        update_variances(problem, units, diagnostics, options.executor)
    if problem.is_influence and options.studentize and problem.estimate is not None:
        row_weights = estimate_row_weights(
            problem.sources[0], diagnostics.centers[0], problem.estimate, usable, options.executor
        )
        problem = replace(problem, row_weights=row_weights)

    estimates = make_estimates(problem, options, units, diagnostics, inflation)
    exact = make_exact_family(problem, options, diagnostics)
    is_unstable = diagnostics.is_unstable | problem.is_unstable
    is_unstable[list(diagnostics.excluded)] = is_unstable[diagnostics.exact_columns] = False
    notes = make_notes(problem, options, units, diagnostics.omitted_count, is_unstable)
    lazy_replicates = _make_replicates(problem, options, units, diagnostics)
    is_main = ~is_unstable
    is_main[list(diagnostics.excluded)] = is_main[diagnostics.exact_columns] = False
    del diagnostics  # Its arrays are large when there are millions of columns.

    is_resampled = bool((is_main | is_unstable).any())
    method = describe_method(problem, options, units, is_resampled, exact is not None)
    is_tall = is_resampled and lazy_replicates.is_tall(len(problem.names))
    plain = first_level = lazy_replicates if is_tall else lazy_replicates.copy_inputs()
    refinement = make_guard = None
    if options.bootstrap == "empirical" and options.studentize and options.weights is None:
        first_level, refinement = refine_replicates(
            plain, np.flatnonzero(is_main), options.executor
        )
        method += describe_symmetrization(first_level)
        if _needs_tail_bounds(problem, units):
            source = plain.strata[0].stratum.terms[0].source
            arguments = source, estimates, options.alternative, options.executor
            make_guard = partial(fit_tail_bounds, *arguments)
    replicates: Replicates = first_level
    if is_tall:
        replicates = first_level.store_by_rows(estimates.usable, options.executor)
    result = build_inference(
        estimates,
        replicates,
        Resampler(units.weights, options.executor),
        alternative=options.alternative,
        noun=problem.noun,
        method=method,
        notes=notes,
        exact=exact,
        unstable=np.flatnonzero(is_unstable),
        unstable_replicates=None if is_tall else plain,
        refinement=refinement,
        make_guard=make_guard,
    )
    if guard := result._groups.guard:
        return replace(result, method=result.method + describe_tail_bounds(len(guard.columns)))
    return result


def _needs_tail_bounds(problem: Problem, units: ResamplingUnits) -> bool:
    """The bounds apply to a mean of independent rows, few enough to be read at once."""
    is_one_mean = problem.layout in ("one", "paired") and problem.row_weights is None
    return is_one_mean and not units.codes and units.row_counts[0] <= BLOCK_ROWS


def _make_replicates(
    problem: Problem, options: Options, units: ResamplingUnits, diagnostics: ColumnDiagnostics
) -> MomentReplicates:
    centers, variance = diagnostics.centers, diagnostics.variances.sum(axis=0)
    if options.is_permutation:
        variance += (centers[0] - sum(centers[1:]) - problem.null) ** 2
    variance[variance == 0] = 1
    scale = np.sqrt(variance) if options.studentize else get_raw_scale(units)
    if uses_fisher_scale(problem, options):
        scale = 1.0
    factor, is_complete = np.ones(len(variance)) / scale, not diagnostics.omitted_count

    if options.is_permutation and len(problem.sources) == 2:
        pooled = PooledSource(problem.sources[0], problem.sources[1], problem.null)
        term = MeanTerm(pooled, (centers.sum(axis=0) - problem.null) / 2, factor)
        (stratum,) = units.pool_samples().make_strata([term], is_complete)
        weights = units.make_stratum_weights(0, stratum)
        permuted = WeightedStratum(stratum, weights, first_group_size=units.counts[0])
        return MomentReplicates((permuted,), options.studentize, is_permutation=True)

    factors = [factor, -factor] if len(problem.sources) == 2 else [factor]
    if options.is_permutation:
        centers = problem.null[None]
    terms = problem.make_terms(
        centers, factors, uses_fisher_scale(problem, options), units.is_unbalanced
    )
    is_wild = not options.resamples_rows
    strata = [
        WeightedStratum(stratum, units.make_stratum_weights(index, stratum), is_wild)
        for index, stratum in enumerate(units.make_strata(terms, is_complete))
    ]
    return MomentReplicates(tuple(strata), options.studentize, options.is_permutation)
