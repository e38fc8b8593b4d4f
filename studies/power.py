"""Familywise error rate, relative power and false discovery rate of `means` at its defaults.

Relative power is the power of the simultaneous intervals divided by that of the symmetric max-t
test with its true critical value, at shifts of both signs of 1.1 times that critical value times
the median standard error. The calibration was designed on other scenarios.
"""

from functools import cache

import numpy as np
import pandas as pd
from scipy import stats

import maxboot as mb
from studies.harness import (
    REFERENCE_DIRECTORY,
    format_mean,
    has_reference_data,
    run_simulation,
    run_simulation_with_rerun,
    write_table,
)

REPEATS, FDR_REPEATS, ORACLE_STATISTICS = 500, 200, 1_000_000
NOISE = {
    "Gaussian": lambda rng, shape: rng.normal(size=shape),
    "logistic": lambda rng, shape: rng.logistic(size=shape),
    "t8": lambda rng, shape: rng.standard_t(8, shape),
    "t3": lambda rng, shape: rng.standard_t(3, shape),
    "gamma(3)": lambda rng, shape: rng.gamma(3, size=shape) - 3,
    "exponential": lambda rng, shape: rng.exponential(size=shape) - 1,
    "beta(2, 5)": lambda rng, shape: rng.beta(2, 5, shape) - 2 / 7,
    "lognormal": lambda rng, shape: rng.lognormal(size=shape) - np.exp(0.5),
    "gamma(3), both signs": lambda rng, shape: (
        (rng.gamma(3, size=shape) - 3) * (-1) ** np.arange(shape[1])
    ),
    "Gaussian, correlation ±0.5": lambda rng, shape: (
        rng.normal(size=shape) + rng.normal(size=(shape[0], 1)) * (-1) ** np.arange(shape[1])
    ),
    "Gaussian, correlation 0.5": lambda rng, shape: (
        rng.normal(size=shape) + rng.normal(size=(shape[0], 1))
    ),
    "gamma, correlation 0.5": lambda rng, shape: (
        rng.gamma(1.5, size=shape) + rng.gamma(1.5, size=(shape[0], 1)) - 3
    ),
}
# Noise, rows of each sample, columns, and the ratio of the standard deviations.
MODERATE_TAILS = [
    ("Gaussian", (8,), 50, 1),
    ("Gaussian", (10,), 500, 1),
    ("logistic", (14,), 100, 1),
    ("t8", (25,), 200, 1),
    ("t8", (100,), 100, 1),
    ("beta(2, 5)", (10,), 100, 1),
    ("gamma(3)", (20,), 200, 1),
    ("gamma(3)", (60,), 5, 1),
    ("gamma(3), both signs", (40,), 100, 1),
    ("Gaussian, correlation ±0.5", (16,), 100, 1),
    ("gamma, correlation 0.5", (25,), 100, 1),
    ("Gaussian", (8, 16), 200, 2),
    ("logistic", (9, 9), 100, 1),
    ("gamma(3)", (10, 10), 100, 1),
    ("gamma(3)", (12, 36), 200, 2),
    ("exponential", (8, 8), 100, 1),
    ("exponential", (20, 60), 100, 3),
    ("t8", (50, 50), 100, 1),
]
HEAVY_TAILS = [
    ("t3", (30,), 100, 1),
    ("t3", (60,), 500, 1),
    ("t3", (40, 40), 200, 1),
    ("lognormal", (30, 30), 100, 1),
    ("lognormal", (50, 50), 500, 1),
    ("lognormal", (40,), 100, 1),
    ("lognormal", (20, 60), 100, 2),
]
FEW_COLUMNS = [
    ("t3", (30,), 1, 1),
    ("Gaussian", (9,), 2, 1),
    ("exponential", (20,), 1, 1),
    ("gamma(3)", (8, 24), 1, 2),
]
# As above, with the number of true effects in place of the columns, of which there are 1000.
FDR_SCENARIOS = [
    ("Gaussian", (6, 6), 200, 1),
    ("Gaussian, correlation 0.5", (15, 15), 0, 1),
    ("Gaussian, correlation 0.5", (8, 8), 50, 1),
    ("gamma, correlation 0.5", (10, 30), 20, 2),
    ("exponential", (10, 30), 50, 3),
    ("lognormal", (20, 60), 20, 2),
    ("t3", (20, 20), 100, 1),
]


def draw_samples(rng, noise, sizes, n_columns, ratio):
    scales = (ratio, 1)[: len(sizes)]
    pairs = zip(sizes, scales, strict=True)
    return [scale * NOISE[noise](rng, (size, n_columns)) for size, scale in pairs]


def compute_welch(samples):
    """Return the estimates and their standard errors."""
    estimate = samples[0].mean(axis=0) - sum(sample.mean(axis=0) for sample in samples[1:])
    return estimate, np.sqrt(sum(sample.var(axis=0, ddof=1) / len(sample) for sample in samples))


@cache
def simulate_oracle(noise, sizes, n_columns, ratio):
    """Return the shift that defines relative power, and the power of the oracle test there."""
    rng, count = np.random.default_rng(0), min(20_000, ORACLE_STATISTICS // n_columns)
    fits = [compute_welch(draw_samples(rng, noise, sizes, n_columns, ratio)) for _ in range(count)]
    estimate, std_error = np.stack(fits, axis=1)
    critical = np.quantile(np.abs(estimate / std_error).max(axis=1), 0.95)
    shift = 1.1 * critical * np.median(std_error)
    return shift, np.mean([sign * estimate + shift > critical * std_error for sign in (1, -1)])


def run_power_trial(rng, noise, sizes, n_columns, ratio):
    shift, oracle_power = simulate_oracle(noise, sizes, n_columns, ratio)
    result = mb.means(*draw_samples(rng, noise, sizes, n_columns, ratio), rng=rng, workers=1)
    low, high = result.conf_int()  # Intervals move with the data, so one fit serves every shift.
    return {
        "error": np.nanmin(result.p_adjusted) <= 0.05,
        "relative power": np.mean([low + shift > 0, high - shift < 0]) / oracle_power,
    }


def run_fdr_trial(rng, noise, sizes, n_effects, ratio, n_columns=1000, standard_errors=4.0):
    samples = draw_samples(rng, noise, sizes, n_columns, ratio)
    shift = standard_errors * np.median(compute_welch(samples)[1])
    samples[0][:, :n_effects] += shift * (-1) ** np.arange(n_effects)
    q_values = {
        "maxboot": mb.means(*samples, rng=rng, workers=1).q_value,
        "Welch": stats.false_discovery_control(stats.ttest_ind(*samples, equal_var=False).pvalue),
    }
    outcome = {}
    for method, values in q_values.items():
        rejected = values <= 0.05
        outcome[f"{method}: FDR"] = rejected[n_effects:].sum() / max(rejected.sum(), 1)
        outcome[f"{method}: power"] = rejected[:n_effects].mean() if n_effects else np.nan
    return outcome


def run_set_trial(rng, noise, sizes, shift):
    """Twenty sets of 5 to 100 columns; the last has a small shift in every column."""
    samples = draw_samples(rng, noise, sizes, 300, 1)
    samples[0][:, 250:] += shift * np.median(compute_welch(samples)[1])
    sets = {index: range(8 * index, 13 * index + 5)[:100] for index in range(19)}
    result = mb.means(*samples, rng=rng, workers=1)
    outcome = {}
    for statistic in "sum", "max":
        rejected = result.test_sets(sets | {19: range(250, 300)}, statistic).p_adjusted <= 0.05
        outcome[f"{statistic}: FWER"] = rejected.iloc[:-1].any()
        outcome[f"{statistic}: power"] = rejected.iloc[-1]
    return outcome


def describe_scenario(noise, sizes, ratio=1):
    rows = " v ".join(map(str, sizes)) + (f", sd ratio {ratio}" if ratio != 1 else "")
    return {"Noise": noise, "Rows": rows}


def report_power(name, scenarios):
    rows, powers = [], []
    for noise, sizes, n_columns, ratio in scenarios:
        outcomes = run_simulation_with_rerun(
            run_power_trial,
            REPEATS,
            lambda outcomes: outcomes["error"].mean() > 0.065,
            noise=noise,
            sizes=sizes,
            n_columns=n_columns,
            ratio=ratio,
        )
        powers.append(outcomes["relative power"].mean())
        figures = {
            "Columns": str(n_columns),
            "FWER": format_mean(outcomes["error"]),
            "Relative power": format_mean(outcomes["relative power"], 2),
        }
        rows.append(describe_scenario(noise, sizes, ratio) | figures)
    write_table(name, [*rows, {"Noise": "Mean", "Relative power": f"{np.mean(powers):.2f}"}])


def report_fdr():
    rows = []
    scenarios = [(*scenario, 1000, FDR_REPEATS) for scenario in FDR_SCENARIOS]
    for noise, sizes, n_effects, ratio, n_columns, repeats in [
        *scenarios,
        ("Gaussian", (40, 40), 50, 1, 10_000, 60),
    ]:
        scenario = {"noise": noise, "sizes": sizes, "ratio": ratio, "n_columns": n_columns}
        outcomes = run_simulation(run_fdr_trial, repeats, n_effects=n_effects, **scenario)
        figures = {label: format_mean(values) for label, values in outcomes.items()}
        effects = {"Effects": f"{n_effects} of {n_columns:,}"}
        rows.append(describe_scenario(noise, sizes, ratio) | effects | figures)
    write_table("power-fdr", rows)


def report_sets():
    rows = []
    for noise, sizes in [
        ("Gaussian", (10, 10)),
        ("Gaussian, correlation 0.5", (20, 20)),
        ("exponential", (20,)),
        ("t3", (30,)),
    ]:
        outcomes = run_simulation(run_set_trial, FDR_REPEATS, noise=noise, sizes=sizes, shift=1.0)
        figures = {label: format_mean(values) for label, values in outcomes.items()}
        rows.append(describe_scenario(noise, sizes) | figures)
    write_table("power-sets", rows)


def report_golub():
    genes = pd.read_csv(REFERENCE_DIRECTORY / "multtest" / "golub.csv.gz")
    is_aml = genes.pop("class") == 1
    rows = []
    for seed in range(3):
        result = mb.means(genes[is_aml], genes[~is_aml], rng=seed)
        counts = {"FWER 5%": result.p_adjusted, "FDR 5%": result.q_value}
        rows.append({"Seed": seed} | {label: (own <= 0.05).sum() for label, own in counts.items()})
    write_table("power-golub", rows)


def main():
    if has_reference_data("Golub's leukemia data"):
        report_golub()
    report_fdr()
    report_sets()
    report_power("power-few-columns", FEW_COLUMNS)
    report_power("power-moderate", MODERATE_TAILS)
    report_power("power-heavy", HEAVY_TAILS)
