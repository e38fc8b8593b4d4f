"""Columns and a response, centered and scaled to unit mean square."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

import numpy as np

from maxboot.core.data.exclusions import Exclusion, ExclusionReason
from maxboot.core.data.tables import Table, as_table, as_vector, is_constant
from maxboot.linalg.lasso.gram import COLLINEAR_VARIANCE
from maxboot.regression.nuisance import Nuisance
from maxboot.utils.errors import InputError
from maxboot.utils.scaling import compute_scales
from maxboot.utils.types import Data, Floats, Ints, Names

MIN_ROWS = 10
MAX_SCALE_DECADES = 290
ROUNDING_ERROR = 64 * float(np.finfo(float).eps)


class ProjectionExclusion(StrEnum):
    ABSORBED = "it is collinear with the absorbed effects"


class ExactFitError(InputError):
    """The response has no noise."""


@dataclass(frozen=True)
class StandardizedColumns:
    """The non-constant columns of X. ``kept`` holds their indices in the input."""

    names: Names  # of all input columns
    kept: Ints
    columns: Floats  # transposed: one row for each kept column
    center: Floats
    scale: Floats
    excluded: dict[int, Exclusion]

    @classmethod
    def from_data(cls, X: Data) -> Self:
        return cls.from_table(as_table(X, "X", allow_empty_columns=True))

    @classmethod
    def from_table(cls, table: Table) -> Self:
        kept, excluded = find_varying_columns(table.values)
        columns = np.ascontiguousarray(table.values.T[kept])
        center, scale = standardize_in_place(columns)
        return cls(table.names, kept, columns, center, scale, excluded)

    def locate(self, indices: Ints) -> Ints:
        """Convert input column indices to indices among the kept columns, skipping the others."""
        return np.searchsorted(self.kept, indices[np.isin(indices, self.kept)])

    def select(self, indices: Ints) -> Self:
        """Keep only these sorted ``indices`` among the kept columns."""
        arrays = {
            name: getattr(self, name)[indices] for name in ("kept", "columns", "center", "scale")
        }
        return replace(self, **arrays)

    def project(self, nuisance: Nuisance) -> Self:
        """Weight the rows, project out ``nuisance``, and restore unit mean squares."""
        if nuisance.is_intercept:
            return self
        columns, mean, scale = _project_rows(self.columns, nuisance)
        is_kept = scale**2 > COLLINEAR_VARIANCE
        if not is_kept.any():
            message = "Every column of X is collinear with the absorbed effects."
            raise InputError(message, parameter="absorb", hint="Absorb fewer factors.")
        reason = Exclusion(ProjectionExclusion.ABSORBED)
        return replace(
            self,
            columns=columns,
            center=self.center + self.scale * mean,
            scale=self.scale * scale,
            excluded=self.excluded | dict.fromkeys(self.kept[~is_kept].tolist(), reason),
        ).select(np.flatnonzero(is_kept))


@dataclass(frozen=True)
class StandardizedResponse:
    values: Floats
    center: float
    scale: float

    @classmethod
    def from_data(cls, y: Data) -> Self:
        values = as_vector(y, "y")
        if is_constant(float(values.min()), float(values.max())):
            message = f"y is constant: it is {values[0]:g} in every row."
            raise InputError(message, parameter="y", value=float(values[0]))
        center, scale = standardize_in_place(values[None])
        return cls(values, float(center[0]), float(scale[0]))

    def project(self, nuisance: Nuisance) -> Self:
        """Weight the rows, project out ``nuisance``, and restore a unit mean square."""
        if nuisance.is_intercept:
            return self
        (values,), (mean,), (scale,) = _project_rows(self.values[None], nuisance)
        check_noise(scale, self.rounding_error)
        return type(self)(values, self.center + self.scale * mean, self.scale * scale)

    @property
    def rounding_error(self) -> float:
        """The standard deviation below which standardized residuals may be rounding error."""
        return ROUNDING_ERROR * (1 + abs(self.center) / self.scale)


def check_noise(residual_sd: float, rounding_error: float) -> None:
    if residual_sd <= rounding_error:
        raise ExactFitError(
            "y is an exact linear function of X: with no noise, standard errors are undefined.",
            parameter="y",
            hint="Check that X does not contain y or a copy of it.",
        )


def _project_rows(rows: Floats, nuisance: Nuisance) -> tuple[Floats, Floats, Floats]:
    """Return the rescaled residuals, the weighted means and the residuals' root mean squares."""
    weighted = rows * nuisance.root_weight
    residuals = nuisance.residualize(weighted)
    scale = np.sqrt(np.vecdot(residuals, residuals) / nuisance.n_rows)
    residuals /= np.maximum(scale, np.finfo(float).eps)[:, None]
    return residuals, weighted @ nuisance.root_weight / nuisance.n_rows, scale


def find_varying_columns(values: Floats) -> tuple[Ints, dict[int, Exclusion]]:
    """Return the indices of the non-constant columns of X, and the exclusions of the others."""
    if len(values) < MIN_ROWS:
        message = f"X must have at least {MIN_ROWS} rows; got {len(values)}."
        raise InputError(message, parameter="X", hint="Pass observations in rows.")
    constant = is_constant(values.min(axis=0), values.max(axis=0))
    if constant.all():
        raise InputError("Every column of X is constant or missing.", parameter="X")
    excluded = {
        index: Exclusion(
            ExclusionReason.ALL_MISSING if np.isnan(values[0, index]) else ExclusionReason.CONSTANT
        )
        for index in np.flatnonzero(constant).tolist()
    }
    return np.flatnonzero(~constant), excluded


def to_input_units(
    coef: Floats, X: StandardizedColumns, y: StandardizedResponse
) -> tuple[Floats, float]:
    """Return a coefficient for every input column, and the intercept."""
    slopes = np.zeros(len(X.names))
    slopes[X.kept] = coef * get_coefficient_units(X, y)
    return slopes, y.center - y.scale * float(coef @ (X.center / X.scale))


def get_coefficient_units(X: StandardizedColumns, y: StandardizedResponse) -> Floats:
    """Return the factor that converts each standardized coefficient to the input's units."""
    check_scale_ratios(X.scale, y.scale)
    return y.scale / X.scale


def check_scale_ratios(x_scales: Floats, y_scale: float) -> None:
    if np.abs(np.log10(y_scale) - np.log10(x_scales)).max() > MAX_SCALE_DECADES:
        raise InputError(
            "The scales of X and y differ so much that a coefficient is outside float64's range.",
            hint="Rescale X or y.",
        )


def standardize_in_place(rows: Floats) -> tuple[Floats, Floats]:
    """Give each row zero mean and unit mean square, and return its center and scale."""
    unit = compute_scales(rows, axis=1)
    rows /= unit[:, None]
    center = rows.mean(axis=1)
    rows -= center[:, None]
    rows -= rows.mean(axis=1, keepdims=True)  # The rounding error of a large center.
    scale = np.sqrt(np.einsum("ij,ij->i", rows, rows) / rows.shape[1])
    rows /= scale[:, None]
    return center * unit, scale * unit
