"""The de-biased Lasso fit of the observed response, and inference from it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from maxboot.core.data.exclusions import Exclusion
from maxboot.core.inference.build import build_inference
from maxboot.core.inference.estimates import Estimates
from maxboot.core.inference.inference import Inference
from maxboot.core.resampling.replicates import Replicates, store_if_small
from maxboot.core.resampling.resampler import Resampler
from maxboot.regression.bootstrap_model import BootstrapModel
from maxboot.regression.debias import Debiaser
from maxboot.regression.design import Design
from maxboot.regression.exclusions import find_collinear_columns
from maxboot.regression.initial_fit import CV_GRID, InitialEstimator, ScaledLassoFit
from maxboot.regression.nodewise import MIN_UNIQUE_VARIANCE, PenaltyRule, choose_penalty_rule
from maxboot.regression.options import RegressionOptions
from maxboot.regression.replicates import REPLICATE_CLASSES
from maxboot.regression.standardize import StandardizedResponse, get_coefficient_units
from maxboot.utils.errors import InputError
from maxboot.utils.types import Floats, Ints, Mask

MIN_STABLE_ROWS = 10
"""The replicates of an unpenalized column with fewer effective rows have heavy tails."""


@dataclass(frozen=True)
class DebiasedCoefficients:
    """De-biased coefficients, in standardized units, of the columns that have a score."""

    columns: Ints
    estimate: Floats
    std_error: Floats
    is_unstable: Mask
    debiaser: Debiaser
    excluded: dict[int, Exclusion]  # the other requested columns


@dataclass(frozen=True)
class DebiasedLassoFit:
    design: Design
    response: StandardizedResponse
    options: RegressionOptions
    resampler: Resampler
    estimator: InitialEstimator
    alpha: float
    offset: Floats  # coefficients that were subtracted from the response
    coef: Floats
    residuals: Floats
    nodewise_rule: PenaltyRule
    serial_factors: Floats | None = None  # for the observed standard errors, if rows are in blocks

    @classmethod
    def from_pilot(
        cls, design: Design, pilot: ScaledLassoFit, options: RegressionOptions, resampler: Resampler
    ) -> Self:
        gram, weights, response, offset = (
            design.gram,
            design.penalty_weights,
            pilot.response,
            pilot.offset,
        )
        alpha = pilot.alpha
        nodewise_rule = choose_penalty_rule(pilot.coef[weights == 1], alpha, design.effective_rows)
        if not isinstance(options.alpha, str):
            # A given penalty may shrink a coefficient by more than the offset leaves of it.
            response = replace(response, values=response.values + gram.predict(offset[None])[0])
            alpha, offset = options.alpha / response.scale, np.zeros_like(offset)
        elif design.is_least_squares and options.has_default_fit:
            alpha = 0.0  # De-biasing would undo any shrinkage, which only inflates the residuals.
        grid = alpha * CV_GRID if options.alpha == "cv" else None
        estimator = InitialEstimator(options.penalty, weights, alpha, grid)
        clusters = resampler.weights.clusters
        units = np.arange(gram.n_rows) if clusters is None else clusters
        (coef,), (alpha,) = estimator.fit(gram, response.values[None], units)
        if np.count_nonzero(coef) > design.effective_rows - 3:
            raise InputError(
                f"The initial fit uses {np.count_nonzero(coef)} columns for "
                f"{design.effective_rows} rows, which leaves no residuals.",
                parameter="alpha",
                value=options.alpha,
                hint='Raise alpha, or pass alpha="auto".',
            )
        residuals = response.values - gram.predict(coef[None])[0]
        return cls(
            design, response, options, resampler, replace(estimator, start=coef), float(alpha),
            offset, coef, residuals, nodewise_rule,
        )  # fmt: skip

    @property
    def clusters(self) -> Ints | None:
        return self.resampler.weights.clusters

    @property
    def inflates_errors(self) -> bool:
        """Whether `Debiaser.compute_inflation` applies. The published variants go without it."""
        return (
            self.options.has_default_errors
            and self.options.alpha == "auto"
            and self.clusters is None
        )

    def infer_targets(
        self,
        targets: Ints,
        method: str = "",
        notes: tuple[str, ...] = (),
    ) -> Inference:
        """Calibrate the input columns in ``targets``."""
        debiased = self.debias_columns(self.design.X.locate(targets))
        estimates = self._make_estimates(targets, debiased)
        return build_inference(
            estimates,
            self._make_replicates(debiased, estimates.usable),
            self.resampler,
            alternative=self.options.alternative,
            noun="coefficient",
            method=method,
            notes=notes,
            unstable=estimates.usable[debiased.is_unstable],
        )

    def debias_columns(self, columns: Ints) -> DebiasedCoefficients:
        design, options = self.design, self.options
        score_list = design.scores(columns, self.nodewise_rule, self.resampler.executor)
        scores = dict(zip(columns.tolist(), score_list, strict=True))
        excluded = find_collinear_columns(design.X, scores)
        if options.std_error == "robust":
            excluded = design.find_single_unit_columns(columns, self.clusters) | excluded
        columns = columns[~np.isin(columns, list(excluded))]
        normalized = np.empty((len(columns), len(self.residuals)))
        for row, column in zip(normalized, columns.tolist(), strict=True):
            row[:] = np.asarray(scores[column])
            row /= row @ design.gram.columns[column]
        is_control = design.penalty_weights == 0
        debiaser = Debiaser(
            normalized,
            options.std_error,
            options.dof,
            self.clusters,
            design.nuisance.absorbed_count,
            int(np.count_nonzero(self.coef[is_control] if self.alpha else self.coef)),
        )
        observed = replace(debiaser)  # This copy caches the squared scores, until it is released.
        correction, std_error = observed.compute_corrections(
            self.residuals[None], np.count_nonzero(self.coef[None], axis=1)
        )
        estimate, std_error = self.coef[columns] + correction[:, 0], std_error[:, 0]
        if self.inflates_errors:
            std_error *= observed.compute_inflation(self.residuals)
        if self.serial_factors is not None:
            std_error *= self.serial_factors[columns]
        is_unstable = is_control[columns] & (observed.count_effective_rows() < MIN_STABLE_ROWS)
        return DebiasedCoefficients(columns, estimate, std_error, is_unstable, debiaser, excluded)

    def make_bootstrap_model(self) -> BootstrapModel:
        if self.options.dof != "adjust":
            return BootstrapModel(self.coef, self.residuals)
        support = np.flatnonzero(self.coef)
        values = self.coef[support]
        if self.alpha:
            debiased, values = self.debias_columns(support), np.full(len(support), np.nan)
            # The estimate of a nearly collinear column is mostly noise, which would become signal.
            variance_inflation = len(self.residuals) * np.square(debiased.debiaser.scores).sum(
                axis=1
            )
            is_precise = variance_inflation < 1 / MIN_UNIQUE_VARIANCE
            values[np.isin(support, debiased.columns[is_precise])] = debiased.estimate[is_precise]
        return BootstrapModel.from_debiased(
            self.design, self.coef, self.residuals, values, self.clusters
        )

    def _make_estimates(self, targets: Ints, debiased: DebiasedCoefficients) -> Estimates:
        X, columns = self.design.X, debiased.columns
        estimate, std_error = np.full((2, len(X.names)), np.nan)
        units = get_coefficient_units(X, self.response)[columns]
        estimate[X.kept[columns]] = (self.offset[columns] + debiased.estimate) * units
        std_error[X.kept[columns]] = debiased.std_error * units
        reasons = X.excluded | {int(X.kept[j]): reason for j, reason in debiased.excluded.items()}
        excluded = {index: reasons[j] for index, j in enumerate(targets.tolist()) if j in reasons}
        return Estimates(X.names[targets], estimate[targets], std_error[targets], excluded=excluded)

    def _make_replicates(
        self, debiased: DebiasedCoefficients, result_indices: Ints
    ) -> Replicates | None:
        if self.options.bootstrap is None or not len(debiased.columns):
            return None
        replicates = REPLICATE_CLASSES[self.options.bootstrap](
            self.design.gram,
            self.design.nuisance,
            self.estimator,
            self.make_bootstrap_model(),
            debiased.debiaser.to_float32(),
            self.resampler.weights,
            debiased.columns,
            result_indices,
        )
        return store_if_small(replicates, result_indices, self.resampler)
