"""Error rates of `screen`, `covariances` and `from_influence` at their defaults."""

from functools import cache
from unittest.mock import patch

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
from studies.margins import draw_columns, get_covariance, get_standard_deviation
from studies.means import evaluate_result
from studies.means import format_cell as format_power_cell

N_RESAMPLES, REPEATS = 199, 300
N_COLUMNS, VARIABLES = 100, 14  # 105 covariances, or 91 correlations


def evaluate_intervals(result, truth, unit=1.0):
    """Return whether any simultaneous interval misses the truth, and the median width."""
    low, high = result.conf_int()
    return {
        "error": np.any((truth < low) | (high < truth)),
        "width": np.nanmedian(high - low) / unit,
    }


def format_cell(outcomes):
    return f"{format_mean(outcomes.error)} ({outcomes.width.median():.2f})"


def run_random_design(rng, margin, n, rho, related):
    table = draw_columns(rng, margin, n, N_COLUMNS + 1, rho)
    y = table[:, 0] if related else draw_columns(rng, margin, n, 1)[:, 0]
    truth = get_covariance(margin, rho) * (n - 1) / n if related else 0.0
    result = mb.screen(table[:, 1:], y, n_resamples=N_RESAMPLES, rng=rng)
    return evaluate_intervals(result, truth, get_standard_deviation(margin) ** 2)


@cache
def load_riboflavin():
    genes = pd.read_csv(REFERENCE_DIRECTORY / "hdi" / "riboflavin.csv.gz").to_numpy()[:, 1:]
    genes = genes[:, np.argsort(-genes.var(axis=0))[:400]]
    return (genes - genes.mean(axis=0)) / genes.std(axis=0)


def run_fixed_design(rng, margin, n, rho, active):
    X = (
        load_riboflavin()
        if margin == "riboflavin"
        else draw_columns(rng, margin, n, N_COLUMNS, rho)
    )
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    signal = X[:, rng.choice(X.shape[1], active, replace=False)].sum(axis=1)
    noise = draw_columns(rng, "exponential", n, 1)[:, 0] * (0.5 + np.abs(X[:, 0]) / 2)
    result = mb.screen(X, signal + noise, design="fixed", n_resamples=N_RESAMPLES, rng=rng)
    return evaluate_intervals(result, X.T @ signal / n)


def run_one_matrix(rng, margin, n, rho, kind):
    variance = get_standard_deviation(margin) ** 2
    truth = np.where(np.eye(VARIABLES), variance, get_covariance(margin, rho))
    unit = variance if kind == "covariance" else 1.0
    result = mb.covariances(
        draw_columns(rng, margin, n, VARIABLES, rho), kind=kind, n_resamples=N_RESAMPLES, rng=rng
    )
    return evaluate_intervals(
        result, (truth * unit / variance)[np.triu_indices(VARIABLES, kind != "covariance")], unit
    )


def run_two_matrices(rng, margin, sizes, rho):
    X, Y = (draw_columns(rng, margin, n, VARIABLES, rho) for n in sizes)
    return evaluate_intervals(
        mb.covariances(X, Y, n_resamples=N_RESAMPLES, rng=rng),
        0.0,
        get_standard_deviation(margin) ** 2,
    )


def draw_least_squares(rng, design, margin, n, p, rho, leverage_power=1):
    """Return one null coefficient of each of ``p`` outcomes, and its influences.

    The noise variance depends on the tested predictor, and there are two other covariates.
    """
    if design == "1:3":
        predictor = 1.0 * (np.arange(n) < n // 4)
        noise_scale = 1 + predictor
    else:
        predictor = rng.normal(size=n)
        noise_scale = np.hypot(1, predictor)
    X = np.column_stack([np.ones(n), predictor, rng.normal(size=(n, 2))])
    Y = draw_columns(rng, margin, n, p, rho) * noise_scale[:, None] / get_standard_deviation(margin)
    solver = np.linalg.pinv(X)
    coefficients = solver @ Y
    leverage = np.einsum("ij,ji->i", X, solver)
    row_factors = n * solver[1] / (1 - leverage) ** leverage_power
    return coefficients[1], row_factors[:, None] * (Y - X @ coefficients)


def run_least_squares(rng, design, margin, n, rho, residuals):
    arguments = draw_least_squares(rng, design, margin, n, 200, rho, int(residuals == "HC3"))
    return evaluate_result(mb.from_influence(*arguments, n_resamples=N_RESAMPLES, rng=rng))


def run_with_asymmetry(rng, coefficient, **scenario):
    with patch("maxboot.moments.estimation.ASYMMETRY_COEFFICIENT", coefficient):
        return run_one_matrix(rng, **scenario)


def make_row(trial, parameter, values, formatter=format_cell, **scenario):
    """Return a table row with one cell for each of the ``values`` of ``parameter``."""
    return scenario | {
        f"{parameter} {value}": formatter(
            run_simulation(trial, REPEATS, **scenario, **{parameter: value})
        )
        for value in values
    }


def write_influence_table():
    scenarios = [("1:3", "normal", 0.0, "HC3"), ("1:3", "exponential", 0.0, "HC3")]
    scenarios += [("1:3", "exponential", 0.5, "HC0"), ("continuous", "normal", 0.5, "HC3")]
    keys = "design", "margin", "rho", "residuals"
    rows = [
        make_row(
            run_least_squares,
            "n",
            [40, 100],
            format_power_cell,
            **dict(zip(keys, row, strict=True)),
        )
        for row in scenarios
    ]
    write_table("from_influence", rows)


def write_screen_tables():
    rows = [
        make_row(run_random_design, "n", [30, 100], margin=margin, rho=rho, related=related)
        for margin in ("normal", "exponential")
        for rho, related in [(0.0, False), (0.2, True), (0.8, True)]
    ]
    write_table("screen_random", rows)
    designs = [("exponential", 100, 0.5)]
    designs += [("riboflavin", 71, "-")] * has_reference_data("the riboflavin design")
    rows = [
        make_row(run_fixed_design, "active", [0, 3], margin=margin, n=n, rho=rho)
        for margin, n, rho in designs
    ]
    write_table("screen_fixed", rows)


def write_covariance_tables():
    rows = [
        make_row(run_one_matrix, "n", [30, 100], kind=kind, margin=margin, rho=rho)
        for kind in ("covariance", "correlation")
        for margin, rho in [("normal", 0.2), ("exponential", 0.2), ("exponential", 0.8)]
    ]
    write_table("covariances_one", rows)
    rows = [
        make_row(run_two_matrices, "sizes", [(11, 27), (100, 100)], margin=margin, rho=rho)
        for margin, rho in [("normal", 0.8), ("exponential", 0.2)]
    ]
    write_table("covariances_two", rows)
    rows = [
        make_row(
            run_with_asymmetry, "coefficient", [0, 30, 60], kind=kind, margin="t5", n=40, rho=0.8
        )
        for kind in ("covariance", "correlation")
    ]
    write_table("covariances_asymmetry", rows)


def main():
    write_influence_table()
    write_screen_tables()
    write_covariance_tables()
