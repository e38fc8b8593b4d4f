"""A small seeded study of the propagation bound, shown to fail when the method is broken."""

import numpy as np
import pytest
from scipy import stats

import maxboot as mb
from maxboot.selection.comparisons import Comparisons
from maxboot.selection.residuals import Residuals

REPEATS, TAIL, TRUE_SIZE = 150, 2.5, 3
x = (np.arange(100) + 0.5) / 100
DESIGN = np.cos(np.pi * np.outer(x, np.arange(25)))
SCALES = 0.2 + x


def count_rejections(**options):
    """Count the rejections of the true model, with no bias allowed."""
    rng, family = np.random.default_rng(0), mb.families.projection(DESIGN)
    settings = {"tail": TAIL, "bias": 0, "n_resamples": 699, "rng": rng, "workers": 1} | options
    responses = DESIGN[:, :TRUE_SIZE].sum(axis=1) + SCALES * rng.normal(size=(REPEATS, len(x)))
    return sum(not mb.select(family, y, **settings).accepted[TRUE_SIZE - 1] for y in responses)


def disable_multiplicity_correction(patch):
    def compute_marginal_quantiles(self, replicates):
        return np.quantile(replicates, 1 - self.rule.alpha, axis=1)

    patch.setattr(Comparisons, "_calibrate_model", compute_marginal_quantiles)


def disable_leverage_correction(patch):
    patch.setattr(Residuals, "compute_scales", lambda self: self.values)


MIN_REJECTIONS, MAX_REJECTIONS = stats.binom.interval(0.996, REPEATS, np.exp(-TAIL))


@pytest.mark.parametrize("noise", [SCALES, None], ids=["known", "bootstrap"])
def test_select_rejects_true_model_at_nominal_rate(noise):
    assert MIN_REJECTIONS <= count_rejections(noise=noise) <= MAX_REJECTIONS


def test_select_holds_level_with_few_residuals():
    rng, design = (
        np.random.default_rng(0),
        np.cos(np.pi * np.outer(np.linspace(0, 1, 40), range(30))),
    )
    family = mb.families.projection(design)
    options = {"tail": 3, "bias": 0, "n_resamples": 1199, "rng": rng, "workers": 1}
    accepted = [mb.select(family, y, **options).accepted[0] for y in rng.normal(size=(100, 40))]
    assert 100 - sum(accepted) <= stats.binom.isf(0.01, 100, 0.05)


@pytest.mark.parametrize("mutate", [disable_multiplicity_correction, disable_leverage_correction])
def test_select_exceeds_nominal_rate_when_mutated(mutate, monkeypatch):
    mutate(monkeypatch)
    assert count_rejections() > MAX_REJECTIONS
