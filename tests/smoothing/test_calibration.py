"""A small seeded study of the band, shown to fail when the method is broken."""

import numpy as np
import pytest
from scipy import stats

import maxboot as mb
from maxboot.smoothing import band, constants, estimator
from studies.curve_scenarios import evaluate_band, make_data

REPEATS = 50
MAX_MISSES = stats.binom.isf(0.002, REPEATS, 0.05)
GRID = np.linspace(0, 1, 200)


def simulate_coverage():
    rng, outcomes = np.random.default_rng(0), []
    for _ in range(REPEATS):
        x, y, truth = make_data(rng, "two peaks", "unequal", "random", 200)
        curve = mb.smooth(x, y, n_resamples=255, rng=rng, workers=1)
        outcomes.append(evaluate_band(*curve.band(GRID), truth(GRID)))
    covered, widths = np.transpose(outcomes)
    return REPEATS - covered.sum(), widths.mean()


def disable_undersmoothing(patch):
    def make_large_penalty(sample, splines, fit):
        return splines.make_penalty(0.6 * fit.family.ranks[fit.index])

    patch.setattr(estimator, "_make_band_penalty", make_large_penalty)
    patch.setattr(constants, "PRIOR_ROUGHNESS", 0)
    patch.setattr(estimator, "find_irregularities", lambda *arguments: [])


def calibrate_one_point(patch):
    patch.setattr(band.Contrast, "make_mesh", lambda self: np.array([[0.5]]))


def test_band_covers_and_is_narrow():
    misses, width = simulate_coverage()
    assert misses <= MAX_MISSES
    assert width < 1


@pytest.mark.parametrize("mutate", [disable_undersmoothing, calibrate_one_point])
def test_band_undercovers_when_mutated(mutate, monkeypatch):
    mutate(monkeypatch)
    assert simulate_coverage()[0] > MAX_MISSES
