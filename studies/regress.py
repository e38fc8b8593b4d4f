"""Coverage, familywise error, power and width of `regress` at its defaults.

Every data set has a fresh design, fresh coefficients and fresh noise.
"""

from itertools import product

import maxboot as mb
from studies.harness import format_mean, has_reference_data, run_simulation_with_rerun, write_table
from studies.linear_models import (
    DESIGNS,
    REAL_DESIGNS,
    draw_clustered_response,
    draw_response,
    evaluate_result,
    standardize_columns,
)

RESAMPLE_COUNT = 199
UNEQUAL = "skewed, unequal"
MAIN_DESIGNS = [
    "Toeplitz 0.9",
    "equicorrelated 0.8",
    "independent",
    "riboflavin, random",
    "riboflavin, most variable",
]
FEW_COLUMNS = [
    {"design": "Toeplitz 0.9", "n": 47, "p": 15, "active": 5},
    {"design": "Toeplitz 0.9", "n": 60, "p": 30, "active": 5},
    {"design": "Toeplitz 0.9", "n": 100, "p": 50, "active": 5},
]
# None of these played a part in choosing the defaults.
HELD_OUT = [
    {"design": "Toeplitz 0.5", "n": 60, "p": 200, "active": 4, "noise": "t3"},
    {"design": "blocks of 20, 0.7", "n": 200, "p": 400, "active": 6, "noise": "lognormal"},
    {"design": "five factors", "n": 150, "p": 100, "active": 5, "noise": UNEQUAL},
    {"design": "Toeplitz 0.9", "n": 400, "p": 40, "active": 10, "noise": UNEQUAL},
    {"design": "genotypes", "n": 250, "p": 400, "active": 5, "noise": "t3"},
    {"design": "Toeplitz 0.9", "n": 80, "p": 150, "active": 3},
    {"design": "spinal fluid proteins", "n": 80, "p": 120, "active": 4, "noise": UNEQUAL},
    {"design": "NCI60 genes", "n": 64, "p": 400, "active": 3, "noise": "t3"},
    {"design": "Golub", "active": 2, "noise": "t3"},
    {"design": "Toeplitz 0.5", "n": 200, "p": 200, "active": 3, "clusters": 20},
]
LIMITS = [
    {"design": "independent", "n": 10, "p": 50, "active": 1},
    {"design": "independent", "n": 20, "p": 100, "active": 2},
    {"design": "Toeplitz 0.9", "p": 300, "active": 20},
    {"design": "Toeplitz 0.9", "p": 300, "active": 50},
    {"design": "riboflavin, random", "active": 30},
    {"design": "Toeplitz 0.99", "p": 300, "active": 3},
    {"design": "lognormal", "p": 300, "active": 3, "noise": "lognormal"},
    {"design": "rare events", "p": 300, "active": 3},
    {"design": "rare events", "p": 300, "active": 3, "noise": UNEQUAL},
    {"design": "Toeplitz 0.5", "n": 100, "p": 200, "active": 3, "clusters": 10},
]


def draw_data(rng, design, active, noise="Gaussian", n=100, p=500, clusters=None):
    X = DESIGNS[design](rng, n, p)
    if clusters:
        return draw_clustered_response(rng, X, active, clusters)
    X = standardize_columns(X)
    return X, *draw_response(rng, X, active, noise), None


def run_trial(rng, **scenario):
    X, y, truth, labels = draw_data(rng, **scenario)
    return evaluate_result(
        mb.regress(X, y, clusters=labels, n_resamples=RESAMPLE_COUNT, rng=rng, workers=1), truth
    )


def misses_target(outcomes):
    mean = outcomes.mean()
    return mean["active coverage"] < 0.92 or mean["simultaneous"] < 0.93 or mean["FWER"] > 0.065


def make_row(scenario, rerun):
    outcomes = run_simulation_with_rerun(
        run_trial, 400, lambda first: rerun and misses_target(first), **scenario
    )
    return describe_scenario(scenario) | {"data sets": len(outcomes)} | summarize_outcomes(outcomes)


def describe_scenario(scenario):
    design, clusters = scenario["design"], scenario.get("clusters")
    size = f", {scenario.get('n', 100)} x {scenario.get('p', 500)}"
    noise = f"{clusters} unequal clusters" if clusters else scenario.get("noise", "Gaussian")
    label = design if design in REAL_DESIGNS else design + size
    return {"design": label, "active": scenario["active"], "noise": noise}


def summarize_outcomes(outcomes):
    digits = {"width": 2}
    return {name: format_mean(outcomes[name], digits.get(name, 3)) for name in outcomes}


def write_scenarios(name, scenarios, rerun=True):
    if not has_reference_data(f"the real designs of {name}"):
        scenarios = [each for each in scenarios if each["design"] not in REAL_DESIGNS]
    write_table(name, [make_row(scenario, rerun) for scenario in scenarios])


def main():
    grid = product(MAIN_DESIGNS, [0, 3, 10], ["Gaussian", UNEQUAL])
    write_scenarios("regress", [{"design": d, "active": a, "noise": noise} for d, a, noise in grid])
    write_scenarios("regress-few-columns", FEW_COLUMNS)
    write_scenarios("regress-held-out", HELD_OUT)
    write_scenarios("regress-limits", LIMITS, rerun=False)
