"""Deng and Zhang's experiments: four bootstraps of the raw, one-sided maximum of sums."""

from itertools import product

import numpy as np
from matplotlib import pyplot
from scipy import stats

import maxboot as mb
from studies.harness import format_mean, run_simulation, save_figure, write_table
from studies.margins import apply_margin, draw_columns, filter_autoregressive

N, P, N_RESAMPLES, REPEATS = 200, 400, 499, 600
MARGINS = {1: "exponential", 3: "gamma 3"}
SCHEMES = {
    "Gaussian": {"bootstrap": "wild", "weights": "gaussian"},
    "Rademacher": {"bootstrap": "wild", "weights": "rademacher"},
    "Mammen": {"bootstrap": "wild", "weights": "mammen"},
    "empirical": {},
}
TITLES = {
    "coverage": "Coverage of the 95% quantile",
    "distance": "Kolmogorov-Smirnov distance",
    "bias": "Relative bias of the 95% quantile",
}


def draw_sample(rng, structure, rho, shape):
    if structure == "equicorrelated":
        return draw_columns(rng, MARGINS[shape], N, P, rho)
    return apply_margin(
        filter_autoregressive(rng.standard_normal((N, P)), rho, axis=1), MARGINS[shape]
    )


def draw_true_maximum(rng, **design):
    return {"maximum": draw_sample(rng, **design).sum(axis=0).max() / N**0.5}


def run_bootstraps(rng, **design):
    X = draw_sample(rng, **design)
    shared = {"studentize": False, "alternative": "greater", "n_resamples": N_RESAMPLES, "rng": rng}
    return {
        name: mb.means(X, **shared, **value).max_statistics for name, value in SCHEMES.items()
    } | {"maximum": X.sum(axis=0).max() / N**0.5}


def measure_schemes(**design):
    """For each measure and scheme, one value for each data set."""
    runs = run_simulation(run_bootstraps, REPEATS, **design)
    truth = np.r_[
        runs.maximum, run_simulation(draw_true_maximum, 3400, quick_repeats=100, **design).maximum
    ]
    measures = {measure: {} for measure in TITLES}
    for name in SCHEMES:
        replicates = np.sort(np.stack(runs[name]), axis=1)
        critical = replicates[:, round(0.95 * (N_RESAMPLES + 1)) - 1]
        measures["coverage"][name] = runs.maximum <= critical
        measures["distance"][name] = [
            stats.ks_2samp(one, truth, method="asymp")[0] for one in replicates
        ]
        measures["bias"][name] = critical / np.quantile(truth, 0.95) - 1
    return measures


def plot_measure(measure, results):
    figure, axes = pyplot.subplots(2, 4, figsize=(15, 7), sharey=True, layout="constrained")
    for ax, ((structure, rho, shape), measures) in zip(axes.flat, results.items(), strict=True):
        values = [np.asarray(one, float) for one in measures[measure].values()]
        if measure == "coverage":
            errors = [2 * stats.sem(one) for one in values]
            ax.errorbar(list(SCHEMES), np.mean(values, axis=1), errors, fmt="o")
        else:
            ax.boxplot(values, tick_labels=list(SCHEMES), showfliers=False)
        ax.axhline(0.95 if measure == "coverage" else 0, color="grey", linewidth=0.8)
        ax.set_title(f"{structure}, rho {rho}, shape {shape}")
    figure.suptitle(TITLES[measure])
    save_figure(f"deng_zhang_{measure}", figure)


def main():
    designs = product(["equicorrelated", "autoregressive"], [0.2, 0.8], MARGINS)
    keys = ["structure", "rho", "shape"]
    results = {
        design: measure_schemes(**dict(zip(keys, design, strict=True))) for design in designs
    }
    for measure in TITLES:
        rows = [
            dict(zip(keys, design, strict=True))
            | {name: format_mean(values) for name, values in measures[measure].items()}
            for design, measures in results.items()
        ]
        write_table(f"deng_zhang_{measure}", rows)
        plot_measure(measure, results)
