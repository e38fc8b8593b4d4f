"""The loss of `smooth` relative to the best fixed spline, beside GCV, REML and pyGAM."""

import itertools

import numpy as np
import pandas as pd

import maxboot as mb
from studies.curve_scenarios import (
    FUNCTIONS,
    NOISES,
    FixedSplines,
    differentiate,
    evaluate_band,
    format_loss_ratio,
    get_best_fixed_losses,
    make_data,
)
from studies.harness import SKIPPED, format_mean, is_installed, run_simulation, write_table

SETTINGS = [(200, "random"), (1000, "regular")]
METHODS = ["smooth", "GCV", "REML", "pyGAM"]
GRID = np.linspace(0, 1, 200)
TARGET_RATIOS = {"curve": 1.25, "slope": 1.5}


def run_trial(rng, function, noise, design, n):
    from pygam import LinearGAM, s

    x, y, truth = make_data(rng, function, noise, design, n)
    fixed = FixedSplines(x, y)
    gam = LinearGAM(s(0)).gridsearch(x[:, None], y, progress=False)
    row = {}
    for derivative, target in enumerate(["curve", "slope"]):
        values = (differentiate(truth) if derivative else truth)(x)
        losses = fixed.compute_losses(x, values, derivative)
        estimate = mb.smooth(x, y, derivative, rng=rng).predict(x)
        peer_estimate = (differentiate(gam.predict) if derivative else gam.predict)(x)
        row |= {
            f"{target} fixed": losses,
            f"{target} smooth": np.mean((estimate - values) ** 2),
            f"{target} GCV": losses[fixed.gcv],
            f"{target} REML": losses[fixed.reml],
            f"{target} pyGAM": np.mean((peer_estimate - values) ** 2),
        }
    # pyGAM's intervals are pointwise. Its best is Bonferroni's level for twice its own df.
    levels = {"default": 0.95, "Bonferroni": 1 - 0.025 / gam.statistics_["edof"]}
    for name, level in levels.items():
        band = gam.confidence_intervals(GRID, width=level).T
        row[f"{name} covered"], row[f"{name} width"] = evaluate_band(*band, truth(GRID))
    return row


def run_trial_without_peer(rng, target, function, noise, design, n):
    x, y, truth = make_data(rng, function, noise, design, n)
    derivative = int(target == "slope")
    values = (differentiate(truth) if derivative else truth)(x)
    return {
        "smooth": np.mean((mb.smooth(x, y, derivative, rng=rng).predict(x) - values) ** 2),
        "fixed": FixedSplines(x, y).compute_losses(x, values, derivative),
    }


def generate_reruns(target, rows):
    """Pool each scenario that misses a target with 2000 more data sets."""
    for row in rows:
        case = {name: row[name] for name in ("function", "n", "design", "noise")}
        first = run_simulation(run_trial, 100, quick_repeats=3, **case)
        if parse_estimate(row["smooth"]) > TARGET_RATIOS[target]:
            runs = run_simulation(
                run_trial_without_peer, 2000, quick_repeats=3, run_index=1, target=target, **case
            )
            first_losses = {name: first[f"{target} {name}"] for name in runs}
            runs = pd.concat([pd.DataFrame(first_losses), runs], ignore_index=True)
            ratio = format_loss_ratio(runs.smooth, get_best_fixed_losses(runs.fixed))
            yield case | {"loss of the": target, "against": "best fixed", "ratio": ratio}
        if target == "slope" and parse_estimate(row["smooth / pyGAM"]) > 1.1:
            runs = run_simulation(run_trial, 2000, quick_repeats=3, run_index=1, **case)
            runs = pd.concat([first, runs], ignore_index=True)
            ratio = format_loss_ratio(runs["slope smooth"], runs["slope pyGAM"])
            yield case | {"loss of the": target, "against": "pyGAM", "ratio": ratio}


def parse_estimate(cell):
    return float(cell.split()[0])


def main():
    if not is_installed("pygam"):
        write_table("smooth_accuracy_peer_bands", [{"pyGAM": SKIPPED}])
        return
    losses, bands = {"curve": [], "slope": []}, []
    for (n, design), noise in itertools.product(SETTINGS, NOISES):
        case = {"n": n, "design": design, "noise": noise}
        by_function = {
            name: run_simulation(run_trial, 100, quick_repeats=3, function=name, **case)
            for name in FUNCTIONS
        }
        for (name, runs), target in itertools.product(by_function.items(), losses):
            best = get_best_fixed_losses(runs[f"{target} fixed"])
            ratios = {one: format_loss_ratio(runs[f"{target} {one}"], best) for one in METHODS}
            against = format_loss_ratio(runs[f"{target} smooth"], runs[f"{target} pyGAM"])
            losses[target].append({"function": name, **case, **ratios, "smooth / pyGAM": against})
        pooled = {
            f"pyGAM {level} {what}": format_mean(
                np.concatenate([runs[f"{level} {what}"] for runs in by_function.values()]), 2
            )
            for level, what in itertools.product(["default", "Bonferroni"], ["covered", "width"])
        }
        bands.append(case | pooled)
    for target, rows in losses.items():
        write_table(f"smooth_accuracy_{target}_in_full", rows)
        write_table(f"smooth_accuracy_{target}", summarize_ranges(rows))
    write_table("smooth_accuracy_peer_bands", bands)
    write_table(
        "smooth_accuracy_reruns", [row for each in losses.items() for row in generate_reruns(*each)]
    )


def summarize_ranges(rows):
    """For each function, the least and greatest ratio over the settings and kinds of noise."""

    def format_range(name, column):
        ratios = [parse_estimate(row[column]) for row in rows if row["function"] == name]
        return f"{min(ratios):.2f} to {max(ratios):.2f}"

    columns = [*METHODS, "smooth / pyGAM"]
    return [
        {"function": name} | {one: format_range(name, one) for one in columns} for name in FUNCTIONS
    ]
