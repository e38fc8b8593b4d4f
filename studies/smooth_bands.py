"""Coverage of the band of `smooth`, for curves and slopes, and the effect of `bias`."""

import itertools

import numpy as np
import pandas as pd
from matplotlib import pyplot

import maxboot as mb
from studies.curve_scenarios import FUNCTIONS, NOISES, differentiate, evaluate_band, make_data
from studies.harness import format_mean, run_simulation, save_figure, write_table

GRID = np.linspace(0, 1, 400)
BIASES = [0, 0.5, 1, 2, 4, 8, 16]


def run_trial(rng, function, noise, design, n):
    x, y, truth = make_data(rng, function, noise, design, n)
    curve = evaluate_band(*mb.smooth(x, y, rng=rng).band(GRID), truth(GRID))
    slope = evaluate_band(*mb.smooth(x, y, 1, rng=rng).band(GRID), differentiate(truth)(GRID))
    return dict(zip(["curve", "curve width", "slope", "slope width"], curve + slope, strict=True))


def run_bias_trial(rng, bias):
    x, y, truth = make_data(rng, "two peaks", "equal", "regular", 500)
    curve = mb.smooth(x, y, bias=bias, rng=rng)
    low, high = curve.band(GRID)
    covered, width = evaluate_band(low, high, truth(GRID))
    # The same width around the chosen fit shows what ignoring the fit's bias would cost.
    centered = (np.abs(curve.predict(GRID) - truth(GRID)) <= (high - low) / 2).all()
    return {"df": curve.df, "covered": covered, "width": width, "centered": centered}


def summarize_runs(runs):
    return {
        "curve held": format_mean(runs["curve"]),
        "width": f"{runs['curve width'].mean():.2f}",
        "slope held": format_mean(runs["slope"]),
        "slope width": f"{runs['slope width'].mean():.1f}",
    }


def main():
    names, parts = ["n", "design", "noise", "function"], []
    for values in itertools.product([200, 1000], ["regular", "random"], NOISES, FUNCTIONS):
        case = dict(zip(names, values, strict=True))
        parts.append(run_simulation(run_trial, 20, quick_repeats=2, **case).assign(**case))
    runs = pd.concat(parts)
    for name, keys in {"by_noise": names[:3], "by_function": ["function"]}.items():
        groups = runs.groupby(keys, sort=False)
        rows = [dict(zip(keys, key, strict=True)) | summarize_runs(group) for key, group in groups]
        write_table(f"smooth_bands_{name}", rows)
    report_bias_effect()


def report_bias_effect():
    results = {bias: run_simulation(run_bias_trial, 100, bias=bias) for bias in BIASES}
    rows = [
        {
            "bias": f"{bias:g}",
            "df": f"{runs.df.mean():.1f}",
            "width": f"{runs.width.mean():.3f}",
            "band holds": format_mean(runs.covered),
            "same width around the fit": format_mean(runs.centered),
        }
        for bias, runs in results.items()
    ]
    write_table("smooth_bands_bias", rows)

    means = pd.DataFrame({str(bias): runs.mean() for bias, runs in results.items()}).T
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
    left.plot(means.width, "o-")
    left.set(xlabel="bias", ylabel="mean width of the 95% band")
    right.plot(means.covered, "o-", label="the band")
    right.plot(means.centered, "o-", label="the same width around the chosen fit")
    right.axhline(0.95, color="black", linewidth=0.8)
    right.set(xlabel="bias", ylabel="coverage")
    right.legend()
    save_figure("smooth_bands_bias", figure)
