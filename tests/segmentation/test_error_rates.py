"""Small versions of the studies, each with a variant that must fail."""

import numpy as np
import pytest
from scipy.stats import binom

from maxboot.segmentation import analysis, whitening
from studies.changepoints_models import OPTIONS, draw_series
from studies.changepoints_scenarios import (
    NOISES,
    add_outliers,
    detect_changes,
    draw_steps,
    score_changes,
)


def exceeds_error_rate(errors, rate=0.05):
    return binom.sf(sum(errors) - 1, len(errors), rate) < 0.005


def simulate_false_alarms(noise, n=150, repeats=80):
    generators = map(np.random.default_rng, range(repeats))
    return [len(detect_changes(NOISES[noise](rng, n), rng).locations) > 0 for rng in generators]


@pytest.mark.parametrize(
    ("noise", "n"),
    [
        ("skewed (gamma 2)", 150),
        ("sd rising 0.5 to 2", 150),
        ("0/1, 1% ones", 150),
        ("random walk", 30),
        ("AR(1) 0.9 under white noise", 150),
        ("AR(1) 0, then 0.7", 150),
        ("AR(1) 0.5", 2500),
    ],
)
def test_changepoints_controls_false_alarms(noise, n):
    assert not exceeds_error_rate(simulate_false_alarms(noise, n))


@pytest.mark.parametrize("model", OPTIONS)
def test_changepoints_covers_and_detects_for_each_model(model):
    scores = []
    for rng in map(np.random.default_rng, range(30)):
        series, truth = draw_series(rng, model, "MA(2), Laplace", 400, 1)
        scores.append(score_changes(detect_changes(series, rng, **OPTIONS[model]), truth))
    assert not exceeds_error_rate([not score["coverage"] for score in scores])
    # Absolute deviations of heavy-tailed, correlated noise have less power than the means.
    min_power = 0.8 if model == "variance" else 0.9
    assert np.mean([score["detected"] for score in scores]) > min_power


def test_changepoints_detects_step_among_outliers():
    for rng in map(np.random.default_rng, range(20)):
        series, truth = draw_steps(rng, "Gaussian", 400, 1, 3)
        assert score_changes(detect_changes(add_outliers(rng, series), rng), truth)["located"] == 1


def test_changepoints_has_false_alarms_without_whitening(monkeypatch):
    monkeypatch.setattr(whitening.Whitener, "filter_series", lambda _, values, *__: values.copy())
    assert exceeds_error_rate(simulate_false_alarms("AR(1) 0.5", repeats=20))


def test_changepoints_has_false_alarms_with_one_regime(monkeypatch):
    monkeypatch.setattr(whitening, "find_regime_edges", lambda values, *_: [0, len(values)])
    assert exceeds_error_rate(simulate_false_alarms("AR(1) 0, then 0.7", 1000, 60))


def test_changepoints_has_false_alarms_without_calibration(monkeypatch):
    monkeypatch.setattr(analysis, "calibrate_thresholds", lambda *args: [2.5] * len(args[2]))
    assert exceeds_error_rate(simulate_false_alarms("Gaussian", repeats=20))
