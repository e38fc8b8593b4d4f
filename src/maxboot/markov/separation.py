"""Preference for separated emissions among nonparametric fits of similar likelihood.

An emission of any shape can absorb a fraction of another state's emission. The transition matrix
compensates, so the likelihood is nearly flat in that direction, and its maximum is arbitrary.
"""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from maxboot.markov.em import Fits, Models, compute_posterior, run_em
from maxboot.markov.emissions.gaussian import GaussianEmission
from maxboot.markov.emissions.protocol import MIN_WEIGHT, Emission
from maxboot.markov.series import Series
from maxboot.markov.starts import make_start
from maxboot.utils.types import Floats, Mask

MIN_OVERLAP = 0.1
"""The probability of a state, given the row alone, below which the state is implausible."""
MAX_AMBIGUOUS_FRACTION = 0.02
"""Emissions are separated if at most this fraction of the rows have several plausible states."""
MAX_AMBIGUITY_RATIO = 0.5
"""A unimodal fit replaces the maximum only if it has at most this ratio of ambiguous rows."""
MAX_UNIMODAL_ROWS = 20_000
UNIMODAL_ITERATIONS = 30


def separate_emissions(series: Series, emission: Emission, fit: Fits) -> Fits:
    """Return a fit whose emissions overlap much less, if BIC allows it, and otherwise ``fit``."""
    n_states = fit.models.n_states
    # BIC's penalty for the weight of each state's emission within each other state's.
    penalty = n_states * (n_states - 1) * np.log(series.n_rows) / 2
    best = fit
    weights, is_plausible = _find_plausible_states(series, emission, fit.models)
    fraction = _compute_ambiguous_fraction(series, is_plausible)
    if fraction > MAX_AMBIGUOUS_FRACTION:
        best = _fit_unimodal_states(series, emission, fit.models)
        # A secondary mode has a location as well as a weight.
        if not _is_acceptable(best, fit, 2 * penalty):
            return fit
        max_fraction = MAX_AMBIGUITY_RATIO * fraction
        weights, is_plausible = _find_plausible_states(series, emission, best.models)
        fraction = _compute_ambiguous_fraction(series, is_plausible)
        if fraction > max_fraction:
            return fit
    if fraction <= MAX_AMBIGUOUS_FRACTION:
        # Any overlap explains one-row visits to a distant state as outliers of the current one.
        weights = weights * (is_plausible | ~series.is_observed.any(axis=0)) + MIN_WEIGHT
        start = _make_weighted_start(series, emission, weights / weights.sum(axis=0))
        if _is_acceptable(pruned := run_em(series, emission, start, 1), best, penalty):
            best = pruned
    return replace(best, has_converged=fit.has_converged)


def _is_acceptable(candidate: Fits, reference: Fits, penalty: float) -> bool:
    loss = reference.log_likelihoods[0] - candidate.log_likelihoods[0]
    return bool(loss <= penalty and not candidate.is_collapsed[0])


def _fit_unimodal_states(series: Series, emission: Emission, model: Models) -> Fits:
    """Return ``emission`` fitted to the state probabilities of a Gaussian model of the bins."""
    sample = series.take_subsample(MAX_UNIMODAL_ROWS)
    gaussian = GaussianEmission.from_series(series)
    weights = compute_posterior(sample, emission, model).smoothed[0]
    encoded = Series(gaussian.encode_values(sample.values), sample.is_start)
    start = _make_weighted_start(encoded, gaussian, weights)
    unimodal = run_em(encoded, gaussian, start, UNIMODAL_ITERATIONS).models
    weights = compute_posterior(encoded, gaussian, unimodal).smoothed[0]
    start = make_start(sample, emission, weights, unimodal.transition[0], unimodal.initial[0])
    return run_em(series, emission, start, 0)


def _make_weighted_start(series: Series, emission: Emission, weights: Floats) -> Models:
    transition_counts = (weights[:, :-1] * ~series.is_start[1:]) @ weights[:, 1:].T
    return make_start(series, emission, weights, transition_counts, weights @ series.is_start)


def _find_plausible_states(
    series: Series, emission: Emission, model: Models
) -> tuple[Floats, Mask]:
    """Return the smoothed probabilities, and which states are plausible given each row alone."""
    weights = compute_posterior(series, emission, model).smoothed[0]
    log_density = emission.compute_log_density(series, model.parameters)[0]
    log_density += np.log(weights.mean(axis=1, keepdims=True))
    return weights, softmax(log_density, axis=0) >= min(MIN_OVERLAP, 0.5 / model.n_states)


def _compute_ambiguous_fraction(series: Series, is_plausible: Mask) -> float:
    return float(np.mean(is_plausible.sum(axis=0) > 1, where=series.is_observed.any(axis=0)))
