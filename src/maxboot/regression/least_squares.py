"""Regression by least squares, with the engine of `linear`."""

from dataclasses import replace
from typing import Any

import numpy as np

from maxboot.core.data.exclusions import Exclusion
from maxboot.core.data.sources import as_source
from maxboot.core.data.tables import as_vector
from maxboot.core.resampling.resampler import Resampler
from maxboot.linear_model.engine import Bootstrap as EngineBootstrap
from maxboot.linear_model.engine import analyze_linear_model
from maxboot.linear_model.least_squares import (
    EXACT_FIT_TOLERANCE,
    IDENTIFICATION_TOLERANCE,
    RANK_TOLERANCE,
    LeastSquares,
)
from maxboot.linear_model.model import LinearModel
from maxboot.regression.exclusions import CoefficientExclusion
from maxboot.regression.inputs import RegressionInputs
from maxboot.regression.options import Bootstrap, RegressionOptions
from maxboot.regression.result import Regression
from maxboot.regression.standardize import (
    ProjectionExclusion,
    StandardizedColumns,
    StandardizedResponse,
    check_noise,
    check_scale_ratios,
    find_varying_columns,
    standardize_in_place,
    to_input_units,
)
from maxboot.utils.chunking import get_chunk_size, make_slices
from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_list
from maxboot.utils.scaling import compute_scales
from maxboot.utils.types import BlockLength, Floats

MAX_PAIRS_TARGETS = 10
"""For one response, the pairs bootstrap of 40 targets takes 40 times as long as the wild one."""
ENGINE_BOOTSTRAPS: dict[Bootstrap, EngineBootstrap] = {
    "auto": "auto",
    "wild": "wild",
    "paired": "pairs",
}


def regress_by_least_squares(
    inputs: RegressionInputs,
    response: StandardizedResponse,
    options: RegressionOptions,
    resampler: Resampler,
    block_length: BlockLength,
) -> Regression:
    table, nuisance, targets = inputs.predictors.table, inputs.nuisance, inputs.targets
    kept, excluded = find_varying_columns(table.values)
    X = np.ones((len(table.values), len(kept) + 1))  # The intercept is last.
    X[:, :-1] = table.values[:, kept] if excluded else table.values
    check_scale_ratios(compute_scales(X[:, :-1]), response.scale)
    clusters = resampler.weights.clusters
    model = LinearModel(
        X,
        1.0 * (targets[:, None] == np.r_[kept, -1]),
        absorb=nuisance.absorb,
        sample_weight=nuisance.sample_weight,
        clusters=() if clusters is None else (clusters,),
    )
    bootstrap = ENGINE_BOOTSTRAPS[options.bootstrap]
    if bootstrap == "auto" and len(targets) > MAX_PAIRS_TARGETS:
        bootstrap = "wild"
    try:
        inference, _, design = analyze_linear_model(
            model,
            as_source(as_vector(inputs.row_data["y"], "y"), "y"),
            table.names[targets],
            resampler,
            bootstrap=bootstrap,
            alternative=options.alternative,
            block_length=block_length,
            notes=inputs.notes,
        )
    except InputError:  # An exact fit has its own error class.
        _check_residuals(LeastSquares.from_model(model), response)
        raise
    _check_residuals(design, response)

    coordinates, center, scale = _project_columns(design, X[:, :-1])
    inverse = np.linalg.pinv(coordinates, rtol=RANK_TOLERANCE)
    y_center = np.average(response.values, weights=nuisance.sample_weight)
    coef = inverse @ ((response.values - y_center) * design.root_weight @ design.basis)
    columns = StandardizedColumns(
        table.names, kept, np.empty((len(kept), 0)), center, scale, excluded
    )
    initial_coef, intercept = to_input_units(coef, columns, response)
    reasons = _explain_exclusions(columns, inverse @ coordinates) if inference.excluded else {}
    return replace(
        inference,
        excluded={name: reasons.get(name, reason) for name, reason in inference.excluded.items()},
    ).as_kind(
        Regression,
        initial_coef=initial_coef,
        intercept=intercept + float(y_center) * response.scale,
        alpha=0.0,
    )


def _check_residuals(design: LeastSquares, response: StandardizedResponse) -> None:
    fit = design.fit_outcomes(response.values[:, None])
    residuals = fit.residuals[:, 0] * fit.scale
    check_noise(float(residuals.std()), max(response.rounding_error, EXACT_FIT_TOLERANCE))


def _project_columns(design: LeastSquares, X: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the standardized columns' coordinates in the design's basis, centers and scales."""
    weight = design.root_weight**2 / np.sum(design.root_weight**2)
    coordinates = np.empty((design.basis.shape[1], X.shape[1]))
    center, scale = np.empty((2, X.shape[1]))
    for chunk in make_slices(X.shape[1], get_chunk_size(8 * len(X))):
        columns = X[:, chunk].T.copy()
        center[chunk], scale[chunk] = standardize_in_place(columns)
        mean = columns @ weight
        center[chunk] += mean * scale[chunk]
        columns -= mean[:, None]
        columns *= design.root_weight
        coordinates[:, chunk] = (columns @ design.basis).T
    return coordinates, center, scale


def _explain_exclusions(X: StandardizedColumns, row_space: Floats) -> dict[Any, str]:
    """Name the cause for each unidentified column, from the projector on the design's row space."""
    aliased = np.abs(row_space - np.eye(len(row_space))) > IDENTIFICATION_TOLERANCE
    exclusions = dict(X.excluded)
    for column in np.flatnonzero(aliased.diagonal()).tolist():
        others = np.setdiff1d(np.flatnonzero(aliased[column]), column)
        exclusions[X.kept[column]] = (
            Exclusion(CoefficientExclusion.COLLINEAR, format_list(X.names[X.kept[others]]))
            if len(others)
            else Exclusion(ProjectionExclusion.ABSORBED)
        )
    return {X.names[index]: str(exclusion) for index, exclusion in exclusions.items()}
