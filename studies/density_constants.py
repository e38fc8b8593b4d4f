"""The effect of halving and doubling each tuned constant of `density`."""

from unittest import mock

import numpy as np
import pandas as pd

import maxboot as mb
from maxboot.kde import constants
from studies import density, density_features
from studies.harness import format_mean, run_simulation, write_table


def run_band_trial(rng):
    outcome = density.run_trial(rng, *[("gamma 4", 30), ("t5", 300)][rng.integers(2)])
    return not outcome["band"], outcome["width"]


def run_debias_trial(rng):
    name = ["normal", "gamma 5", "Laplace", "exponential"][rng.integers(4)]
    outcome = density_features.run_debias_trial(rng, name, 200)
    return outcome["error"], outcome["width"]


def run_rounding_trial(rng):
    """An error is a second mode, in counts whose distribution is unimodal."""
    fitted = mb.density(rng.poisson(2, rng.choice([100, 3000])), n_resamples=99, rng=rng, workers=1)
    return len(fitted.modes()) > 1, fitted.fit.compute_half_width(0.95) / fitted.bandwidth[0] ** 0.5


def run_ridge_trial(rng):
    """The width is the radius of the confidence set."""
    outcome = density.run_ridge_trial(rng, 500)
    return not outcome["holds"], outcome["radius"]


TRIALS = {
    "band": (
        run_band_trial,
        100,
        ["OFFSET_FRACTION", "DENSE_KERNEL_PEAKS", "DENSE_MIN_FRACTION", "DENSE_MAX_FRACTION"],
    ),
    "debias": (
        run_debias_trial,
        60,
        ["DEBIASED_OFFSET_FRACTION", "RESIDUAL_BIAS_FACTOR", "BOUNDARY_FRACTION"],
    ),
    "rounding": (run_rounding_trial, 40, ["ROUNDING_BANDWIDTH"]),
    "ridges": (run_ridge_trial, 4, ["RIDGE_HEIGHT_FRACTION", "RIDGE_MIN_LENGTH", "RIDGE_MAX_GAP"]),
}


def run_paired_trial(rng, kind):
    """Run one sample with the defaults, and with each constant halved and doubled."""
    trial, _, names = TRIALS[kind]
    seed = rng.integers(2**32)
    outcomes = {"default": trial(np.random.default_rng(seed))}
    for name in names:
        origin = 1 if name.endswith("FACTOR") else 0
        for factor in (0.5, 2):
            value = origin + factor * (getattr(constants, name) - origin)
            with mock.patch.object(constants, name, value):
                outcomes[f"{name} {factor}"] = trial(np.random.default_rng(seed))
    return outcomes


def format_cell(outcomes, column):
    changed, default = (pd.DataFrame(outcomes[key].tolist()) for key in (column, "default"))
    return f"{format_mean(changed[0], 2)} ({(changed[1] / default[1]).mean():.2f})"


def main():
    rows = []
    for kind, (_, repeats, names) in TRIALS.items():
        outcomes = run_simulation(run_paired_trial, repeats, quick_repeats=2, kind=kind)
        for name in names:
            columns = {"halved": f"{name} 0.5", "default": "default", "doubled": f"{name} 2"}
            cells = {label: format_cell(outcomes, column) for label, column in columns.items()}
            rows.append({"constant": f"`{name}`", "value": getattr(constants, name)} | cells)
    write_table("density-constants", rows)


if __name__ == "__main__":
    main()
