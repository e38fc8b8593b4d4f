"""What `adapt="local"` gains where smoothness varies, and costs where it does not."""

import itertools

import numpy as np

import maxboot as mb
from studies.curve_scenarios import evaluate_band, format_loss_ratio, make_data
from studies.harness import format_mean, run_simulation, write_table

FUNCTIONS = ["Doppler", "mirrored Doppler", "spike on a wave", "two spikes", "sine", "sinc"]


def run_trial(rng, function, noise, design):
    x, y, truth = make_data(rng, function, noise, design, 1000)
    fits = {
        adapt: mb.smooth(x, y, adapt=adapt, n_resamples=499, rng=rng)
        for adapt in ("global", "local")
    }
    covered, width = evaluate_band(*fits["local"].band(x), truth(x))
    losses = {adapt: np.mean((fit.predict(x) - truth(x)) ** 2) for adapt, fit in fits.items()}
    return losses | {"covered": covered, "width": width}


def main():
    rows = []
    settings = [("equal", "regular"), ("skewed", "random")]
    for function, (noise, design) in itertools.product(FUNCTIONS, settings):
        case = {"function": function, "noise": noise, "design": design}
        runs = run_simulation(run_trial, 40, quick_repeats=2, **case)
        outcome = {
            "local / global loss": format_loss_ratio(runs["local"], runs["global"]),
            "coverage": format_mean(runs.covered, 2),
            "width": f"{runs.width.mean():.2f}",
        }
        rows.append(case | outcome)
    write_table("smooth_local", rows)
