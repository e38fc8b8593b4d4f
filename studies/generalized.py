"""Error rates, coverage and power of `regress` and `screen` for binary, count and survival data."""

from functools import cache

import numpy as np
from scipy.stats import norm
lazy import skein_glm

import maxboot as mb
from studies.generalized_models import draw_columns, draw_outcome, draw_panel
from studies.harness import (
    SKIPPED,
    format_mean,
    has_reference_data,
    is_installed,
    run_simulation,
    run_simulation_with_rerun,
    write_table,
)
from studies.linear_models import REAL_DESIGNS, evaluate_intervals, evaluate_result

REPEATS = 200
PEER_REPEATS = 20  # skein-glm takes many seconds on some count data.
RESAMPLES = 499

# (outcome, design, rows, columns, effects, size of each effect)
WIDE = [
    ("binary", "Toeplitz 0.5", 200, 1000, 3, 1.5),
    ("binary", "independent", 100, 200, 10, 1.0),
    ("binary", "blocks of 20, 0.7", 250, 300, 5, 1.5),
    ("binary", "tissue genes", 189, 250, 3, 2.5),
    ("binary, 10% events", "equicorrelated 0.3", 300, 350, 3, 1.5),
    ("binary, 10% events", "genotypes", 200, 250, 5, 1.0),
    ("Poisson", "Toeplitz 0.9", 200, 250, 5, 0.5),
    ("Poisson", "NCI60 genes", 64, 300, 3, 0.7),
    ("Poisson, mean 0.15", "blocks of 20, 0.7", 200, 250, 3, 0.9),
    ("negative binomial", "five factors", 200, 250, 10, 0.6),
    ("negative binomial", "tissue genes", 189, 250, 5, 0.8),
    ("survival", "Toeplitz 0.9", 200, 250, 5, 1.2),
    ("survival", "riboflavin, random", 71, 300, 3, 1.5),
    ("survival, ties, strata", "equicorrelated 0.3", 200, 250, 10, 0.6),
    ("survival, 15% events", "tissue genes", 189, 250, 3, 2.0),
]
TALL = [
    ("binary", "Toeplitz 0.5", 600, 60, 10, 0.6),
    ("binary", "Toeplitz 0.5", 300, 60, 30, 0.5),
    ("negative binomial", "lognormal", 200, 10, 3, 0.4),
    ("survival, ties, strata", "Toeplitz 0.5", 100, 20, 10, 0.6),
]
CLUSTERED = [
    ("binary", "Toeplitz 0.5", 300, 10, 3, 0.7, 15),
    ("Poisson", "Toeplitz 0.5", 200, 250, 3, 0.5, 30),
    ("survival", "Toeplitz 0.5", 200, 250, 3, 1.0, 50),
]
SCREENED = [
    ("binary, 10% events", "rare events", 300, 200),
    ("negative binomial", "lognormal", 100, 200),
    ("survival, 15% events", "tissue genes", 189, 200),
]
PEER = [
    ("binary", "Toeplitz 0.5", 150, 200, 3, 1.5),
    ("Poisson", "Toeplitz 0.5", 150, 200, 3, 0.4),
    ("survival", "Toeplitz 0.5", 150, 200, 3, 0.8),
]
PANELS = [
    (outcome, n_units, n_periods)
    for outcome in ("binary", "negative binomial", "survival")
    for n_units, n_periods in ((60, 3), (40, 6))
]
FIELDS = "outcome", "design", "n", "p", "active", "size", "n_clusters"


@cache
def prepare_design(design, n, p, n_clusters):
    X, clusters = draw_columns(design, n, p, n_clusters)
    return X, clusters, mb.Design(X, workers=1)


def run_regress_trial(rng, outcome, design, n, p, active, size, n_clusters=None):
    X, clusters, prepared = prepare_design(design, n, p, n_clusters)
    keywords, truth = draw_outcome(rng, X, outcome, active, size, clusters)
    result = mb.regress(prepared, **keywords, n_resamples=RESAMPLES, rng=rng, workers=1)
    strength = np.nan_to_num(np.abs(result.statistic))
    return evaluate_result(result, truth) | {
        "null maximum": strength[truth == 0].max(),
        "active statistics": strength[truth != 0],
        "attenuation": result.max_attenuation,
    }


def run_screen_trial(rng, outcome, design, n, p):
    """The outcome depends on two columns of the design, which are the controls."""
    X, _ = draw_columns(design, n, p)
    keywords, truth = draw_outcome(rng, X, outcome, 2, 0.4)
    result = mb.screen(
        X, **keywords, controls=truth != 0, n_resamples=RESAMPLES, rng=rng, workers=1
    )
    return {
        "FWER": np.nanmin(result.p_adjusted) <= 0.05,
        "size": np.mean(result.p_value[np.isfinite(result.p_value)] <= 0.05),
    }


def run_panel_trial(rng, outcome, n_units, n_periods):
    measures = {}
    for name, size in ("size", 0.0), ("coverage", 0.5):
        X, keywords = draw_panel(rng, outcome, n_units, n_periods, size)
        result = mb.regress(X, **keywords, targets="x", n_resamples=RESAMPLES, rng=rng, workers=1)
        (low,), (high,) = result.conf_int(simultaneous=False)
        measures[name] = low <= size <= high if size else result.p_value[0] <= 0.05
    return measures | {"power": result.p_value[0] <= 0.05, "estimate": result.estimate[0]}


def summarize_panel(outcome, n_units, n_periods):
    scenario = {"outcome": outcome, "n_units": n_units, "n_periods": n_periods}
    outcomes = run_simulation(run_panel_trial, REPEATS, **scenario)
    labels = {"outcome": outcome, "units x periods": f"{n_units} x {n_periods}"}
    return labels | {name: format_mean(outcomes[name]) for name in outcomes}


def fit_skein(X, family, y, offset=None, event=None, strata=None):
    if family == "cox":
        return skein_glm.debiased_cox_lasso(X, y, event * 1.0, n_jobs=1)
    if family == "poisson":
        return skein_glm.debiased_poisson_lasso(X, y * 1.0, offset=offset, n_jobs=1)
    return skein_glm.debiased_logistic_lasso(X, y * 1.0, n_jobs=1)


def run_peer_trial(rng, outcome, design, n, p, active, size):
    """skein-glm has no simultaneous inference, so it gets Bonferroni's correction."""
    X, _, _ = prepare_design(design, n, p, None)
    keywords, truth = draw_outcome(rng, X, outcome, active, size)
    rows = {}
    if is_installed("skein_glm"):
        fit = fit_skein(X, **keywords)
        simultaneous = fit.coef_debiased + np.outer([-1, 1], norm.isf(0.025 / p) * fit.se)
        pointwise = fit.ci_lower, fit.ci_upper
        rows["skein-glm"] = evaluate_intervals(truth, pointwise, simultaneous, p * fit.pvalues)
    return rows


def describe_scenario(scenario):
    clusters = f", {scenario['n_clusters']} clusters" if "n_clusters" in scenario else ""
    return {
        "outcome": scenario["outcome"],
        "columns": f"{scenario['design']}, {scenario['n']} x {scenario['p']}{clusters}",
    } | ({"effects": f"{scenario['active']} of {scenario['size']}"} if "size" in scenario else {})


def make_scenarios(table):
    scenarios = [dict(zip(FIELDS, values, strict=False)) for values in table]
    return [
        scenario
        for scenario in scenarios
        if scenario["design"] not in REAL_DESIGNS or has_reference_data(scenario["design"])
    ]


def summarize_regress(scenario):
    outcomes = run_simulation_with_rerun(
        run_regress_trial, REPEATS, lambda first: first["FWER"].mean() > 0.065, **scenario
    )
    true_critical = outcomes["null maximum"].quantile(0.95)
    best_power = np.mean(np.concatenate(outcomes["active statistics"]) > true_critical)
    power = outcomes["power"].mean()
    return describe_scenario(scenario) | {
        "FWER": format_mean(outcomes["FWER"]),
        "coverage of effects": format_mean(outcomes["active coverage"]),
        "power": f"{power:.2f}",
        "relative power": f"{power / best_power:.2f}" if best_power else "-",
        "width": f"{outcomes['width'].median():.2f}",
        "attenuation bound": f"{outcomes['attenuation'].median():.1f}",
    }


def summarize_peer(scenario):
    outcomes = dict(run_simulation(run_peer_trial, PEER_REPEATS, quick_repeats=2, **scenario))
    outcomes["maxboot"] = run_simulation(run_regress_trial, REPEATS, **scenario).to_dict("records")
    for method in "maxboot", "skein-glm":
        yield (
            describe_scenario(scenario)
            | {"method": method}
            | {
                measure: format_mean([row[measure] for row in outcomes[method]], 2)
                if method in outcomes
                else SKIPPED
                for measure in ("FWER", "active coverage", "power")
            }
        )


def summarize_screen(scenario):
    outcomes = run_simulation(run_screen_trial, REPEATS, **scenario)
    return describe_scenario(scenario) | {name: format_mean(outcomes[name]) for name in outcomes}


def main():
    for name, table in ("wide", WIDE), ("tall", TALL + CLUSTERED):
        write_table(f"generalized_{name}", list(map(summarize_regress, make_scenarios(table))))
    write_table("generalized_panel", [summarize_panel(*panel) for panel in PANELS])
    write_table("generalized_screen", list(map(summarize_screen, make_scenarios(SCREENED))))
    rows = [row for scenario in make_scenarios(PEER) for row in summarize_peer(scenario)]
    write_table("generalized_peer", rows)
