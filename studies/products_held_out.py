"""`covariances` and `from_influence` beside the usual intervals, on real tables."""

import warnings

import numpy as np
import statsmodels.api as sm
from scipy import special, stats

import maxboot as mb
from studies.harness import format_error_rates, run_simulation, write_table
from studies.linear_models import draw_noise, load_public_columns, standardize_columns

N_RESAMPLES, REPEATS = 199, 400
TABLES = {
    "10 personality items": ("psych", "bfi", "A1", "C5"),
    "12 spinal fluid proteins": ("modeldata", "ad_data", "IL_11", "IL_8"),
    "6 Boston housing columns": ("MASS", "Boston", "nox", "tax"),
}


def evaluate_intervals(truth, result, get_peer_interval):
    """``get_peer_interval(alpha)`` returns the peer's pointwise intervals."""
    intervals = {
        "maxboot": result.conf_int(),
        "peer, pointwise": get_peer_interval(0.05),
        "peer, Bonferroni": get_peer_interval(0.05 / len(truth)),
    }
    outcome = {}
    for method, (low, high) in intervals.items():
        outcome[method, "error"] = np.any((truth < low) | (high < truth))
        outcome[method, "width"] = np.median(high - low)
    return outcome


def run_correlations(rng, table, n):
    population = load_public_columns(*TABLES[table])
    X, pairs = rng.choice(population, n), np.triu_indices(population.shape[1], 1)
    fisher = stats.pearsonr(X[:, pairs[0]], X[:, pairs[1]], axis=0)
    result = mb.covariances(X, kind="correlation", n_resamples=N_RESAMPLES, rng=rng)
    truth = np.corrcoef(population.T)[pairs]
    return evaluate_intervals(truth, result, lambda alpha: fisher.confidence_interval(1 - alpha))


def run_coefficients(rng, table, n, model):
    X = sm.add_constant(rng.choice(standardize_columns(load_public_columns(*TABLES[table])), n))
    truth = 0.4 * np.cos(np.arange(X.shape[1]))
    if model == "logistic":
        with warnings.catch_warnings(action="ignore"):
            fit = sm.Logit(1 * (rng.random(n) < special.expit(X @ truth)), X).fit(disp=False)
        influence = n * fit.model.score_obs(fit.params) @ fit.cov_params()
    else:
        fit = sm.OLS(X @ truth + draw_noise(rng, "skewed, unequal", X[:, 1]), X).fit()
        left_out = fit.resid / (1 - fit.get_influence().hat_matrix_diag)
        influence = n * left_out[:, None] * X @ fit.normalized_cov_params
    result = mb.from_influence(fit.params, influence, n_resamples=N_RESAMPLES, rng=rng)
    return evaluate_intervals(truth, result, lambda alpha: fit.conf_int(alpha).T)


def make_row(trial, repeats=REPEATS, **scenario):
    return scenario | format_error_rates(run_simulation(trial, repeats, **scenario), "width")


def main():
    rows = [make_row(run_correlations, table=table, n=n) for table in TABLES for n in (60, 200)]
    write_table("covariances_held_out", rows)
    rows = [
        make_row(run_coefficients, REPEATS // 2, model=model, table=table, n=300)
        for model in ("logistic", "least squares")
        for table in TABLES
    ]
    write_table("from_influence_held_out", rows)
