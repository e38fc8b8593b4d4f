"""From a `LinearModel` and its outcomes to an `Inference`."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from maxboot.core.data.options import check_alternative, check_block_length
from maxboot.core.data.sources import ArraySource
from maxboot.core.inference.build import build_inference
from maxboot.core.inference.estimates import Estimates
from maxboot.core.inference.holm_family import HolmFamily
from maxboot.core.inference.inference import Inference
from maxboot.core.resampling.replicates import store_if_small
from maxboot.core.resampling.resampler import Resampler
from maxboot.linear_model.case_weights import MERGED_UNITS, CaseWeights
from maxboot.linear_model.dependence import cluster_by_blocks, cluster_by_small_levels
from maxboot.linear_model.description import describe_method, make_notes, make_wild_caveat
from maxboot.linear_model.estimation import ObservedTests, estimate_tests
from maxboot.linear_model.fixed_design import FixedDesignBootstrap
from maxboot.linear_model.least_squares import LeastSquares
from maxboot.linear_model.model import LinearModel
from maxboot.linear_model.outcomes import Outcomes
from maxboot.linear_model.pairs import PairsBootstrap
from maxboot.linear_model.reference_tests import QuadraticPivot, StudentTests
from maxboot.linear_model.refinement import refine_replicates
from maxboot.linear_model.replicates import LinearReplicates
from maxboot.linear_model.serial import list_outcome_caveats
from maxboot.utils.chunking import BLOCK_ROWS
from maxboot.utils.errors import InputError
from maxboot.utils.types import Alternative, BlockLength, Floats, Ints, Names

type Bootstrap = Literal["auto", "pairs", "wild", "permutation"]

MIN_ROWS_PER_COEFFICIENT = 3
"""A resample holds 63% of the distinct rows, so with fewer it is singular or nearly so."""
MAX_PAIRS_OPERATIONS = 2 * 10**7
"""The multiplications that refitting the design may take in one resample."""


class LinearAnalysis(NamedTuple):
    inference: Inference
    n_rows: Ints  # for each hypothesis
    design: LeastSquares  # of complete outcomes


def analyze_linear_model(
    model: LinearModel,
    source: ArraySource,
    names: Names,
    resampler: Resampler,
    *,
    bootstrap: Bootstrap = "auto",
    alternative: Alternative = "two-sided",
    block_length: BlockLength = None,
    omit_missing: bool = False,
    denominator: ArraySource | None = None,
    noun: str = "coefficient",
    notes: tuple[str, ...] = (),
) -> LinearAnalysis:
    """Test the model's contrasts for every column of ``source``, under one error rate.

    ``names`` has an entry for each outcome and test, in outcome-major order. ``resampler`` holds
    the weights that ``bootstrap`` needs, and multipliers for "auto". The model, not the
    resampler, defines the clusters.
    """
    _check_options(model, bootstrap, alternative, check_block_length(block_length))
    outcomes = Outcomes(source, LeastSquares.from_model(model), omit_missing, denominator)
    inflation: Floats | float = 1.0
    unit_noun = "cluster" if model.clusters else "row"
    if block_length is not None:
        model, inflation = cluster_by_blocks(outcomes, block_length, resampler.executor)
        unit_noun = "block" if model.clusters else "row"
    elif bootstrap != "permutation" and not model.clusters:
        model = cluster_by_small_levels(model)
        unit_noun = "fixed-effect level" if model.clusters else "row"
    outcomes = replace(outcomes, design=replace(outcomes.design, model=model))
    if bootstrap == "auto" and (bootstrap := _choose_bootstrap(outcomes.design)) == "wild":
        notes = (*notes, *make_wild_caveat(outcomes))
    weights = replace(resampler.weights, clusters=model.clusters[0] if model.clusters else None)
    weights = replace(weights, distribution="empirical") if bootstrap == "pairs" else weights
    resampler = replace(resampler, weights=weights)

    observed = estimate_tests(outcomes, resampler.executor, bootstrap == "permutation")
    if block_length is None and not model.clusters:
        notes = (*notes, *list_outcome_caveats(outcomes))
    estimates = _make_estimates(model, observed, names, inflation)
    alternative = "greater" if model.is_joint else alternative
    dof, usable = observed.dof.ravel(), estimates.usable
    resampled, referred = usable[np.isnan(dof[usable])], usable[~np.isnan(dof[usable])]
    is_unstable = observed.is_unstable.ravel()[resampled]
    stable, unstable = resampled[~is_unstable], resampled[is_unstable]
    scheme = (
        PairsBootstrap(CaseWeights.from_model(model, weights))
        if bootstrap == "pairs"
        else FixedDesignBootstrap(weights)
    )
    # The result recomputes replicates for subsets, after the caller may have changed the data.
    plain = LinearReplicates(outcomes.copy_inputs(), scheme, resampler.n_resamples)
    replicates, refinement = plain, None
    if bootstrap == "pairs" and len(stable):
        replicates, refinement = refine_replicates(plain, resampler, stable)
    method = describe_method(outcomes, observed, replicates.bootstrap, resampler, unit_noun)
    inference = build_inference(
        estimates,
        store_if_small(replicates, stable, resampler) if len(stable) else replicates,
        resampler,
        alternative=alternative,
        noun=noun,
        method=method,
        notes=(*notes, *make_notes(outcomes, observed, names)),
        exact=HolmFamily(StudentTests(estimates, dof), alternative, referred),
        unstable=unstable,
        unstable_replicates=plain,
        refinement=refinement,
    )
    return LinearAnalysis(inference, observed.n_rows.ravel(), outcomes.design)


def _check_options(
    model: LinearModel, bootstrap: Bootstrap, alternative: Alternative, block_length: BlockLength
) -> None:
    if check_alternative(alternative) != "two-sided" and model.is_joint:
        raise InputError(
            f"An F test has no direction, so alternative must be 'two-sided'; got {alternative!r}.",
            parameter="alternative",
            value=alternative,
        )
    if bootstrap == "permutation" and (model.clusters or block_length not in (None, 1)):
        raise InputError(
            'bootstrap="permutation" needs exchangeable rows, so it takes neither clusters nor '
            "block_length.",
            parameter="bootstrap",
            value=bootstrap,
            hint="To permute within groups of rows, pass them as absorb.",
        )


def _choose_bootstrap(design: LeastSquares) -> Bootstrap:
    """Prefer pairs, which reproduces skewness, wherever its resamples can be refitted."""
    n_rows, rank = design.basis.shape
    n_contrasts, n_units = len(design.model.contrasts), design.model.n_units
    refit_rank = min(rank, n_contrasts + 1)
    compressed_rows = min(n_rows, refit_rank * (MERGED_UNITS if n_units > BLOCK_ROWS else n_units))
    is_cheap = compressed_rows * refit_rank * (refit_rank + n_contrasts) <= MAX_PAIRS_OPERATIONS
    return "pairs" if is_cheap and n_rows >= MIN_ROWS_PER_COEFFICIENT * rank else "wild"


def _make_estimates(
    model: LinearModel, observed: ObservedTests, names: Names, inflation: Floats | float
) -> Estimates:
    std_error = (observed.std_error * np.sqrt(inflation)).ravel()
    scale = (observed.scale * np.sqrt(inflation)).ravel()
    estimates = Estimates(names, observed.estimate.ravel(), std_error, excluded=observed.excluded)
    if model.is_joint:
        pivot = QuadraticPivot((observed.statistic / inflation).ravel(), scale)
        return replace(estimates, pivot=pivot)
    return replace(estimates, scale=scale)
