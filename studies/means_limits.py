"""Stress tests of `means`: extreme skew, and serial correlation that barely decays."""

from studies.harness import run_simulation, write_table
from studies.means import format_cell, run_autoregressive, run_one_sample

REPEATS = 400
SKEWED_SCENARIOS = [
    ("exponential", 8),
    ("lognormal", 15),
    ("lognormal 1.5", 50),
    ("lognormal 2", 50),
    ("Pareto 2.5", 50),
]
SERIAL_SCENARIOS = {
    "AR(1) 0.9, 100 rows": {"n": 100, "phi": 0.9},
    "AR(1) 0.98, 100 rows": {"n": 100, "phi": 0.98},
    "a tenth of the variance drifts, 400 rows": {"n": 400, "phi": 0.95, "fraction": 0.1},
}


def simulate_column_counts(trial, settings, **scenario):
    return {
        f"p {p}, rho {rho}": format_cell(run_simulation(trial, REPEATS, p=p, rho=rho, **scenario))
        for p, rho in settings
    }


def main():
    settings = [(100, 0.8), (100, 0.95), (1, 0.0)]
    rows = [
        {"columns": margin, "n": n}
        | simulate_column_counts(run_one_sample, settings, margin=margin, n=n)
        for margin, n in SKEWED_SCENARIOS
    ]
    write_table("means_limits", rows)
    settings = [(100, 0.0), (100, 0.8), (1, 0.0)]
    rows = [
        {"rows": name}
        | simulate_column_counts(run_autoregressive, settings, margin="normal", **scenario)
        for name, scenario in SERIAL_SCENARIOS.items()
    ]
    write_table("means_limits_in_time", rows)
