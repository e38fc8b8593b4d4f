"""The familywise error rate and relative power of `means` on discrete and dependent rows.

Relative power is defined in `studies.power`. Here the oracle critical value is estimated from the
same data sets as the error rate.
"""

from functools import cache

import numpy as np
import pandas as pd

import maxboot as mb
from studies.harness import (
    REFERENCE_DIRECTORY,
    format_mean,
    has_reference_data,
    run_simulation,
    write_table,
)
from studies.margins import draw_columns, filter_autoregressive

N_COLUMNS, N_RESAMPLES, REPEATS = 100, 199, 300
CLUSTER_COUNT = 20


def evaluate_result(result):
    """Return whether any null was rejected, and the arrays that relative power needs."""
    arrays = np.array([result.estimate, result.std_error, *result.conf_int()], np.float32)
    return {"error": np.nanmin(result.p_adjusted) <= 0.05, "arrays": arrays}


def format_cell(outcomes):
    estimate, std_error, low, high = np.stack(outcomes.arrays, axis=1)
    critical = np.quantile(np.nanmax(np.abs(estimate / std_error), axis=1), 0.95)
    shift = 1.1 * critical * np.nanmedian(std_error)
    power = np.mean(low + shift > 0) + np.mean(high - shift < 0)
    oracle = sum(np.mean(shift + sign * estimate > critical * std_error) for sign in (1, -1))
    return f"{format_mean(outcomes.error)} ({power / oracle:.2f})"


def run_one_sample(rng, margin, n, rho, p=N_COLUMNS):
    X = draw_columns(rng, margin, n, p, rho)
    return evaluate_result(mb.means(X, n_resamples=N_RESAMPLES, rng=rng))


def run_clustered(rng, margin, largest, rho):
    sizes = np.geomspace(2, largest, CLUSTER_COUNT).round().astype(int)
    labels = np.repeat(np.arange(CLUSTER_COUNT), sizes)
    X = draw_columns(rng, margin, CLUSTER_COUNT, N_COLUMNS, rho)[labels]
    X += draw_columns(rng, margin, len(labels), N_COLUMNS, rho)
    return evaluate_result(mb.means(X, clusters=labels, n_resamples=N_RESAMPLES, rng=rng))


def run_autoregressive(rng, margin, n, phi, rho, p=N_COLUMNS, fraction=1.0):
    """A ``fraction`` of the variance is AR(1), and the rest is white noise."""
    X = fraction**0.5 * filter_autoregressive(draw_columns(rng, margin, n, p, rho), phi)
    if fraction < 1:
        X += (1 - fraction) ** 0.5 * draw_columns(rng, margin, n, p, rho)
    return evaluate_result(mb.means(X, block_length="auto", n_resamples=N_RESAMPLES, rng=rng))


def run_with_rare_events(rng, margin, n):
    X, rare = draw_columns(rng, "normal", n, 400), draw_columns(rng, margin, n, 20)
    X[:, :40] += 4 / n**0.5
    seed = int(rng.integers(2**31))
    tables = {"alone": X, "beside": np.hstack([X, rare])}
    results = {name: mb.means(table, n_resamples=999, rng=seed) for name, table in tables.items()}
    return {name: np.mean(result.p_adjusted[:40] <= 0.05) for name, result in results.items()}


@cache
def load_golub():
    table = pd.read_csv(REFERENCE_DIRECTORY / "multtest" / "golub.csv.gz").to_numpy()
    return table[table[:, 0] == 1, 1:], table[table[:, 0] == 0, 1:]


def run_golub_null(rng):
    X, Y = (rng.choice(sample - sample.mean(axis=0), len(sample)) for sample in load_golub())
    return {"error": mb.means(X, Y, n_resamples=N_RESAMPLES, rng=rng).test_group().p_value <= 0.05}


def simulate_correlations(trial, **scenario):
    return scenario | {
        f"rho {rho}": format_cell(run_simulation(trial, REPEATS, rho=rho, **scenario))
        for rho in (0.0, 0.8)
    }


def measure_rare_event_cost(margin, n):
    power = run_simulation(run_with_rare_events, 40, margin=margin, n=n)
    return {
        "added columns": margin,
        "n": n,
        "power alone": format_mean(power.alone),
        "fraction kept": f"{power.beside.mean() / power.alone.mean():.2f}",
    }


def make_golub_rows():
    multtest = pd.read_csv(REFERENCE_DIRECTORY / "multtest" / "golub_maxT.csv")
    permuted = mb.means(*load_golub(), bootstrap="permutation", n_resamples=9999, rng=0)
    figures = {
        "largest difference from multtest's p-values": np.abs(
            permuted.p_value - multtest.rawp
        ).max(),
        "the same for adjusted p-values": np.abs(permuted.p_adjusted - multtest.adjp).max(),
        "genes at FWER 5%, permutation": np.sum(permuted.p_adjusted <= 0.05),
        "genes at FWER 5%, default": np.sum(mb.means(*load_golub(), rng=0).p_adjusted <= 0.05),
    }
    rows = [{"figure": name, "value": f"{value:.3g}"} for name, value in figures.items()]
    error = format_mean(run_simulation(run_golub_null, 200).error)
    return [*rows, {"figure": "default's FWER on the resampled null", "value": error}]


def main():
    scenarios = [("Poisson 1", 30), ("negative binomial", 50), ("five-point scale", 30)]
    scenarios += [("2% ones", 200)]
    rows = [simulate_correlations(run_one_sample, margin=margin, n=n) for margin, n in scenarios]
    write_table("means_one_sample", rows)
    rows = [
        simulate_correlations(run_clustered, margin=margin, largest=largest)
        for margin in ("normal", "exponential")
        for largest in (6, 40)
    ]
    write_table("means_clusters", rows)
    scenarios = [("normal", 50, 0.5), ("normal", 200, 0.5), ("exponential", 200, 0.8)]
    rows = [
        simulate_correlations(run_autoregressive, margin=margin, n=n, phi=phi)
        for margin, n, phi in scenarios
    ]
    write_table("means_time_order", rows)
    scenarios = [("2% ones", 50), ("5% amounts", 200)]
    write_table("means_rare_events", [measure_rare_event_cost(*scenario) for scenario in scenarios])
    if has_reference_data("Golub's data"):
        write_table("means_golub", make_golub_rows())
