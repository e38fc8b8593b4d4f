"""The corrections of the pairs bootstrap: partial symmetrization, and a second level."""

from dataclasses import replace
from functools import partial

import numpy as np

from maxboot.core.inference.double_bootstrap import Refinement
from maxboot.core.inference.pooled import get_pooled_resample_count
from maxboot.core.resampling.resampler import Resampler
from maxboot.core.resampling.skewness import (
    MIN_STRATUM_UNITS,
    compute_split_moments,
    estimate_skew_fraction,
)
from maxboot.core.resampling.weights import make_generator
from maxboot.linalg.rows import sum_by_group
from maxboot.linear_model.case_weights import CaseWeights
from maxboot.linear_model.outcomes import Outcomes
from maxboot.linear_model.pairs import PairsBootstrap
from maxboot.linear_model.replicates import LinearReplicates
from maxboot.linear_model.support import count_effective_units
from maxboot.utils.chunking import make_slices
from maxboot.utils.types import Floats, Ints

MAX_SYMMETRIZED_UNITS, MAX_NESTED_UNITS = 256, 64
"""The effective numbers of units beyond which each correction no longer repays its cost.

Without them the bootstrap is conservative, by an amount that falls as one over that number.
"""


def refine_replicates(
    replicates: LinearReplicates, resampler: Resampler, columns: Ints
) -> tuple[LinearReplicates, Refinement]:
    """Return the pairs replicates and their refinement for the hypotheses in ``columns``."""
    scheme, design = replicates.bootstrap, replicates.outcomes.design
    assert isinstance(scheme, PairsBootstrap)
    model, weights = design.model, scheme.case_weights
    outcome_indices, tests = map(np.unique, np.divmod(columns, len(model.tests)))
    contrasts = np.r_[*(model.tests[test] for test in tests)]
    effective_units = count_effective_units(design, model.units[design.rows])[contrasts]
    dof = None
    if not model.is_joint:
        dof = float(np.clip(np.median(effective_units) - 1, 1, design.residual_dof))
    if weights.weights.supplied is not None or effective_units.min() > MAX_SYMMETRIZED_UNITS:
        return replicates, Refinement(dof)

    if min(weights.stratum_sizes) >= MIN_STRATUM_UNITS:
        size = replicates.outcomes.chunk_size // len(contrasts)
        chunks = [outcome_indices[chunk] for chunk in make_slices(len(outcome_indices), size)]
        task = partial(_compute_split_moments, replicates.outcomes, weights, contrasts)
        moments = np.sum(
            list(resampler.executor.map_tasks(task, chunks, "Reading", portable=True)), 0
        )
        fractions = (estimate_skew_fraction(own, min(weights.stratum_sizes)) for own in moments)
        weights = replace(weights, skew_fraction=max(fractions))
    second_level = None
    if effective_units.min() <= MAX_NESTED_UNITS:
        smallest = min(float(effective_units.min()), min(weights.stratum_sizes))
        count = get_pooled_resample_count(replicates.n_resamples, len(columns), smallest)
        second_level = LinearReplicates(
            replicates.outcomes, PairsBootstrap(weights, is_nested=True), count
        )
    refinement = Refinement(dof, second_level, partial(refine_replicates, replicates, resampler))
    return replace(replicates, bootstrap=PairsBootstrap(weights)), refinement


def _compute_split_moments(
    outcomes: Outcomes, weights: CaseWeights, contrasts: Ints, columns: Ints
) -> Floats:
    """Return the half-sample moments of the units' scores, for each way of signing the loadings.

    A unit with a large loading falls in one half only, so that real skewness would pass for an
    outlier. The loadings are therefore equalized within each stratum. Where their signs vary
    within a stratum they can cancel by chance, so absolute loadings are tried as well.
    """
    model = outcomes.design.model
    is_continuous = np.delete(model.contrasts[contrasts], model.indicator_columns, axis=1).any()
    transforms = (
        [np.positive] if len(weights.strata) > 1 and not is_continuous else [np.positive, np.abs]
    )
    scores = np.zeros((len(transforms), weights.n_units, len(contrasts), len(columns)), np.float32)
    for positions, design, values in outcomes.read_groups(columns):
        assert design is not None  # An outcome without rows is excluded.
        residuals, units = design.fit_outcomes(values).residuals, weights.units[design.rows]
        residuals /= np.linalg.norm(residuals, axis=0) / np.sqrt(len(residuals))
        loadings = design.loadings[:, contrasts]
        squares = sum_by_group(loadings**2, units, n_groups=weights.n_units)
        typical = np.repeat(
            [squares[own].mean(axis=0) for own in weights.strata], weights.stratum_sizes, 0
        )
        loadings = loadings * np.sqrt(typical / squares.clip(1e-20))[units]
        for own_scores, transform in zip(scores, transforms, strict=True):
            for index, loading in enumerate(transform(loadings).T):
                sums = sum_by_group(residuals, units, loading, weights.n_units)
                own_scores[:, index, positions] = sums
    # The splits are the same for every seed, so that the fraction is a function of the data.
    return np.array(
        [
            compute_split_moments([own[stratum] for stratum in weights.strata], make_generator(0))
            for own in scores.reshape(len(transforms), weights.n_units, -1)
        ]
    )
