"""`regress` beside hidimstat's de-sparsified Lasso, on the same data sets."""

import warnings

import numpy as np
import pandas as pd
from scipy.special import ndtri
from statsmodels.stats.multitest import multipletests

import maxboot as mb
from studies.harness import SKIPPED, is_installed, run_simulation, write_table
from studies.linear_models import evaluate_intervals, evaluate_result
from studies.regress import UNEQUAL, describe_scenario, draw_data, summarize_outcomes

SCENARIOS = [
    {"design": "blocks of 20, 0.7", "n": 80, "p": 120, "active": 4, "noise": "t3"},
    {"design": "Toeplitz 0.9", "n": 80, "p": 120, "active": 5, "noise": UNEQUAL},
]
SETTINGS = {"hidimstat": {}, "hidimstat, adjusted": {"dof_ajdustement": True}}


def evaluate_hidimstat(X, y, truth, **settings):
    from hidimstat import DesparsifiedLasso

    with warnings.catch_warnings(action="ignore"):
        fit = DesparsifiedLasso(random_state=0, **settings)
        fit.fit_importance(X, y)
    pointwise = fit.confidence_bound_min_, fit.confidence_bound_max_
    margin = (pointwise[1] - pointwise[0]) / 2 * ndtri(0.025 / len(truth)) / ndtri(0.025)
    center = np.mean(pointwise, axis=0)
    adjusted = multipletests(fit.pvalues_, method="holm")[1]
    return evaluate_intervals(truth, pointwise, (center - margin, center + margin), adjusted)


def run_trial(rng, **scenario):
    X, y, truth, _ = draw_data(rng, **scenario)
    settings = SETTINGS if is_installed("hidimstat") else {}
    peers = {name: evaluate_hidimstat(X, y, truth, **options) for name, options in settings.items()}
    return {"maxboot": evaluate_result(mb.regress(X, y, rng=rng), truth)} | peers


def main():
    rows = []
    for scenario in SCENARIOS:
        outcomes = run_simulation(run_trial, 160, quick_repeats=3, **scenario)
        for method in outcomes:
            summary = summarize_outcomes(pd.DataFrame(list(outcomes[method])))
            rows.append(describe_scenario(scenario) | {"method": method} | summary)
    if not is_installed("hidimstat"):
        rows.append({"method": f"hidimstat: {SKIPPED}"})
    write_table("regress-peers", rows)
