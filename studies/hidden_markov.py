"""How often `hidden_markov` finds the true number of states, and detects other processes."""

import warnings

import numpy as np
from scipy.signal import lfilter

import maxboot as mb
from studies.harness import format_mean, run_simulation, write_table

SEPARATION = 2.5
# The smallest count that resolves the default level. More resamples add power, not validity.
PARAMETRIC_RESAMPLES = 39
SHORT_LENGTHS = 50, 100


def simulate_chain(rng, n_states, n, stay=0.9):
    """Return a stationary path that moves to each other state with equal probability."""
    steps = (rng.random(n) > stay) * rng.integers(1, max(n_states, 2), n)
    return (rng.integers(n_states) + steps.cumsum()) % n_states


def simulate_correlated_pair(rng, states):
    """Skewed columns with correlation 0.8 in every state; only the second one's mean changes."""
    noise = rng.gamma(3.2, size=(len(states), 1)) + rng.gamma(0.8, size=(len(states), 2))
    return noise / 2 + np.outer(states, [0, SEPARATION])


def simulate_missing_cells(rng, states):
    """Three columns, with 10% of the cells missing and a long gap in one column."""
    values = rng.standard_t(4, (len(states), 3)) / 2**0.5 + np.outer(states, [2, -1, 1])
    values[rng.random(values.shape) < 0.1] = np.nan
    values[len(states) // 2 : 2 * len(states) // 3, 0] = np.nan
    return values


def simulate_sparse_signal(rng, states):
    """Twelve columns, of which ten are noise."""
    return rng.normal(size=(len(states), 12)) + np.outer(states, [SEPARATION] * 2 + [0] * 10)


EMISSIONS = {
    "Gaussian": lambda rng, states: SEPARATION * states + rng.normal(size=len(states)),
    "exponential": lambda rng, states: SEPARATION * states + rng.exponential(size=len(states)),
    "t4": lambda rng, states: SEPARATION * states + rng.standard_t(4, len(states)) / 2**0.5,
    # The square root of a Poisson count has standard deviation 1/2.
    "Poisson": lambda rng, states: rng.poisson((1.2 + SEPARATION / 2 * states) ** 2),
    "variance only": lambda rng, states: SEPARATION**states * rng.normal(size=len(states)),
    "negative binomial": lambda rng, states: rng.negative_binomial(5, 5 / (5 + 2 * 4.0**states)),
    "lognormal": lambda rng, states: np.exp(SEPARATION * states + rng.normal(size=len(states))),
    "correlated pair": simulate_correlated_pair,
    "3 columns, missing cells": simulate_missing_cells,
    "12 columns": simulate_sparse_signal,
}
OTHER_PROCESSES = {
    "AR(1), 0.3": lambda noise, times: lfilter([1], [1, -0.3], noise),
    "AR(1), 0.5": lambda noise, times: lfilter([1], [1, -0.5], noise),
    "AR(1), 0.9": lambda noise, times: lfilter([1], [1, -0.9], noise),
    "random walk": lambda noise, times: noise.cumsum(),
    "trend of 2 sd": lambda noise, times: noise + 2 * times / len(times),
    "trend of 10 sd": lambda noise, times: noise + 10 * times / len(times),
    "sine, period 12": lambda noise, times: noise + 2 * np.sin(np.pi * times / 6),
}


def fit_recording_warnings(y, **options):
    """Return the fit, and whether it issued a `ValidityWarning`."""
    with warnings.catch_warnings(record=True) as records:
        warnings.simplefilter("always", mb.ValidityWarning)
        fit = mb.hidden_markov(y, nan_policy="omit", workers=1, **options)
    return fit, any(record.category is mb.ValidityWarning for record in records)


def select_by_bic(y, emission, max_states, rng):
    """Return the order with the lowest BIC among maximum likelihood fits to one column."""
    criteria = []
    for n_states in range(1, max_states + 1):
        fit = fit_recording_warnings(y, n_states=n_states, emission=emission, rng=rng)[0]
        parameter_count = n_states**2 - 1 + n_states * (2 if emission == "gaussian" else 1)
        criteria.append(parameter_count * np.log(len(y)) - 2 * fit.log_likelihood)
    return 1 + np.argmin(criteria)


def run_trial(rng, name, n_states, n=1000, stay=0.9, n_sequences=1, emission="nonparametric"):
    lengths = [n // n_sequences] * n_sequences
    states = np.concatenate([simulate_chain(rng, n_states, length, stay) for length in lengths])
    y = EMISSIONS[name](rng, states)
    n_resamples = None if emission == "nonparametric" else PARAMETRIC_RESAMPLES
    fit, has_warned = fit_recording_warnings(
        y, emission=emission, lengths=lengths, n_resamples=n_resamples, rng=rng
    )
    outcome = {"correct": fit.n_states == n_states, "too many": fit.n_states > n_states}
    # States with equal means are numbered arbitrarily, so match each to its commonest true state.
    matches = sum(np.bincount(states[fit.states == state]).max() for state in set(fit.states))
    outcome |= {"rows decoded": matches / n if outcome["correct"] else np.nan, "warned": has_warned}
    if name == "variance only" and emission == "gaussian":
        # No order above the truth is offered, which can only favor BIC.
        outcome["BIC correct"] = select_by_bic(y, emission, n_states, rng) == n_states
    return outcome


def run_other_process_trial(rng, name, n):
    y = OTHER_PROCESSES[name](rng.normal(size=n), np.arange(n))
    fit, has_warned = fit_recording_warnings(y, rng=rng)
    return {"warned": has_warned, "states": fit.n_states}


def run_autoregression_trial(rng, coefficient, n):
    y = lfilter([1], [1, -coefficient], rng.normal(size=n))
    return {"warned": fit_recording_warnings(y, rng=rng)[1]}


def report_orders(table, scenarios, repeats):
    rows = []
    for name, n_states, options in scenarios:
        outcomes = run_simulation(
            run_trial, repeats, quick_repeats=2, name=name, n_states=n_states, **options
        )
        row = {"emissions": name, "states": n_states}
        if any(scenario[2] for scenario in scenarios):
            row["options"] = ", ".join(f"{key}={value}" for key, value in options.items()) or "-"
        rows.append(row | {column: format_mean(outcomes[column]) for column in outcomes})
    write_table(table, rows)


def report_defaults():
    names = "Gaussian", "exponential", "t4", "Poisson"
    report_orders("hidden-markov", [(name, k, {}) for name in names for k in range(1, 5)], 200)


def report_other_designs():
    scenarios = [
        ("negative binomial", 3, {}),
        ("lognormal", 3, {"n": 300}),
        ("t4", 2, {"n": 100}),
        ("t4", 2, {"stay": 0.2}),
        ("t4", 3, {"stay": 0.98}),
        ("exponential", 3, {"n_sequences": 100}),
        ("correlated pair", 3, {}),
        ("3 columns, missing cells", 3, {}),
        ("12 columns", 2, {}),
        ("variance only", 2, {}),
        ("variance only", 3, {}),
    ]
    report_orders("hidden-markov-designs", scenarios, 100)


def report_parametric():
    gaussian, poisson = {"emission": "gaussian"}, {"emission": "poisson"}
    scenarios = [("Gaussian", k, gaussian) for k in range(1, 5)]
    scenarios += [("variance only", 2, gaussian), ("variance only", 3, gaussian)]
    report_orders("hidden-markov-parametric", [*scenarios, ("Poisson", 2, poisson)], 40)


def report_other_processes():
    rows = []
    for name in OTHER_PROCESSES:
        row = {"process": name}
        for n in (300, 1000):
            outcomes = run_simulation(run_other_process_trial, 40, quick_repeats=2, name=name, n=n)
            warned, states = format_mean(outcomes["warned"], 2), outcomes["states"].mean()
            row[f"n = {n:,}"] = f"{warned} ({states:.1f})"
        rows.append(row)
    write_table("hidden-markov-other-processes", rows)


def report_short_series():
    rows = []
    for coefficient in 0.5, 0.8:
        row = {"process": f"AR(1), {coefficient}"}
        for n in SHORT_LENGTHS:
            outcomes = run_simulation(run_autoregression_trial, 100, coefficient=coefficient, n=n)
            row[f"n = {n}"] = format_mean(outcomes["warned"], 2)
        rows.append(row)
    for name, n_states in ("Gaussian", 2), ("t4", 3), ("Poisson", 3), ("exponential", 4):
        row = {"process": f"{n_states} states, {name}"}
        for n in SHORT_LENGTHS:
            outcomes = run_simulation(run_trial, 100, name=name, n_states=n_states, n=n)
            row[f"n = {n}"] = format_mean(outcomes["warned"], 2)
        rows.append(row)
    write_table("hidden-markov-short", rows)


def main():
    report_defaults()
    report_other_designs()
    report_parametric()
    report_other_processes()
    report_short_series()


if __name__ == "__main__":
    main()
