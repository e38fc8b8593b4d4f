"""Decoding of the chosen model, and assembly of the result with its notes."""

import numpy as np

from maxboot.core.resampling.resampler import Resampler
from maxboot.markov.diagnostics import check_markov_property
from maxboot.markov.em import Fits, Models, Posterior, compute_posterior
from maxboot.markov.emissions.protocol import Emission, ParametricEmission
from maxboot.markov.inputs import Inputs
from maxboot.markov.order import OrderTests
from maxboot.markov.recursions import decode_states
from maxboot.markov.result import HiddenMarkov
from maxboot.markov.series import Series
from maxboot.utils.errors import Caveat
from maxboot.utils.formatting import format_count


def build_result(
    inputs: Inputs,
    series: Series,
    emission_name: str,
    emission: Emission,
    fit: Fits,
    tests: OrderTests | None,
    resampler: Resampler,
    level: float,
) -> HiddenMarkov:
    """Number the states by increasing mean, and restore the input's row order."""
    model = fit.models
    posterior = compute_posterior(series, emission, model)
    moments = emission.compute_moments(inputs.series, posterior.smoothed, model.parameters)
    path = decode_states(
        emission.compute_log_density(series, model.parameters)[0],
        np.log(model.initial[0]),
        np.log(model.transition[0]),
        series.is_start,
    )
    gain = _compute_log_likelihood_gain(series, emission, model, posterior)
    notes = [*inputs.notes, *check_markov_property(inputs.series, posterior.predicted[0], gain)]
    if tests is not None:
        notes += _check_order(tests, model.n_states)
    if not fit.has_converged:
        notes.append("EM stopped before convergence: the likelihood is nearly flat.")
    order, rows = np.argsort(moments.means[:, 0], kind="stable"), np.argsort(inputs.time_order)
    return HiddenMarkov(
        n_states=model.n_states,
        emission=emission_name,
        states=np.argsort(order)[path[rows]],
        state_probabilities=posterior.smoothed[0].T[np.ix_(rows, order)],
        transition_matrix=model.transition[0][np.ix_(order, order)],
        initial_probabilities=model.initial[0][order],
        means=moments.means[order],
        standard_deviations=moments.standard_deviations[order],
        correlations=moments.correlations[order],
        log_likelihood=float(posterior.log_likelihoods[0]),
        tests=tests,
        level=level,
        names=inputs.names,
        values=inputs.series.values.T[rows],
        index=inputs.row_index,
        method=_describe_method(emission_name, emission, series, tests, resampler, level),
        seed=resampler.weights.seed,
        notes=tuple(notes),
        excluded=inputs.excluded,
    )


def _compute_log_likelihood_gain(
    series: Series, emission: Emission, model: Models, posterior: Posterior
) -> float:
    """Return the chain's gain over independent rows from the mixture of the same emissions."""
    fractions = posterior.smoothed.mean(axis=-1)
    mixture = Models(fractions, np.tile(fractions, (1, model.n_states, 1)), model.parameters)
    baseline = compute_posterior(series, emission, mixture).log_likelihoods
    return float(posterior.log_likelihoods[0] - baseline[0])


def _check_order(tests: OrderTests, n_states: int) -> list[str]:
    states = format_count(n_states, "state")
    if not tests.is_accepted[n_states - 1]:
        return [
            Caveat(
                f"The data reject {states}, but more would exceed max_states or leave a state "
                "collapsed. The series may not be a hidden Markov chain with this emission."
            )
        ]
    if tests.statistics[n_states - 1] == tests.critical_values[n_states - 1] == 0:
        return [f"y has too few rows or distinct values to reveal more than {states}."]
    return []


def _describe_method(
    name: str,
    emission: Emission,
    series: Series,
    tests: OrderTests | None,
    resampler: Resampler,
    level: float,
) -> str:
    count = f"{resampler.n_resamples:,}"
    if isinstance(emission, ParametricEmission):
        emissions = f"{name.capitalize()} emissions"
        test = f"a likelihood ratio test against one more state, with {count} simulated series"
    else:
        copula = " joined by a Gaussian copula" if series.n_columns > 1 else ""
        emissions = f"smoothed histograms{copula} as emissions"
        test = (
            "a test of the rank of the covariance between cosine functions of past and present "
            f"ranks, with {count} resamples of Rademacher multipliers"
        )
    text = (
        f"A hidden Markov model with {emissions} was fitted by EM from several starts, and decoded "
        "by the Viterbi algorithm."
    )
    if tests is None:
        return f"{text} The number of states was fixed."
    return f"{text} The number of states is the smallest accepted at level {level:g} by {test}."
