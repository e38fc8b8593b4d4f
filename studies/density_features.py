"""`density` at boundaries and sharp peaks with ``debias=True``, and the test of `modes`."""

from dataclasses import replace

import numpy as np
from scipy import stats

import maxboot as mb
from studies.harness import format_mean, run_simulation, write_table

N_RESAMPLES = 199
GRID = np.arange(-4, 8, 0.005) + 1e-4
# Lists of (weight, distribution).
MIXTURES = {
    "normal": [(1, stats.norm())],
    "gamma 5": [(1, stats.gamma(5, scale=0.5))],
    "uniform": [(1, stats.uniform())],
    "exponential": [(1, stats.expon())],
    "lognormal": [(1, stats.lognorm(1))],
    "Laplace": [(1, stats.laplace())],
    "interior jump": [(0.5, stats.norm()), (0.5, stats.uniform())],
    "claw": [(0.5, stats.norm()), *((0.1, stats.norm(k / 2, 0.1)) for k in range(-2, 3))],
    "spike": [(0.9, stats.norm()), (0.1, stats.norm(0, 0.03))],
    "shoulder": [(0.5, stats.uniform(0, 0.5)), (0.5, stats.uniform(0, 3))],
    "equal modes": [(0.5, stats.norm()), (0.5, stats.norm(3.5))],
    "minor mode": [(0.85, stats.norm()), (0.15, stats.norm(3.5, 0.6))],
}


def draw_sample(rng, name, n):
    weights, distributions = zip(*MIXTURES[name], strict=True)
    counts = rng.multinomial(n, weights)
    parts = zip(distributions, counts, strict=True)
    return np.concatenate([part.rvs(count, random_state=rng) for part, count in parts])


def run_debias_trial(rng, name, n):
    try:
        fitted = mb.density(
            draw_sample(rng, name, n), debias=True, n_resamples=N_RESAMPLES, rng=rng, workers=1
        )
    except mb.InputError:
        return {"error": False, "refused": True, "width": np.nan}
    truth = sum(weight * distribution.pdf(GRID) for weight, distribution in MIXTURES[name])
    low, high = fitted.band(GRID)
    is_error = np.any((truth < low) | (high < truth))
    return {"error": is_error, "refused": False, "width": (high - low).max() / truth.max()}


def run_modes_trial(rng, name, n, rounding_step=None):
    points = draw_sample(rng, name, n)
    if rounding_step:
        points = np.round(points / rounding_step)
    fitted = mb.density(points, n_resamples=N_RESAMPLES, rng=rng, workers=1)
    # With symmetric extremes, the range of the errors is the width of the band.
    errors = np.outer([-1, 1], np.abs(fitted.fit.extreme_errors).max(axis=0))
    by_band = replace(fitted, fit=replace(fitted.fit, extreme_errors=errors))
    return {"modes()": len(fitted.modes()) > 1, "band": len(by_band.modes()) > 1}


def report_debias():
    rows = []
    for name in list(MIXTURES)[:9]:
        row = {"population": name}
        for n in (50, 300, 2000):
            outcomes = run_simulation(run_debias_trial, 60, quick_repeats=2, name=name, n=n)
            width = "-" if outcomes["refused"].all() else f"{outcomes['width'].mean():.2f}"
            errors, refusals = format_mean(outcomes["error"], 2), outcomes["refused"].mean()
            row[f"n = {n:,}"] = f"{errors}, {refusals:.2f} ({width})"
        rows.append(row)
    write_table("density-debias", rows)


def report_modes():
    scenarios = [("uniform", 2000, None), ("shoulder", 2000, None), ("normal", 300, None)]
    scenarios += [("normal", 5000, 1), ("equal modes", 500, None), ("minor mode", 1000, None)]
    rows = []
    for name, n, step in scenarios:
        outcomes = run_simulation(
            run_modes_trial, 200, quick_repeats=2, name=name, n=n, rounding_step=step
        )
        row = {"population": f"{name}, rounded" if step else name, "n": n}
        rows.append(row | {column: format_mean(outcomes[column]) for column in outcomes})
    write_table("density-modes", rows)


def main():
    report_modes()
    report_debias()


if __name__ == "__main__":
    main()
