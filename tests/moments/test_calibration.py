"""Small seeded simulations, each shown to fail when the step under test is disabled."""

import numpy as np
import pytest
from scipy import stats

import maxboot as mb
from maxboot.core.resampling.autocorrelation import AutocorrelationModel, DriftFit
from maxboot.core.resampling.serial import BlockChoice
from maxboot.moments import analysis
from maxboot.moments.profiles import ColumnProfile
from maxboot.moments.strata import CompleteRowStratum, Moments, RowStratum
from studies.margins import draw_columns, filter_autoregressive, get_covariance
from studies.products import draw_least_squares

REPEATS = 150
MAX_ERRORS = stats.binom.isf(0.002, REPEATS, 0.05)
LABELS = np.repeat(np.arange(20), np.geomspace(1, 30, 20).astype(int))


def run_skewed(rng, options):
    return mb.means(draw_columns(rng, "exponential", 40, 100, 0.2), **options), 0


def run_unequal_variances(rng, options):
    X, Y = 3 * draw_columns(rng, "exponential", 11, 100), draw_columns(rng, "exponential", 27, 100)
    return mb.means(X, Y, **options), 0


def run_clustered(rng, options):
    X = draw_columns(rng, "exponential", 20, 40)[LABELS] + rng.normal(size=(len(LABELS), 40))
    return mb.means(X, **{"clusters": LABELS} | options), 0


def run_autoregressive(rng, options):
    X = filter_autoregressive(rng.normal(size=(150, 40)), 0.6)
    return mb.means(X, block_length="auto", **options), 0


def run_drift(rng, options):
    X = filter_autoregressive(rng.normal(size=(300, 40)), 0.9) + 2 * rng.normal(size=(300, 40))
    return mb.means(X, block_length="auto", **options), 0


def run_overdispersed(rng, options):
    return mb.means(rng.negative_binomial(0.2, 1 / 6, (25, 200)), null=1, **options), 1


def run_correlations(rng, options, rho=0.2):
    return mb.covariances(
        draw_columns(rng, "normal", 30, 8, rho), kind="correlation", **options
    ), rho


def run_covariances(rng, options):
    truth = 3 * np.eye(20)[np.triu_indices(20)]
    return mb.covariances(draw_columns(rng, "gamma 3", 60, 20), **options), truth


def run_strong_covariances(rng, options):
    table = draw_columns(rng, "t5", 30, 101, 0.9)
    return mb.screen(table[:, 1:], table[:, 0], **options), get_covariance("t5", 0.9) * 29 / 30


def run_fixed_design(rng, options):
    X = rng.normal(size=(50, 60))
    signal = 3 * (X[:, 0] - X[:, 0].mean())
    noise = draw_columns(rng, "exponential", 50, 1)[:, 0]
    return mb.screen(X, signal + noise, design="fixed", **options), X.T @ signal / 50


def run_unbalanced_regression(rng, options):
    return mb.from_influence(
        *draw_least_squares(rng, "1:3", "exponential", 40, 30, 0), **options
    ), 0


def run_extreme_skew(rng, options):
    return mb.means(draw_columns(rng, "lognormal 2", 30, 1), **options), 0


def run_near_random_walk(rng, options):
    X = filter_autoregressive(draw_columns(rng, "normal", 100, 20, 0.5), 0.98)
    return mb.means(X, block_length="auto", **options), 0


def count_errors(trial, **options):
    rng, count = np.random.default_rng(0), 0
    for _ in range(REPEATS):
        result, truth = trial(rng, {"n_resamples": 199, "rng": rng} | options)
        low, high = result.conf_int()
        count += np.any((truth < low) | (high < truth))
    return count


def disable_studentization(patch):
    def compute_moments(self, totals, columns, n_drawn):
        return Moments(totals[0] / n_drawn, np.ones_like(totals[1]))

    patch.setattr(CompleteRowStratum, "compute_moments", compute_moments)


def disable_blocks(patch):
    patch.setattr(
        analysis,
        "choose_blocks",
        lambda source, *_: BlockChoice(source.shape[0], np.ones(source.shape[1])),
    )


def disable_drift_detection(patch):
    def fit_no_drift(*arguments):
        white_noise = AutocorrelationModel(np.zeros(()))
        return DriftFit(white_noise, np.ones(()), white_noise)

    patch.setattr("maxboot.core.resampling.serial.fit_drift", fit_no_drift)


def disable_ordinal_detection(patch):
    patch.setattr(ColumnProfile, "is_ordinal", property(lambda self: self.size < 0))


def average_resample_variances(patch):
    compute_moments = RowStratum.compute_moments

    def compute_average_moments(self, totals, columns, n_drawn):
        shift, variance = compute_moments(self, totals, columns, n_drawn)
        return Moments(shift, np.full_like(variance, variance.mean(axis=1, keepdims=True)))

    patch.setattr(RowStratum, "compute_moments", compute_average_moments)


def remove_asymmetry(patch):
    patch.setattr("maxboot.moments.estimation.ASYMMETRY_COEFFICIENT", 0)


def remove_row_weights(patch):
    patch.setattr(analysis, "estimate_row_weights", lambda *_: None)


def remove_tail_bounds(patch):
    patch.setattr(analysis, "fit_tail_bounds", lambda *_: None)


def remove_persistence_margin(patch):
    patch.setattr("maxboot.core.resampling.serial.UPPER_QUANTILE", 0)
    patch.setattr(AutocorrelationModel, "compute_dof_factor", lambda *_: 1.0)


def overfit_pilot(patch):
    patch.setattr("maxboot.moments.screen_pilot.ENTRY_ALPHA", 30.0)


MUTATIONS = [
    (run_skewed, disable_studentization),
    (run_autoregressive, disable_blocks),
    (run_drift, disable_drift_detection),
    (run_overdispersed, disable_ordinal_detection),
    (run_correlations, average_resample_variances),
    (run_covariances, disable_studentization),
    (run_strong_covariances, remove_asymmetry),
    (run_fixed_design, overfit_pilot),
    (run_unbalanced_regression, remove_row_weights),
    (run_extreme_skew, remove_tail_bounds),
    (run_near_random_walk, remove_persistence_margin),
]


@pytest.mark.parametrize(("trial", "mutate"), MUTATIONS, ids=lambda function: function.__name__)
def test_conf_int_covers_unless_mutated(trial, mutate, monkeypatch):
    assert count_errors(trial) <= MAX_ERRORS
    mutate(monkeypatch)
    assert count_errors(trial) > MAX_ERRORS


@pytest.mark.parametrize(
    ("trial", "invalid_options"),
    [(run_unequal_variances, {"bootstrap": "permutation"}), (run_clustered, {"clusters": None})],
)
def test_conf_int_covers_unlike_invalid_options(trial, invalid_options):
    assert count_errors(trial) <= MAX_ERRORS < count_errors(trial, **invalid_options)


@pytest.mark.parametrize("margin", ["normal", "2% ones", "Poisson 0.05", "5% amounts"])
def test_get_critical_values_is_nearly_exact_beside_rare_events(margin):
    rng = np.random.default_rng(0)
    X = np.hstack([rng.normal(size=(200, 380)), draw_columns(rng, margin, 200, 20)])
    exact = stats.t.isf((1 - 0.95 ** (1 / 400)) / 2, 199)
    lower, upper = mb.means(X, n_resamples=9999, rng=0).get_critical_values()
    assert (upper[0] - lower[0]) / 2 == pytest.approx(exact, abs=0.12)


def test_conf_int_covers_strong_correlations():
    assert count_errors(lambda rng, options: run_correlations(rng, options, rho=0.7)) <= MAX_ERRORS
