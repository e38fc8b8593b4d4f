"""Error rates of `regress` on panels, dense models, time series and spectra."""

import warnings

import numpy as np
import pandas as pd
from scipy.linalg import helmert
from scipy.signal import lfilter

import maxboot as mb
from studies.harness import format_mean, load_dataset, run_simulation_with_rerun, write_table
from studies.linear_models import DESIGNS, evaluate_result, standardize_columns

REPEATS, RESAMPLE_COUNT = 200, 199
CODINGS = {
    "indicators": lambda count: np.eye(count)[:, 1:],
    "sum": lambda count: np.vstack([np.eye(count - 1), -np.ones(count - 1)]),
    "Helmert": lambda count: helmert(count).T,
    "cumulative": lambda count: np.tri(count)[:, 1:],
    "cosine": lambda count: np.cos(
        np.outer(np.arange(count) + 0.5, range(1, count)) * np.pi / count
    ),
}


def run_regress(X, y, rng, **options):
    with warnings.catch_warnings(action="ignore", category=mb.ValidityWarning):
        return mb.regress(X, y, n_resamples=RESAMPLE_COUNT, rng=rng, workers=1, **options)


def make_placebo_panel(rng, first_year, coding, treated_count, extra_columns):
    """Return real homicide rates, with a placebo law in states that have high average rates."""
    panel = load_dataset("causaldata", "castle").query("@first_year <= year <= 2008")
    states, years = (pd.factorize(panel[name])[0] for name in ("sid", "year"))
    y = panel["l_homicide"].to_numpy(float)
    propensity = np.bincount(states, y) / np.bincount(states) + 0.5 * rng.normal(size=50)
    is_treated = propensity >= np.sort(propensity)[-treated_count]
    post = is_treated[states] & (years >= rng.integers(1, years.max() + 1, 50)[states])
    # Shuffling the states' deviations from their means makes the placebo exactly null.
    deviations = y - (np.bincount(states, y) / np.bincount(states))[states]
    y = y - deviations + rng.permutation(deviations.reshape(50, -1)).ravel()
    columns = [post, rng.normal(size=(len(y), extra_columns))]
    if coding != "absorb":
        columns += [CODINGS[coding](codes.max() + 1)[codes] for codes in (states, years)]
    absorb = np.column_stack([states, years]) if coding == "absorb" else None
    return np.column_stack(columns), y, {"absorb": absorb, "clusters": states}


def run_panel_trial(rng, first_year, coding, treated_count=20, extra_columns=0):
    X, y, options = make_placebo_panel(rng, first_year, coding, treated_count, extra_columns)
    try:
        result = run_regress(X, y, rng, targets=[0], **options)
    except mb.InputError:
        return {"rejection": np.nan, "refusal": 1.0}
    return {"rejection": float(result.p_value[0] <= 0.05), "refusal": 0.0}


def run_series_trial(rng, n, p):
    """Columns and noise are AR(1) with coefficient 0.7."""
    series = lfilter([1], [1, -0.7], rng.normal(size=(n + 20, p + 1)), axis=0)[20:]
    truth = np.r_[1.0, -1.0, np.zeros(p - 2)]
    y = series[:, 1:] @ truth + series[:, 0]
    return evaluate_result(run_regress(series[:, 1:], y, rng, block_length="auto"), truth)


def run_dense_trial(rng, design, n, p, size):
    """Every second column has an effect of the same sign."""
    X, truth = standardize_columns(DESIGNS[design](rng, n, p)), size * (np.arange(p) % 2)
    return evaluate_result(run_regress(X, X @ truth + rng.normal(size=n), rng), truth)


def run_confounding_trial(rng, n, p, size):
    """One null column and the response both depend weakly on all the other columns."""
    X, loadings = rng.normal(size=(n, p)), rng.choice([-1, 1], p - 1) / np.sqrt(p)
    X[:, 0] = X[:, 1:] @ loadings + 0.7 * X[:, 0]
    result = run_regress(X, size * X[:, 1:] @ loadings + rng.normal(size=n), rng, targets=[0])
    return {"FWER": float(result.p_value[0] <= 0.05)}


def run_spectrum_trial(rng, n, effects):
    """Near-infrared spectra of meat, with three effects or the many that predict its fat."""
    meats = load_dataset("modeldata", "meats")
    spectra = meats.filter(like="x_").to_numpy()
    if effects == "dense":
        covariance = np.cov(spectra.T, meats["fat"])
        truth = np.linalg.solve(covariance[:-1, :-1] + 1e-9 * np.eye(100), covariance[-1, :-1])
    else:
        truth = np.zeros(100)
        truth[rng.choice(np.arange(50), 3, replace=False)] = rng.uniform(-100, 100, 3)
    X = spectra[rng.permutation(len(spectra))[:n]]
    result = run_regress(X, X @ truth + 2 * rng.normal(size=n), rng)
    low, high = result.conf_int()
    outcome = {"simultaneous": float(not ((truth < low) | (high < truth)).any())}
    outcome["power of the group"] = float(result.test_group(range(50)).p_value <= 0.05)
    if effects == "sparse":
        outcome["size of a null group"] = float(result.test_group(range(70, 100)).p_value <= 0.05)
    return outcome


PANEL_DEFAULTS = {"treated_count": 20, "extra_columns": 0}
TABLES = {
    "regress-panels": [
        (run_panel_trial, {"first_year": year, "coding": coding} | PANEL_DEFAULTS | others)
        for year, coding, others in [
            (2005, "indicators", {}),
            (2007, "indicators", {}),
            (2005, "cosine", {}),
            (2005, "absorb", {}),
            (2005, "indicators", {"treated_count": 2}),
            (2005, "indicators", {"treated_count": 3}),
            (2005, "Helmert", {"extra_columns": 200}),
            (2007, "sum", {"extra_columns": 200}),
            (2005, "absorb", {"extra_columns": 200}),
            (2005, "absorb", {"extra_columns": 200, "treated_count": 4}),
        ]
    ],
    "regress-dense": [
        (run_dense_trial, {"design": "equicorrelated 0.3", "n": 100, "p": 60, "size": 0.3}),
        (run_dense_trial, {"design": "Toeplitz 0.9", "n": 120, "p": 40, "size": 0.3}),
        (run_dense_trial, {"design": "five factors", "n": 100, "p": 80, "size": 1.0}),
    ],
    "regress-confounding": [
        (run_confounding_trial, {"n": 200, "p": 60, "size": 0.5}),
        (run_confounding_trial, {"n": 100, "p": 50, "size": 1.0}),
        (run_confounding_trial, {"n": 100, "p": 80, "size": 1.0}),
    ],
    "regress-series": [(run_series_trial, {"n": 200, "p": p}) for p in (3, 40, 80, 210)],
    "regress-spectra": [
        (run_spectrum_trial, {"n": n, "effects": effects})
        for n in (60, 215)
        for effects in ("sparse", "dense")
    ],
}


def misses_target(outcomes):
    error_rates = outcomes.filter(["rejection", "FWER"])
    return bool((error_rates.mean() > 0.065).any())


def make_row(trial, scenario):
    repeats = REPEATS // 2 if trial is run_spectrum_trial else REPEATS
    outcomes = run_simulation_with_rerun(trial, repeats, misses_target, **scenario)
    labels = {name.replace("_", " "): str(value) for name, value in scenario.items()}
    return (
        labels
        | {"data sets": len(outcomes)}
        | {name: format_mean(outcomes[name]) for name in outcomes}
    )


def main():
    for name, scenarios in TABLES.items():
        write_table(name, [make_row(trial, scenario) for trial, scenario in scenarios])
