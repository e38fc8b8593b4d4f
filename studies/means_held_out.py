"""`means` and `screen` against their peers on held-out scenarios."""

import numpy as np
from scipy import stats
lazy from mne.stats import permutation_t_test
lazy from nilearn.mass_univariate import permuted_ols

import maxboot as mb
from studies.harness import (
    format_error_rates,
    has_reference_data,
    is_installed,
    run_simulation,
    write_table,
)
from studies.margins import (
    apply_margin,
    filter_autoregressive,
    get_standard_deviation,
)
from studies.products import load_riboflavin

N_COLUMNS, N_EFFECTS, N_RESAMPLES, REPEATS = 300, 10, 199, 200


def draw_table(rng, margin, n):
    """Columns of variance 1 whose neighbors are strongly correlated."""
    if margin == "riboflavin":
        return rng.choice(load_riboflavin()[:, :N_COLUMNS], n)
    scores = filter_autoregressive(rng.standard_normal((n, N_COLUMNS)), 0.7, axis=1)
    return apply_margin(scores, margin) / get_standard_deviation(margin)


def evaluate_p_values(p_values):
    outcome = {}
    for method, adjusted in p_values.items():
        if adjusted is None:  # The peer is not installed.
            outcome[method, "error"] = outcome[method, "power"] = np.nan
            continue
        outcome[method, "error"] = np.any(adjusted[N_EFFECTS:] <= 0.05)
        outcome[method, "power"] = np.mean(adjusted[:N_EFFECTS] <= 0.05)
    return outcome


def make_effects(size):
    return np.r_[size * np.resize([1, -1], N_EFFECTS), np.zeros(N_COLUMNS - N_EFFECTS)]


def adjust_holm(p_values):
    order = np.argsort(p_values)
    return np.maximum.accumulate(p_values[order] * np.arange(N_COLUMNS, 0, -1))[np.argsort(order)]


def run_permuted_ols(rng, tested, table):
    if not is_installed("nilearn"):
        return None
    seed = int(rng.integers(2**31))
    fit = permuted_ols(tested[:, None], table, n_perm=99, random_state=seed, verbose=0)
    return 10 ** -fit["logp_max_t"][0]


def run_mne(rng, X):
    if not is_installed("mne"):
        return None
    return permutation_t_test(X, N_RESAMPLES, rng=rng, verbose=False)[1]


def run_one_sample_peers(rng, margin, n):
    X = draw_table(rng, margin, n) + make_effects(6 / n**0.5)
    return evaluate_p_values(
        {
            "maxboot": mb.means(X, n_resamples=N_RESAMPLES, rng=rng).p_adjusted,
            "MNE or nilearn": run_mne(rng, X),
            "t-tests, Holm": adjust_holm(stats.ttest_1samp(X, 0).pvalue),
        }
    )


def run_two_sample_peers(rng, margin, n):
    X, Y = (
        2 * draw_table(rng, margin, n) + make_effects(6 * (4.5 / n) ** 0.5),
        draw_table(rng, margin, 2 * n),
    )
    return evaluate_p_values(
        {
            "maxboot": mb.means(X, Y, n_resamples=N_RESAMPLES, rng=rng).p_adjusted,
            "MNE or nilearn": run_permuted_ols(
                rng, 1.0 * (np.arange(3 * n) < n), np.vstack([X, Y])
            ),
            "t-tests, Holm": adjust_holm(stats.ttest_ind(X, Y, equal_var=False).pvalue),
        }
    )


def run_screen_peers(rng, margin, n):
    y = rng.normal(size=n)
    X = draw_table(rng, margin, n) * np.hypot(1, y)[:, None] / 2 + np.outer(
        y, make_effects(7 / n**0.5)
    )
    return evaluate_p_values(
        {
            "maxboot": mb.screen(X, y, n_resamples=N_RESAMPLES, rng=rng).p_adjusted,
            "MNE or nilearn": run_permuted_ols(rng, y, X),
            "t-tests, Holm": adjust_holm(stats.pearsonr(X, y[:, None], axis=0).pvalue),
        }
    )


def compare_methods(job, trial, margin, n):
    outcomes = run_simulation(trial, REPEATS, margin=margin, n=n)
    return {"job": job, "columns": margin, "n": n} | format_error_rates(outcomes, "power")


def main():
    real = [("riboflavin", 60)] * has_reference_data("the riboflavin columns")
    margins = [("uniform", 40), ("t3", 80), ("gamma 3", 80), ("chi-squared 1", 150), *real]
    rows = [compare_methods("one sample", run_one_sample_peers, *scenario) for scenario in margins]
    for job, trial in ("n against 2n", run_two_sample_peers), ("screen", run_screen_peers):
        rows += [compare_methods(job, trial, *scenario) for scenario in [("gamma 3", 80), *real]]
    write_table("means_held_out", rows)
