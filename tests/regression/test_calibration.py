"""Small seeded studies, each shown to fail when its method is broken."""

import numpy as np
import pytest
from scipy.stats import binomtest

import maxboot as mb
from maxboot.feature_selection.candidates import CandidateFit
from maxboot.regression import gaussian, nodewise
from maxboot.regression.bootstrap_model import BootstrapModel
from maxboot.regression.fit import DebiasedLassoFit
from maxboot.regression.replicates import RefitReplicates
from studies.linear_models import (
    draw_blocks,
    draw_response,
    draw_toeplitz,
    evaluate_result,
    standardize_columns,
)

REPEATS = 200


def exceeds_nominal_rate(failures):
    return binomtest(sum(failures), len(failures), 0.05, "greater").pvalue < 0.005


DESIGNS = {
    "blocks": lambda rng: draw_blocks(rng, 50, 80, 20, 0.8),
    "Toeplitz": lambda rng: draw_toeplitz(rng, 60, 300, 0.9),
}


def simulate_coverage_errors(kind="Toeplitz"):
    rng = np.random.default_rng(0)
    X = standardize_columns(DESIGNS[kind](rng))
    design, misses, found = mb.Design(X), [], []
    for _ in range(REPEATS):
        y, truth = draw_response(rng, X, 3, "skewed, unequal", "2")
        result = mb.regress(design, y, n_resamples=99, rng=rng, workers=1)
        low, high = result.conf_int()
        misses.append(bool(((truth < low) | (high < truth)).any()))
        found.append(np.mean(result.p_adjusted[truth != 0] <= 0.05))
    return misses, np.mean(found)


@pytest.mark.parametrize("kind", DESIGNS)
def test_regress_controls_error_rate_with_power(kind):
    misses, power = simulate_coverage_errors(kind)
    assert not exceeds_nominal_rate(misses)
    assert power > 0.5


def remove_model_signal(monkeypatch):
    monkeypatch.setattr(
        DebiasedLassoFit,
        "make_bootstrap_model",
        lambda self: BootstrapModel(0 * self.coef, self.residuals),
    )


def remove_studentization(monkeypatch):
    def compute_unscaled(self, draws):
        return self.debiaser.scores @ (self.weights.get_block(draws) * self.model.noise).T

    monkeypatch.setattr(RefitReplicates, "_compute_statistics", compute_unscaled)


@pytest.mark.parametrize("apply_fault", [remove_model_signal, remove_studentization])
def test_regress_calibration_test_detects_faults(apply_fault, monkeypatch):
    apply_fault(monkeypatch)
    assert exceeds_nominal_rate(simulate_coverage_errors()[0])


def simulate_few_columns():
    rng = np.random.default_rng(0)
    X = standardize_columns(draw_toeplitz(rng, 47, 15, 0.9))
    design, covered = mb.Design(X), []
    for _ in range(REPEATS):
        y, truth = draw_response(rng, X, 5)
        result = mb.regress(design, y, n_resamples=99, rng=rng, workers=1)
        covered.append(evaluate_result(result, truth)["active coverage"])
    return np.mean(covered)


def test_regress_effects_among_few_correlated_columns_are_covered(monkeypatch):
    assert simulate_few_columns() > 0.92
    monkeypatch.setattr(gaussian, "find_least_squares_reason", lambda *_: None)
    monkeypatch.setattr(nodewise, "MIN_COLUMNS_PER_EFFECT", 0.01)
    assert simulate_few_columns() < 0.92


def simulate_false_selections():
    rng = np.random.default_rng(0)
    data = (rng.lognormal(size=(60, 101)) for _ in range(REPEATS))
    selections = [mb.select_features(d[:, 1:], d[:, 0], n_resamples=99, rng=rng) for d in data]
    return [len(selection.support) > 0 for selection in selections]


def test_select_features_controls_error_rate():
    assert not exceeds_nominal_rate(simulate_false_selections())


def test_select_features_calibration_test_detects_fault(monkeypatch):
    monkeypatch.setattr(
        CandidateFit, "exceeds_critical_value", lambda self, statistic, *_: statistic > 2.5
    )
    assert exceeds_nominal_rate(simulate_false_selections())
