"""The experiments of Dezeure, Bühlmann and Zhang (2017), on 100 x 500 designs.

The published method is the Lasso with cross-validated penalties, classic errors and the residual
bootstrap. Here the resamples reuse the data's penalty instead of cross-validating their own.
"""

import warnings
from functools import cache

import numpy as np
from matplotlib import pyplot

import maxboot as mb
from studies.harness import (
    QUICK,
    format_mean,
    has_reference_data,
    run_simulation,
    save_figure,
    write_table,
)
from studies.linear_models import COEFFICIENTS, DESIGNS, draw_response, draw_toeplitz

N, P, RESAMPLE_COUNT = 100, 500, 499
RESTRICTED = 4
PUBLISHED = {"std_error": "classic", "dof": "scale"}
ROBUST = {"std_error": "robust", "dof": "scale"}


@cache
def prepare_designs(kind, number):
    """X, and its designs: cross-validated, restricted, and maxboot's own."""
    rng = np.random.default_rng([2017, number])
    if kind == "Toeplitz":
        X = draw_toeplitz(rng, N, P, 0.9)
    elif kind == "rows of unequal size":
        X = rng.normal(size=(N, P)) * rng.uniform(0.5, 1.5, (N, 1))
    else:
        X = DESIGNS["riboflavin, all"](rng, N, P)
        return X, mb.Design(X, "cv"), None, mb.Design(X)
    return X, mb.Design(X, "cv"), mb.Design(X, "cv", restricted=RESTRICTED), mb.Design(X)


def run_analyses(rng, designs, y):
    plain, restricted, default = designs
    original = mb.regress(plain, y, alpha="cv", bootstrap=None, **PUBLISHED)
    same = {"alpha": original.alpha, "n_resamples": RESAMPLE_COUNT, "rng": rng, **PUBLISHED}
    return {
        "original": original,
        "bootstrap": mb.regress(plain, y, bootstrap="residual", **same),
        "RLDPE": mb.regress(restricted, y, bootstrap=None, **same),
        "linearized": mb.regress(plain, y, bootstrap="linearized", **same),
        "maxboot's default": mb.regress(default, y, n_resamples=RESAMPLE_COUNT, rng=rng),
    }


def is_covered(result, truth):
    low, high = result.conf_int(simultaneous=False)
    return (low <= truth) & (truth <= high)


def run_coverage_trial(rng):
    X, *designs = prepare_designs("Toeplitz", 0)
    truth = draw_response(np.random.default_rng(1), X, 3)[1]
    results = run_analyses(rng, designs, X @ truth + rng.normal(size=N))
    perfect = {"perfect": rng.random(P) < 0.95}
    return perfect | {name: is_covered(result, truth) for name, result in results.items()}


def run_model_trial(rng):
    """Return the worst coverage, over 100 responses, on a new design with new coefficients."""
    X = draw_toeplitz(rng, N, P, 0.9)
    design, truth = mb.Design(X, "cv", workers=1), draw_response(rng, X, 3)[1]
    covered = {"original": [], "bootstrap": []}
    for y in X @ truth + rng.normal(size=(100, N)):
        original = mb.regress(design, y, alpha="cv", bootstrap=None, **PUBLISHED)
        options = {"alpha": original.alpha, "n_resamples": 199, "rng": rng, "workers": 1}
        bootstrap = mb.regress(design, y, bootstrap="residual", **options, **PUBLISHED)
        covered["original"].append(is_covered(original, truth))
        covered["bootstrap"].append(is_covered(bootstrap, truth))
    return {method: np.mean(values, axis=0).min() for method, values in covered.items()}


def compare_worst_coverage():
    outcomes = run_simulation(run_model_trial, 12, quick_repeats=2)
    rows = [
        {"method": method, "mean": format_mean(values, 2)}
        | {name: f"{values.agg(name):.2f}" for name in ("median", "min", "max")}
        for method, values in outcomes.items()
    ]
    write_table("dezeure-worst-coverage", rows)


def run_heteroscedastic_trial(rng):
    """No signal, and skewed noise whose size follows the first five columns."""
    X, design, _, default = prepare_designs("rows of unequal size", 0)
    first = rng.random(N) < 0.5
    mixture = np.where(first, rng.normal(0.5, 1.2, N), rng.normal(-0.5, 0.7, N))
    y = (np.square(X[:, :5]).sum(axis=1) - 13 / 3 + 1) * mixture
    alpha = mb.regress(design, y, alpha="cv", bootstrap=None).alpha
    same = {"alpha": alpha, "n_resamples": RESAMPLE_COUNT, "rng": rng}
    results = {
        "original, classic": mb.regress(design, y, bootstrap=None, **same, **PUBLISHED),
        "bootstrap, classic": mb.regress(design, y, bootstrap="residual", **same, **PUBLISHED),
        "original, robust": mb.regress(design, y, bootstrap=None, **same, **ROBUST),
        "bootstrap, robust": mb.regress(design, y, bootstrap="wild", **same, **ROBUST),
        "maxboot's default": mb.regress(default, y, n_resamples=RESAMPLE_COUNT, rng=rng),
    }
    return {name: is_covered(result, 0.0) for name, result in results.items()}


def run_testing_trial(rng, model, coefficients):
    X, *designs = prepare_designs("Toeplitz", model)
    truth = draw_response(np.random.default_rng([3, model]), X, 3, coefficients=coefficients)[1]
    results = run_analyses(rng, designs, X @ truth + rng.normal(size=N))
    outcome = {"effective tests": results["bootstrap"].effective_tests()}
    for name, result in results.items():
        rejected = result.p_adjusted <= 0.05
        outcome |= {("FWER", name): rejected[truth == 0].any()}
        outcome |= {("power", name): rejected[truth != 0].mean()}
    return outcome


def run_null_trial(rng, kind):
    """The paper counts effective tests from resamples under the complete null."""
    X, design, _, _ = prepare_designs(kind, 0)
    y = rng.normal(size=len(X))
    alpha = mb.regress(design, y, alpha="cv", bootstrap=None, **PUBLISHED).alpha
    result = mb.regress(design, y, alpha=alpha, bootstrap="residual", rng=rng, **PUBLISHED)
    return {"effective tests": result.effective_tests()}


def plot_histograms(name, outcomes):
    figure, axes = pyplot.subplots(
        1, outcomes.shape[1], figsize=(2.6 * outcomes.shape[1], 3), sharey=True, layout="tight"
    )
    rows = []
    for ax, method in zip(axes, outcomes, strict=True):
        hits = np.stack(outcomes[method])
        coverage = hits.mean(axis=0)
        ax.hist(np.maximum(coverage, 0.7), np.arange(0.695, 1.01, 0.01))
        ax.axvline(0.95, color="red", linestyle=":")
        ax.set(title=method, xlabel="coverage")
        rows.append(
            {
                "method": method,
                "mean coverage": format_mean(hits.mean(axis=1)),
                "worst coefficient": f"{coverage.min():.2f}",
                "share at .90 or less": f"{np.mean(coverage <= 0.9):.3f}",
            }
        )
    save_figure(name, figure)
    write_table(name, rows)


def compare_multiple_testing():
    models = [
        run_simulation(run_testing_trial, 20, quick_repeats=3, model=model, coefficients=kind)
        for model in range(2 if QUICK else 8)
        for kind in COEFFICIENTS
    ]
    labels = {
        "bootstrap": "Westfall-Young",
        "original": "Holm",
        "RLDPE": "Holm, RLDPE",
        "maxboot's default": "maxboot's default",
    }
    rates = {
        measure: [[model[measure, name].mean() for model in models] for name in labels]
        for measure in ("FWER", "power")
    }
    figure, axes = pyplot.subplots(1, 2, figsize=(12, 4), layout="tight")
    for ax, (measure, values) in zip(axes, rates.items(), strict=True):
        ax.boxplot(values, tick_labels=list(labels.values()))
        ax.set_ylabel(measure)
    axes[0].axhline(0.05, color="red", linestyle=":")
    save_figure("dezeure-testing", figure)
    rows = [
        {"method": label} | {measure: format_mean(rates[measure][at]) for measure in rates}
        for at, label in enumerate(labels.values())
    ]
    write_table("dezeure-testing", rows)
    return np.concatenate([model["effective tests"] for model in models])


def main():
    warnings.simplefilter("ignore", mb.ValidityWarning)
    compare_worst_coverage()
    plot_histograms("dezeure-coverage", run_simulation(run_coverage_trial, 100, quick_repeats=20))
    counts = {"Toeplitz, three effects": compare_multiple_testing()}
    plot_histograms(
        "dezeure-unequal-noise", run_simulation(run_heteroscedastic_trial, 100, quick_repeats=20)
    )
    for kind in ["Toeplitz"] + ["riboflavin"] * has_reference_data("riboflavin's effective tests"):
        counts[f"{kind}, no effect"] = run_simulation(
            run_null_trial, 20, quick_repeats=3, kind=kind
        ).to_numpy()
    quartiles = {name: np.quantile(values, [0.25, 0.5, 0.75]) for name, values in counts.items()}
    rows = [
        {"design": name, "median": f"{middle:.0f}", "quartiles": f"{low:.0f} to {high:.0f}"}
        for name, (low, middle, high) in quartiles.items()
    ]
    write_table("dezeure-effective-tests", rows)
