"""Halve and double each constant of `changepoints`, on the same data sets."""

from unittest.mock import patch

import numpy as np

from maxboot.segmentation import constants
from studies.changepoints_models import draw_series
from studies.changepoints_scenarios import (
    NOISES,
    add_outliers,
    detect_changes,
    draw_steps,
    score_changes,
    smooth_series,
)
from studies.harness import run_simulation, write_table

# These two change only the notes.
NOTE_CONSTANTS = ("MAX_PERSISTENCE", "DIAGNOSTIC_MARGIN")
NAMES = [name for name in vars(constants) if name.isupper() and name not in NOTE_CONSTANTS]
NULL_NOISES = ["AR(1) 0.9 under white noise", "AR(1) 0, then 0.7", "AR(1) 0.9, t3", "random walk"]
NULL_NOISES += ["lognormal, sd times 5 midway", "GARCH"]
SIGNALS = ["short", "faint", "frequent", "correlated", "outliers", "smoothed", "trend", "variance"]
STEP_DESIGNS = {
    "short": ("Gaussian", 100, 1, 1),
    "faint": ("Gaussian", 1200, 4, 0.5),
    "frequent": ("Gaussian", 300, 11, 2.5),
    "correlated": ("AR(1) 0.5", 300, 2, 1.5),
    "outliers": ("Gaussian", 300, 2, 1.5),
    "smoothed": ("Gaussian", 200, 4, 3),
}


def scale_constant(name, factor):
    value = getattr(constants, name)
    if name == "DECAY_RATES":  # Scale the half-lives.
        return tuple(rate ** (1 / factor) for rate in value)
    return type(value)(value * factor)


def measure_variants(series, measure, **options):
    """Return ``measure(changes)`` for the defaults, and for each halved or doubled constant."""
    outcome = {"default": measure(detect_changes(series, 0, **options))}
    for name in NAMES:
        for factor in 0.5, 2:
            with patch.object(constants, name, scale_constant(name, factor)):
                outcome[f"{name} {factor}"] = measure(detect_changes(series, 0, **options))
    return outcome


def run_null_trial(rng, noise):
    model = "variance" if noise == "GARCH" else "mean"
    series = NOISES[noise](rng, 150)
    return measure_variants(series, lambda changes: len(changes.locations) > 0, model=model)


def run_signal_trial(rng, signal):
    model = "mean" if signal in STEP_DESIGNS else signal
    if model == "mean":
        series, truth = draw_steps(rng, *STEP_DESIGNS[signal])
    else:
        series, truth = draw_series(rng, model, "AR(1) 0.5", 250, 2)
    if signal == "outliers":
        series = add_outliers(rng, series)
    if signal == "smoothed":
        series = smooth_series(series, 5)
    return measure_variants(
        series, lambda changes: score_changes(changes, truth)["located"], model=model
    )


def main():
    alarms = [run_simulation(run_null_trial, 40, quick_repeats=2, noise=x) for x in NULL_NOISES]
    power = [run_simulation(run_signal_trial, 10, quick_repeats=2, signal=x) for x in SIGNALS]

    def format_variant(key):
        alarm_rate = np.mean([outcomes[key] for outcomes in alarms])
        return f"{alarm_rate:.3f} / {np.mean([outcomes[key] for outcomes in power]):.2f}"

    default = format_variant("default")
    rows = [
        {"constant": "all at their defaults", "value": "-", "halved": default, "doubled": default}
    ]
    rows += [
        {
            "constant": f"`{name}`",
            "value": getattr(constants, name),
            "halved": format_variant(f"{name} 0.5"),
            "doubled": format_variant(f"{name} 2"),
        }
        for name in NAMES
    ]
    write_table("changepoints-constants", rows)


if __name__ == "__main__":
    main()
