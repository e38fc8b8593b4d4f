"""Regression with a continuous response: the choice of estimator, and the de-biased Lasso."""

from dataclasses import replace

from maxboot.core.data.factors import as_frame, convert_factors
from maxboot.core.resampling.resampler import Resampler
from maxboot.linear_model.autoregression import MIN_SERIAL_ROWS_PER_COLUMN
from maxboot.linear_model.serial import find_serial_pairs, list_serial_caveats
from maxboot.regression.description import describe_method, list_caveats
from maxboot.regression.design import LEAST_SQUARES_ROWS_PER_COLUMN, Design
from maxboot.regression.fit import DebiasedLassoFit
from maxboot.regression.group_test import GroupTester, has_correlated_pair
from maxboot.regression.initial_fit import ScaledLassoFit
from maxboot.regression.inputs import RegressionInputs
from maxboot.regression.least_squares import ENGINE_BOOTSTRAPS, regress_by_least_squares
from maxboot.regression.options import RegressionOptions
from maxboot.regression.result import Regression
from maxboot.regression.serial import cluster_by_blocks
from maxboot.regression.sparsity import LeastSquaresReason, find_least_squares_reason
from maxboot.regression.standardize import StandardizedColumns, StandardizedResponse, to_input_units
from maxboot.regression.tall import regress_tall_table
from maxboot.utils.errors import InputError
from maxboot.utils.types import BlockLength, Data


def regress_gaussian(
    inputs: RegressionInputs,
    options: RegressionOptions,
    resampler: Resampler,
    block_length: BlockLength,
) -> Regression:
    response = _standardize_response(inputs.row_data["y"])
    table, nuisance = inputs.predictors.table, inputs.nuisance
    is_automatic = inputs.prepared is None or inputs.prepared.alpha == "auto"
    rows_per_column = (nuisance.n_rows - nuisance.absorbed_count) / len(table.names)
    has_engine = _can_use_engine(options, block_length, rows_per_column)
    design, reason = None, None
    if has_engine and is_automatic and rows_per_column >= LEAST_SQUARES_ROWS_PER_COLUMN:
        reason = LeastSquaresReason.MANY_ROWS
    else:
        design = inputs.make_design()
        pilot = ScaledLassoFit.from_response(design, response.project(nuisance))
        if options.has_default_fit:
            reason = find_least_squares_reason(design, pilot, inputs.targets)

    if design is None or (reason and has_engine):
        result = None if block_length else regress_tall_table(inputs, response, options, resampler)
        result = result or regress_by_least_squares(
            inputs, response, options, resampler, block_length
        )
    else:
        design = design.with_least_squares() if reason else design
        result = _regress_by_debiasing(inputs, design, pilot, options, resampler, block_length)
    if reason:
        result = replace(result, method=f"Least squares was used because {reason}. {result.method}")
    if not has_correlated_pair(table.values, inputs.targets):
        return result
    tester = GroupTester(
        StandardizedColumns.from_table(table) if design is None else design.unprojected,
        response,
        nuisance,
        inputs.targets,
        inputs.controls,
        reason is not None,
        options,
        resampler,
        block_length,
    )
    return replace(result, _group_tester=tester)


def _standardize_response(y: Data) -> StandardizedResponse:
    try:
        return StandardizedResponse.from_data(y)
    except InputError:
        labels = convert_factors(as_frame(y, "y"))
        if list(labels.dtypes) != ["category"] or labels.iloc[:, 0].nunique() != 2:
            raise
    raise InputError(
        'y must be numeric for family="gaussian"; it has two class labels.',
        parameter="y",
        hint='For logistic regression, pass family="binomial".',
    )


def _can_use_engine(
    options: RegressionOptions, block_length: BlockLength, rows_per_column: float
) -> bool:
    """The engine of `linear` lacks the published variants of standard errors and bootstrap."""
    if block_length == "auto" and rows_per_column < MIN_SERIAL_ROWS_PER_COLUMN:
        return False
    is_default = options.has_default_fit and options.has_default_errors
    return is_default and options.bootstrap in ENGINE_BOOTSTRAPS


def _regress_by_debiasing(
    inputs: RegressionInputs,
    design: Design,
    pilot: ScaledLassoFit,
    options: RegressionOptions,
    resampler: Resampler,
    block_length: BlockLength,
) -> Regression:
    if options.bootstrap in ("residual", "paired") and not design.nuisance.is_intercept:
        raise InputError(
            f"bootstrap={options.bootstrap!r} takes neither absorb nor sample_weight here.",
            parameter="bootstrap",
            value=options.bootstrap,
            hint="Leave bootstrap out.",
        )
    fit = DebiasedLassoFit.from_pilot(design, pilot, options, resampler)
    fit = cluster_by_blocks(fit, inputs.targets, block_length)
    notes = (*inputs.notes, *list_caveats(fit))
    residuals, has_independent_rows = (
        fit.residuals[:, None],
        fit.clusters is None and not block_length,
    )
    if has_independent_rows and (pairs := find_serial_pairs(residuals, design.nuisance.absorb)):
        scores = fit.debias_columns(design.X.locate(inputs.targets)).debiaser.scores
        notes += list_serial_caveats(scores, residuals, pairs)
    inference = fit.infer_targets(inputs.targets, describe_method(fit), notes)
    coef, intercept = to_input_units(fit.offset + fit.coef, design.X, fit.response)
    return inference.as_kind(
        Regression, initial_coef=coef, intercept=intercept, alpha=fit.alpha * fit.response.scale
    )
