"""The methods paragraph and the caveats of a de-biased Lasso fit."""

import numpy as np

from maxboot.regression.factors import MIN_LARGE_FACTOR_COLUMNS
from maxboot.regression.fit import DebiasedLassoFit
from maxboot.utils.errors import Caveat
from maxboot.utils.formatting import format_count, format_list

PENALTY_NAMES = {"lasso": "the Lasso", "mcp": "MCP", "scad": "SCAD"}
TUNING_PHRASES = {"auto": "set by the scaled Lasso", "cv": "cross-validated"}
DOF_PHRASES = {
    "adjust": ", with an adjustment for the fit's degrees of freedom",
    "scale": " and scaled for the fit's degrees of freedom",
    None: "",
}
BOOTSTRAP_PHRASES = {
    "auto": "The wild bootstrap refitted the model in",
    "wild": "The wild bootstrap refitted the model in",
    "residual": "The residual bootstrap refitted the model in",
    "paired": "The xyz-paired bootstrap refitted the model in",
    "linearized": "The linearized bootstrap used",
}


def list_caveats(fit: DebiasedLassoFit) -> tuple[str, ...]:
    if not fit.alpha:
        return ()
    caveats, design = [], fit.design
    if fit.options.bootstrap in (None, "linearized"):
        caveats.append(
            "Without refits the bias of the initial fit is ignored, so with correlated columns the "
            'error rate can be several times the stated one. bootstrap="wild" accounts for it.'
        )
    for columns in design.factors:
        if np.count_nonzero(design.penalty_weights[columns]) >= MIN_LARGE_FACTOR_COLUMNS:
            caveats.append(
                f"The factor coded by {format_list(design.X.names[design.X.kept[columns]], 3)} is "
                "penalized for lack of rows, so the results assume that few levels have effects."
            )
    return tuple(map(Caveat, caveats))


def describe_method(fit: DebiasedLassoFit) -> str:
    """State what was estimated and resampled. `build_inference` adds the calibration."""
    n_columns, n_rows = fit.design.X.columns.shape
    options, nuisance = fit.options, fit.design.nuisance
    terms = (
        format_count(nuisance.absorbed_count + 1, "absorbed fixed effect")
        if nuisance.absorb
        else "an intercept"
    )
    rows = format_count(n_rows, "row" if nuisance.sample_weight is None else "weighted row")
    unit_noun = "cluster" if fit.serial_factors is None else "block"
    errors = "classic" if options.std_error == "classic" else "robust to unequal variances"
    if fit.clusters is not None:
        errors = (
            f"robust to dependence within {format_count(fit.resampler.weights.n_units, unit_noun)}"
        )
    method = (
        f"A linear model with {terms} and {format_count(n_columns, 'column')} was fitted to {rows} "
        f"by {_describe_fit(fit)}. Standard errors were {errors}{DOF_PHRASES[options.dof]}."
    )
    if fit.inflates_errors:
        method += " Those based on few rows were widened by Satterthwaite's approximation."
    if fit.serial_factors is not None and (fit.serial_factors > 1).any():
        method += " They were widened for the estimated correlation between blocks."
    if options.bootstrap is None:
        return f"{method} The statistics were referred to the normal distribution."
    resamples = fit.resampler.describe_weights(unit_noun)
    return f"{method} {BOOTSTRAP_PHRASES[options.bootstrap]} {resamples}."


def _describe_fit(fit: DebiasedLassoFit) -> str:
    if not fit.alpha:
        return "least squares"
    tuning = TUNING_PHRASES.get(str(fit.options.alpha), "given")
    control_count = len(fit.design.controls)
    controls = f"; {format_count(control_count, 'column')} unpenalized" if control_count else ""
    return (
        f"{PENALTY_NAMES[fit.options.penalty]} (penalty {fit.alpha * fit.response.scale:.4g} on "
        f"standardized columns, {tuning}{controls}), and de-biased with scores from "
        f"{fit.design.description}"
    )
