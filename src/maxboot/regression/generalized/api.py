"""The entry point to which `regress` dispatches for families other than "gaussian"."""

from dataclasses import dataclass

import numpy as np

from maxboot.core.inference.build import build_inference
from maxboot.core.resampling.keywords import MIN_CLUSTERS
from maxboot.core.resampling.resampler import Resampler
from maxboot.likelihoods.base import Likelihood
from maxboot.likelihoods.conditional import condition_on_strata
from maxboot.likelihoods.outcomes import MIN_EVENTS, Outcome
from maxboot.likelihoods.result import RatioInference
from maxboot.linalg.lasso.gram import COLLINEAR_VARIANCE
from maxboot.linear_model.dependence import has_small_levels
from maxboot.regression.design import Design
from maxboot.regression.generalized.dependence import (
    list_dependence_caveats,
    make_blocks,
    with_clusters,
)
from maxboot.regression.generalized.description import describe_method, list_notes
from maxboot.regression.generalized.fit import GeneralizedFit
from maxboot.regression.generalized.lasso import fit_lasso
from maxboot.regression.generalized.strata import Strata, choose_strata
from maxboot.regression.nuisance import Nuisance
from maxboot.regression.options import RegressionOptions
from maxboot.regression.result import Regression
from maxboot.utils.errors import InputError
from maxboot.utils.types import BlockLength, Ints


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class GeneralizedRegression(RatioInference, Regression):
    """A `Regression` with estimates on the link scale: log odds, rate or hazard ratios.

    ``initial_coef`` and ``intercept`` give the linear predictor, without the offset.

    Attributes
    ----------
    max_attenuation : float
        The bound on the factor by which undetected effects shrink the estimates. The intervals
        allow for it. It is 1 if the model holds every column, and for counts.
    """

    max_attenuation: float


def regress_generalized(
    design: Design,
    outcome: Outcome,
    requested: Ints,
    options: RegressionOptions,
    resampler: Resampler,
    block_length: BlockLength,
) -> GeneralizedRegression:
    """Test the input columns with the indices ``requested``, with Gaussian multipliers."""
    _check_options(options)
    clusters, notes = resampler.weights.clusters, list(outcome.notes)
    tested_design, likelihood = design, outcome.likelihood
    if (blocks := make_blocks(design.nuisance.n_rows, block_length)) is not None:
        resampler = with_clusters(resampler, blocks)
        notes.append(
            f"To allow for serial correlation, {blocks.max() + 1:,} blocks of consecutive rows "
            "were treated as clusters."
        )
    if (strata := choose_strata(design, likelihood)) is not None:
        tested_design, likelihood = _condition_model(design, likelihood, strata)
        notes.append(
            f"The factor with the column {strata.first_name!r} has few events for each of its "
            f"{strata.codes.max() + 1:,} levels, so it was conditioned on, not estimated."
        )
        is_independent = resampler.weights.clusters is None and resampler.weights.supplied is None
        can_cluster = has_small_levels(strata.codes) and strata.codes.max() + 1 >= MIN_CLUSTERS
        if is_independent and block_length is None and can_cluster:
            resampler = with_clusters(resampler, strata.codes)
    fit = GeneralizedFit.from_likelihood(tested_design, likelihood, options, resampler)
    estimates, replicates = fit.test_columns(requested, clusters)
    inference = build_inference(
        estimates,
        None if options.bootstrap is None else replicates,
        resampler,
        alternative=options.alternative,
        noun=f"log {outcome.likelihood.ratio_name}",
        method=describe_method(fit),
        notes=(*notes, *list_notes(fit), *list_dependence_caveats(fit, requested)),
    )
    X, coef = design.X, np.zeros(len(design.X.names))
    initial = fit.initial
    if strata is not None:
        # Prediction needs the intercept and the levels' effects, which conditioning eliminates.
        weights = np.ones(len(X.kept))
        weights[X.locate(design.requested_controls)] = 0
        alpha = None if isinstance(options.alpha, str) else options.alpha
        initial = fit_lasso(outcome.likelihood, X.columns, weights, alpha)
    coef[X.kept] = initial.coef / X.scale
    intercept = initial.intercept - float(initial.coef @ (X.center / X.scale))
    return inference.as_kind(
        GeneralizedRegression,
        initial_coef=coef,
        intercept=intercept if outcome.likelihood.has_intercept else 0.0,
        alpha=initial.alpha,
        ratio_name=outcome.likelihood.ratio_name,
        max_attenuation=fit.max_attenuation,
    )


def _condition_model(
    design: Design, likelihood: Likelihood, strata: Strata
) -> tuple[Design, Likelihood]:
    """Return the columns centered within ``strata``, and the conditional likelihood."""
    likelihood = condition_on_strata(likelihood, strata.codes)
    nuisance = Nuisance(len(strata.codes), (strata.codes,))
    residuals = nuisance.residualize(design.X.columns)
    has_variation = np.mean(residuals**2, axis=1).max() > COLLINEAR_VARIANCE
    if likelihood.event_count < MIN_EVENTS or not has_variation:
        raise InputError(
            f"The factor with the column {strata.first_name!r} has too few events to estimate "
            f"its levels. Conditioning on it requires a column that varies within levels and "
            f"{MIN_EVENTS} {likelihood.event_name}; there are {likelihood.event_count}.",
            parameter="X",
            hint="Merge its levels, or drop it and pass it as clusters.",
        )
    settings = design.requested_controls, design.alpha, design.restricted
    return Design.from_predictors(design.predictors, nuisance, *settings), likelihood


def _check_options(options: RegressionOptions) -> None:
    is_gaussian_only = {
        "bootstrap": options.bootstrap in ("residual", "paired"),
        "penalty": options.penalty != "lasso",
        "alpha": options.alpha == "cv",
        "dof": options.dof != "adjust",
    }
    for parameter, is_refused in is_gaussian_only.items():
        if is_refused:
            value = getattr(options, parameter)
            message = f'{parameter}={value!r} applies only to family="gaussian".'
            raise InputError(message, parameter=parameter, value=value, hint="Leave it out.")
