"""Small coverage simulations. Each has a control in which a broken method fails."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from maxboot.kde.lattice import Lattice
from maxboot.kde.replicates import DensityReplicates
from studies import density as study

CLAIMS = ["band", "by height", "by mass", "mode boxes"]


@pytest.fixture(autouse=True)
def _small_resample_count(monkeypatch):
    monkeypatch.setattr(study, "N_RESAMPLES", 39)


def run_trials(name, n, repeats, **options):
    rngs = map(np.random.default_rng, range(repeats))
    return pd.DataFrame([study.run_trial(rng, name, n, **options) for rng in rngs])


def is_coverage_below_nominal(is_covered):
    return binom.cdf(is_covered.sum(), len(is_covered), 0.95) < 0.005


@pytest.mark.parametrize(
    ("name", "repeats", "width"), [("three bumps", 150, 0.7), ("ring", 50, 1.4)]
)
def test_density_covers_bands_regions_and_modes(name, repeats, width):
    outcomes = run_trials(name, 400, repeats, regions=True)
    assert not any(is_coverage_below_nominal(outcomes[claim]) for claim in CLAIMS)
    assert outcomes["width"].mean() < width


def test_density_undercovers_with_half_the_margin(monkeypatch):
    monkeypatch.setattr(DensityReplicates, "_compute_inflation", lambda self: 0.5)
    outcomes = run_trials("three bumps", 400, 60, regions=True)
    assert all(is_coverage_below_nominal(outcomes[claim]) for claim in CLAIMS[:3])


def test_density_debiased_band_covers_only_with_the_correction(monkeypatch):
    assert not is_coverage_below_nominal(run_trials("three bumps", 400, 80, debias=True)["band"])
    monkeypatch.setattr(
        "maxboot.kde.api.find_smooth_bandwidth", lambda sample, bandwidth, *_, **__: bandwidth
    )
    transfer = Lattice.compute_transfer_function
    monkeypatch.setattr(
        Lattice,
        "compute_transfer_function",
        lambda self, debias, spline: transfer(self, debias=False, spline=spline),
    )
    assert is_coverage_below_nominal(run_trials("three bumps", 400, 80, debias=True)["band"])


def test_density_covers_clustered_rows_only_with_labels():
    assert not is_coverage_below_nominal(run_trials("gamma 4", 400, 100, cluster_size=10)["band"])
    assert is_coverage_below_nominal(
        run_trials("gamma 4", 400, 20, cluster_size=10, labeled=False)["band"]
    )
