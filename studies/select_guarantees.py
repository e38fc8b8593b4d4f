"""The theorems behind `select`, its loss beside GCV's, and the limits of its bootstrap."""

from functools import cache

import numpy as np
from sklearn.linear_model import RidgeCV

import maxboot as mb
from studies.curve_scenarios import (
    NOISES,
    OTHER_NOISES,
    format_loss_ratio,
    get_best_fixed_losses,
    load_covariate,
)
from studies.harness import format_mean, load_dataset, run_simulation, write_table

TERMS = 30


@cache
def make_cosine_family(n):
    x = (np.arange(n) + 0.5) / n
    design = np.cos(np.pi * np.outer(x, np.arange(TERMS)))
    return x, design, mb.families.projection(design)


def run_propagation_trial(rng, n, tail, bias):
    """Terms past the fifth have nearly all the bias that a good model may have."""
    x, design, family = make_cosine_family(n)
    scales = 0.2 + 0.8 * x
    edge = 0.9 * bias * np.sqrt(2 * np.mean(scales**2) / n)
    truth = design @ np.r_[2, -1, 1, 0.5, 1, edge * rng.choice([-1, 1], TERMS - 5)]
    y = truth + scales * rng.normal(size=n)
    options = {"tail": tail, "bias": bias, "rng": rng}
    known, boot = mb.select(family, y, noise=scales, **options), mb.select(family, y, **options)
    oracle = known.oracle(truth)
    distance = np.linalg.norm(known.estimate - known.estimates[oracle.index])
    errors = np.abs(boot.critical_values / known.critical_values - 1)
    return {
        "known": not known.accepted[oracle.index],
        "bootstrap": not boot.accepted[oracle.index],
        "bound broken": distance > oracle.bound + 1e-9,
        "typical": np.nanmean(errors),
        "worst": np.nanmax(errors),
        "within": np.mean(errors[np.isfinite(errors)] <= 0.1),
    }


def run_limit_trial(rng, n, noise):
    x, design, family = make_cosine_family(n)
    y = design[:, :5] @ [2, -1, 1, 0.5, 1] + (NOISES | OTHER_NOISES)[noise](rng, x)
    chosen = mb.select(family, y, tail=3, bias=0, rng=rng)
    return {"rejected": not chosen.accepted[4], "missed": chosen.index < 4}


@cache
def make_problem(name):
    """A family, its design, the true coefficients, the loss and the size of the noise."""
    if name.startswith("deconvolution"):
        t = np.linspace(0, 1, 80)
        blur = np.exp(-(((np.linspace(0, 1, 240)[:, None] - t) / 0.05) ** 2)) / 7
        coef = np.exp(-(((t - 0.3) / 0.06) ** 2)) + 0.6 * np.exp(-(((t - 0.65) / 0.1) ** 2))
        build = mb.families.ridge if "ridge" in name else mb.families.spectral_cutoff
        return build(blur), blur, coef, "vector", 0.1
    columns = ["crim", "zn", "indus", "nox", "rm", "age", "dis", "rad", "tax", "ptratio", "lstat"]
    design = np.column_stack([load_covariate("MASS", "Boston", column) for column in columns])
    design = (design - design.mean(axis=0)) / design.std(axis=0)
    coef = 0.3 * np.cos(np.arange(len(columns)))
    return mb.families.ridge(design), design, coef, name.split(", ")[1], 6.0


def run_accuracy_trial(rng, name):
    family, design, coef, loss, size = make_problem(name)
    y = design @ coef + size * NOISES["skewed"](rng, np.linspace(0, 1, len(design)))
    chosen = mb.select(family, y, loss=loss, rng=rng)
    target = coef if loss == "vector" else design @ coef
    losses = ((chosen.estimates - target) ** 2).sum(axis=1)

    fits = mb.select(family, y, noise=1.0, rng=rng).estimates
    dof = family.values
    if family.parameter == "alpha":
        squares = np.linalg.svd(design, compute_uv=False) ** 2
        dof = (squares / (squares + family.values[:, None])).sum(axis=1)
    gcv = np.argmin(((fits - y) ** 2).sum(axis=1) / (len(y) - dof) ** 2)
    return {"fixed": losses, "select": losses[chosen.index], "GCV": losses[gcv]}


def run_crime_trial(rng):
    """Test errors of ridge regression on a random split of 47 states, 38 of them for training."""
    states = load_dataset("MASS", "UScrime").drop(columns="rownames")
    states = (states - states.mean()) / states.std()
    X, y = states.drop(columns="y").to_numpy(), states["y"].to_numpy()
    train, test = np.split(rng.permutation(len(y)), [38])
    X, y = X - X[train].mean(axis=0), y - y[train].mean()
    coef = mb.select(mb.families.ridge(X[train]), y[train], rng=rng).coef
    peer = RidgeCV().fit(X[train], y[train])
    return {
        "select": np.mean((X[test] @ coef - y[test]) ** 2),
        "RidgeCV": np.mean((peer.predict(X[test]) - y[test]) ** 2),
    }


def main():
    runs = run_simulation(run_crime_trial, 300)
    ratio = format_loss_ratio(runs["select"], runs["RidgeCV"])
    write_table("select_crime", [{"data": "UScrime", "test error / RidgeCV's": ratio}])

    rates, closeness = [], []
    for n, tail, bias in [(200, 1.5, 0), (200, 3, 0), (1000, 3, 0), (1000, 2, 1)]:
        case = {"n": n, "tail": tail, "bias": bias}
        runs = run_simulation(run_propagation_trial, 400, **case)
        measured = {name: format_mean(runs[name]) for name in runs}
        rates.append(
            case
            | {"exp(-tail)": f"{np.exp(-tail):.3f}"}
            | {name: measured[name] for name in ("known", "bootstrap", "bound broken")}
        )
        closeness.append(case | {name: measured[name] for name in ("typical", "worst", "within")})
    write_table("select_oracle_rejected", rates)
    write_table("select_critical_values", closeness)

    rows = []
    for n, noise in [(40, "unequal"), (100, "skewed"), *[(100, one) for one in OTHER_NOISES]]:
        runs = run_simulation(run_limit_trial, 1000 if n == 40 else 500, n=n, noise=noise)
        rows.append({"n": n, "noise": noise} | {one: format_mean(runs[one]) for one in runs})
    write_table("select_limits", rows)

    rows = []
    for name in (
        "deconvolution, ridge",
        "deconvolution, cut-off",
        "Boston, prediction",
        "Boston, vector",
    ):
        runs = run_simulation(run_accuracy_trial, 200, name=name)
        best = get_best_fixed_losses(runs.fixed)
        rows.append(
            {
                "problem": name,
                "select": format_loss_ratio(runs["select"], best),
                "select, worst run": f"{runs['select'].max() / best.mean():.3g}",
                "GCV": f"{runs.GCV.mean() / best.mean():.3g}",
                "GCV, median run": f"{runs.GCV.median() / best.mean():.3g}",
            }
        )
    write_table("select_accuracy", rows)
