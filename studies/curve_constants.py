"""Halve and double each tuning constant of `smooth` and `select`, on the same data sets."""

from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy import signal

import maxboot as mb
from maxboot.selection import constants as selection_constants
from maxboot.smoothing import constants as smoothing_constants
from studies.curve_scenarios import evaluate_band, make_data
from studies.harness import QUICK, write_table
from studies.select_guarantees import make_problem

GRID = np.linspace(0, 1, 200)
SMOOTH = [
    ("sinc", "unequal", "random", 200),
    ("fast sine", "equal", "regular", 400),
    ("quartic", "skewed", "normal", 100),
]
IRREGULAR = [("jump", "equal", "random", 200), ("narrow peak", "equal", "random", 200)]
LOCAL = [("mirrored Doppler", "equal", "random", 300), ("sine", "equal", "random", 300)]


def run_curve_trial(seed, cases, coefficient=0, **options):
    rng = np.random.default_rng(seed)
    x, y, truth = make_data(rng, *cases[seed % len(cases)])
    order = np.argsort(x)
    y[order] = truth(x[order]) + signal.lfilter([1], [1, -coefficient], (y - truth(x))[order])
    curve = mb.smooth(x, y, n_resamples=255, rng=rng, **options)
    target = truth(GRID)
    covered, width = evaluate_band(*curve.band(GRID), target)
    return {
        "covered": covered,
        "width": width,
        "loss": np.mean((curve.predict(GRID) - target) ** 2),
    }


def run_select_trial(seed, names):
    rng = np.random.default_rng(seed)
    family, design, coef, loss, size = make_problem(names[seed % len(names)])
    y = design @ coef + size * 0.35 * rng.normal(size=len(design))
    chosen = mb.select(family, y, loss=loss, n_resamples=511, rng=rng)
    return {"loss": np.mean((chosen.estimate - (coef if loss == "vector" else design @ coef)) ** 2)}


def run_wide_ridge_trial(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(40, 80)) / np.arange(1, 81) ** 0.5
    truth = X @ rng.normal(size=80)
    chosen = mb.select(mb.families.ridge(X), truth + rng.normal(size=40), n_resamples=511, rng=rng)
    return {"loss": np.mean((chosen.estimate - truth) ** 2)}


SCENARIOS = {
    "smooth curves": lambda seed: run_curve_trial(seed, SMOOTH),
    "skewed x": lambda seed: run_curve_trial(seed, [("sine", "equal", "lognormal", 200)]),
    "serial noise": lambda seed: run_curve_trial(seed, SMOOTH, coefficient=0.4),
    "jump, peak": lambda seed: run_curve_trial(seed, IRREGULAR),
    "local": lambda seed: run_curve_trial(seed, LOCAL, adapt="local"),
    "select": lambda seed: run_select_trial(seed, ["deconvolution, ridge", "Boston, vector"]),
    "wide ridge": run_wide_ridge_trial,
}
CONSTANTS = {
    "smooth curves": "INITIAL_BASIS_SIZE GROWTH_THRESHOLD CURVATURE_WEIGHT UNDERSMOOTHING "
    "EXTRA_DOF MIN_BAND_DOF BIAS_MARGIN POOLING_FACTOR PRIOR_ROWS",
    "skewed x": "PRIOR_ROUGHNESS",
    "serial noise": "SERIAL_SCORE SIGNAL_PENALTY MIN_DRIFT_FREQUENCY",
    "jump, peak": "POINTWISE_THRESHOLD JUMP_GAIN PEAK_GAIN FULL_WEIGHT_GAIN "
    "ROBUST_SCALE SKEWNESS_FLOOR PEAK_HEIGHT",
    "local": "BANDWIDTH_SLOPE POINTWISE_TAIL POINTWISE_BIAS LOCAL_UNDERSMOOTHING",
    "select": "BASE_BIAS BIAS_GROWTH",
    "wide ridge": "PILOT_REMAINDER MIN_REMAINDER",
}


def run_scenario(scenario, repeats):
    return pd.DataFrame([SCENARIOS[scenario](seed) for seed in range(repeats)])


def run_with_factor(scenario, repeats, name, factor):
    module = smoothing_constants if hasattr(smoothing_constants, name) else selection_constants
    value = getattr(module, name)
    # A dictionary is keyed by the number of columns, and these scenarios have one.
    scaled = (
        value | {1: type(value[1])(value[1] * factor)}
        if isinstance(value, dict)
        else value * factor
    )
    with patch.object(module, name, scaled):
        return run_scenario(scenario, repeats)


def format_changes(runs, baseline, column):
    """Return the geometric mean ratio to the baseline, for the halved and the doubled constant."""
    if column not in baseline:
        return "-"
    ratios = [np.exp(np.log(each[column] / baseline[column]).mean()) for each in runs]
    return " / ".join(f"{ratio:.2f}" for ratio in ratios)


def main(repeats=3 if QUICK else 48):
    rows = []
    for scenario, names in CONSTANTS.items():
        baseline = run_scenario(scenario, repeats)
        for name in names.split():
            halved, doubled = runs = [run_with_factor(scenario, repeats, name, f) for f in (0.5, 2)]
            coverage = "-"
            if "covered" in baseline:
                coverage = " / ".join(
                    f"{each.covered.mean():.2f}" for each in (halved, baseline, doubled)
                )
            changes = {
                column: format_changes(runs, baseline, column) for column in ("width", "loss")
            }
            rows.append({"constant": name, "scenario": scenario, "coverage": coverage, **changes})
    write_table("curve_constants", rows)
