"""Whether other critical values would narrow the intervals of the de-biased Lasso.

The design is Toeplitz 0.9, 100 x 500, with three effects. The oracle uses the true 95% quantile of
the maximum statistic, which bounds the gain from any correction of the critical value's level.
"""

import numpy as np

import maxboot as mb
from maxboot.core.resampling.resampler import Resampler
from maxboot.regression.fit import DebiasedLassoFit
from maxboot.regression.initial_fit import ScaledLassoFit
from maxboot.regression.options import RegressionOptions
from maxboot.regression.standardize import StandardizedResponse
from studies.harness import format_mean, run_simulation, write_table
from studies.regress import draw_data

RESAMPLE_COUNT = 199


def refit_responses(fit, debiaser, truth, noise):
    """Return the t statistics about ``truth``, the unshrunk coefficients and the residuals."""
    gram = fit.design.gram
    values = gram.predict(truth) + noise - noise.mean(axis=1, keepdims=True)
    coef = fit.estimator.fit(gram, values, np.arange(gram.n_rows))[0]
    residuals = values - gram.predict(coef)
    correction, std_error = debiaser.compute_corrections(residuals, np.count_nonzero(coef, axis=1))
    estimate = coef + correction.T
    return (estimate - truth) / std_error.T, np.where(coef != 0, estimate, 0), residuals


def run_trial(rng):
    X, y, truth, _ = draw_data(rng, "Toeplitz 0.9", 3)
    design, response = mb.Design.deferred(X, None, None), StandardizedResponse.from_data(y)
    resampler = Resampler.from_keywords(len(y), "rademacher", workers=1)
    pilot = ScaledLassoFit.from_response(design, response)
    fit = DebiasedLassoFit.from_pilot(design, pilot, RegressionOptions(), resampler)
    debiased, model = fit.debias_columns(np.arange(X.shape[1])), fit.make_bootstrap_model()
    debiaser = debiased.debiaser.to_float32()

    signs = rng.choice([-1, 1], (2, RESAMPLE_COUNT, len(y)))
    first, coef, residuals = refit_responses(
        fit, debiaser, model.coef[None], signs[0] * model.noise
    )
    noise = [
        model.from_debiased(design, own, own_residuals, own[own != 0], None).noise
        for own, own_residuals in zip(coef, residuals, strict=True)
    ]
    second = refit_responses(fit, debiaser, coef, signs[1] * noise)[0]
    maxima = np.sort(np.abs(first).max(axis=1))
    symmetric = maxima[189]
    double = maxima[min(np.sum(np.abs(second).max(axis=1) <= symmetric), RESAMPLE_COUNT - 1)]
    return {
        "errors": (debiased.estimate - truth / response.scale) / debiased.std_error,
        "statistics": debiased.estimate / debiased.std_error,
        "is_active": truth != 0,
        "symmetric (default)": (-symmetric, symmetric),
        "two tails": (np.sort(first.min(axis=1))[4], np.sort(first.max(axis=1))[194]),
        "fast double bootstrap": (-double, double),
    }


def main():
    outcomes = run_simulation(run_trial, 400)
    errors, statistics, is_active = (np.stack(outcomes.pop(name)) for name in list(outcomes)[:3])
    oracle = np.quantile(np.abs(errors).max(axis=1), 0.95)
    outcomes["oracle"] = [(-oracle, oracle)] * len(outcomes)
    rows = []
    for method, bounds in outcomes.items():
        lower, upper = np.array(list(bounds)).T[:, :, None]
        rejected = (statistics < lower) | (upper < statistics)
        measures = {
            "simultaneous": ((lower <= errors) & (errors <= upper)).all(axis=1),
            "FWER": (rejected & ~is_active).any(axis=1),
            "power": (rejected & is_active).sum(axis=1) / 3,
            "critical value": (upper - lower)[:, 0] / 2,
        }
        rows.append({"method": method} | {name: format_mean(v) for name, v in measures.items()})
    write_table("regress-calibrations", rows)
