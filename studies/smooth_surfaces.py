"""`smooth` on two and three columns, against the best fixed and the best isotropic spline."""

import itertools
from functools import cache, reduce

import numpy as np
from scipy import linalg

import maxboot as mb
from studies.curve_scenarios import (
    NOISES,
    compute_peak,
    evaluate_band,
    format_loss_ratio,
    get_best_fixed_losses,
    make_spline_basis,
)
from studies.harness import format_mean, run_simulation, write_table

SURFACES = {
    "wave by line": lambda u, v: np.sin(5 * np.pi * u) * (1 + v) / 1.5,
    "ridge": lambda u, v: 2 * compute_peak(v, 0.45, 0.09) + u**2,
    "fast by slow": lambda u, v: np.cos(4 * np.pi * u) * np.sin(1.2 * np.pi * v + 0.3) * 1.5,
    "long hill": lambda u, v: 2 * compute_peak(u, 0.5, 0.12) * compute_peak(v, 0.4, 0.6),
    "wave by plane": lambda u, v, w: np.sin(3 * np.pi * u) * (0.5 + v) + w,
}
N_ROWS = 1000
SIZES = {2: (17, 17), 3: (12, 6, 6)}
WEIGHTS = {2: np.geomspace(1e-11, 1, 17), 3: np.geomspace(1e-10, 1e-1, 7)}


@cache
def make_baseline(n_axes):
    """A fixed random design, its basis, a factored fit for each weighting, and the isotropic."""
    points = np.random.default_rng(n_axes).random((N_ROWS, n_axes))
    splines, penalties = zip(*map(make_spline_basis, SIZES[n_axes]), strict=True)
    margins = [spline(x) for spline, x in zip(splines, points.T, strict=True)]
    design = reduce(linalg.khatri_rao, [margin.T for margin in margins]).T
    masses = [margin.T @ margin / N_ROWS for margin in margins]
    along = [
        reduce(np.kron, [*masses[:axis], N_ROWS * penalties[axis], *masses[axis + 1 :]])
        for axis in range(n_axes)
    ]
    isotropic = [(weight,) * n_axes for weight in np.geomspace(1e-11, 1e-2, 28)]
    grid, gram = (
        isotropic + list(itertools.product(WEIGHTS[n_axes], repeat=n_axes)),
        design.T @ design,
    )
    factors = [linalg.cho_factor(gram + np.tensordot(weights, along, 1)) for weights in grid]
    return points, design, factors, len(isotropic)


def run_trial(rng, surface, noise):
    function = SURFACES[surface]
    points, design, factors, n_isotropic = make_baseline(function.__code__.co_argcount)
    truth = function(*points.T)
    y = truth + NOISES[noise](rng, points[:, 0])
    scores = design.T @ y
    coefs = np.array([linalg.cho_solve(factor, scores, check_finite=False) for factor in factors])
    losses = ((coefs @ design.T - truth) ** 2).mean(axis=1)

    fit = mb.smooth(points, y, rng=rng, n_resamples=499)
    covered, width = evaluate_band(*fit.band(), function(*fit.grid.to_numpy().T))
    return {
        "loss": np.mean((fit.predict(points) - truth) ** 2),
        "fixed": losses,
        "isotropic": losses[:n_isotropic],
        "covered": covered,
        "width": width,
    }


def main():
    rows = []
    for surface, noise in itertools.product(SURFACES, ["equal", "skewed"]):
        repeats = 30 if surface == "wave by plane" else 100
        runs = run_simulation(run_trial, repeats, quick_repeats=3, surface=surface, noise=noise)
        rows.append(
            {
                "surface": surface,
                "noise": noise,
                "loss / best fixed": format_loss_ratio(
                    runs.loss, get_best_fixed_losses(runs.fixed)
                ),
                "loss / best isotropic": format_loss_ratio(
                    runs.loss, get_best_fixed_losses(runs.isotropic)
                ),
                "coverage": format_mean(runs.covered, 2),
                "width": f"{runs.width.mean():.2f}",
            }
        )
    write_table("smooth_surfaces", rows)
