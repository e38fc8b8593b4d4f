"""How often `select_features` finds exactly the true support, beside scikit-learn's LassoCV."""

import warnings

import numpy as np
from sklearn.linear_model import Lasso, LassoCV

import maxboot as mb
from studies.harness import format_mean, has_reference_data, run_simulation, write_table
from studies.linear_models import DESIGNS, REAL_DESIGNS, draw_response, standardize_columns
from studies.regress import UNEQUAL, describe_scenario

BASE_SCENARIO = {"n": 150, "p": 800, "noise": UNEQUAL}
PEER_SCENARIOS = [
    BASE_SCENARIO | {"design": "independent", "active": 5},
    BASE_SCENARIO | {"design": "independent", "active": 0},
    BASE_SCENARIO | {"design": "Toeplitz 0.5", "active": 5},
    BASE_SCENARIO | {"design": "Toeplitz 0.9", "active": 5},
    BASE_SCENARIO | {"design": "equicorrelated 0.3", "active": 5},
]
HELD_OUT = [
    {"design": "spinal fluid proteins", "n": 200, "p": 120, "active": 4, "noise": "t3"},
    {"design": "NCI60 genes", "n": 64, "p": 400, "active": 2, "noise": UNEQUAL},
    {"design": "NCI60 genes", "n": 64, "p": 400, "active": 0, "noise": UNEQUAL},
]
HARD_SCENARIOS = [
    {"design": "genotypes", "n": 300, "p": 1000, "active": 5, "noise": "t3"},
    {"design": "five factors", "n": 100, "p": 300, "active": 2, "noise": "lognormal"},
    {"design": "Golub", "active": 0, "noise": "lognormal"},
    {"design": "riboflavin, random", "active": 3},
    BASE_SCENARIO | {"design": "lognormal", "active": 0},
    BASE_SCENARIO | {"design": "lognormal", "active": 5},
    BASE_SCENARIO | {"design": "rare events", "active": 0},
    BASE_SCENARIO | {"design": "independent", "active": 15},
    {"design": "independent", "n": 20, "p": 800, "active": 0},
]


def select_by_lasso_cv(X, y, rng):
    with warnings.catch_warnings(action="ignore"):
        return np.flatnonzero(LassoCV().fit(X, y).coef_)


def select_by_one_std_error(X, y, rng):
    """LassoCV's sparsest usual setting: the largest penalty within one error of the best."""
    with warnings.catch_warnings(action="ignore"):
        fit = LassoCV(eps=0.03).fit(X, y)
        error = fit.mse_path_.mean(axis=1)
        bound = error.min() + fit.mse_path_[error.argmin()].std(ddof=1) / np.sqrt(5)
        return np.flatnonzero(Lasso(fit.alphas_[error <= bound].max()).fit(X, y).coef_)


METHODS = {
    "maxboot": lambda X, y, rng: mb.select_features(X, y, rng=rng).support,
    'fit="lasso"': lambda X, y, rng: mb.select_features(X, y, fit="lasso", rng=rng).support,
    "LassoCV": select_by_lasso_cv,
    "LassoCV, one error": select_by_one_std_error,
}
REPEATS = {"maxboot": 400, 'fit="lasso"': 100, "LassoCV": 20, "LassoCV, one error": 40}


def trial(rng, method, design, active, noise="Gaussian", n=None, p=None):
    X = standardize_columns(DESIGNS[design](rng, n, p))
    y, truth = draw_response(rng, X, active, noise, coefficients="1")
    true = truth[METHODS[method](X, y, rng)] != 0
    return {
        "exact support": float(true.all() and len(true) == active),
        "false columns": float((~true).sum()),
        "share found": true.sum() / active if active else np.nan,
    }


def make_row(scenario, method):
    outcomes = run_simulation(trial, REPEATS[method], quick_repeats=3, method=method, **scenario)
    summary = {name: format_mean(outcomes[name]) for name in outcomes}
    return describe_scenario(scenario) | {"method": method, "data sets": len(outcomes)} | summary


def main():
    write_table(
        "select_features", [make_row(each, method) for each in PEER_SCENARIOS for method in METHODS]
    )
    methods = [method for method in METHODS if "lasso" not in method]
    write_table(
        "select_features-held-out", [make_row(each, one) for each in HELD_OUT for one in methods]
    )
    real = has_reference_data("the real designs of select_features")
    scenarios = [each for each in HARD_SCENARIOS if real or each["design"] not in REAL_DESIGNS]
    write_table("select_features-harder", [make_row(each, "maxboot") for each in scenarios])
