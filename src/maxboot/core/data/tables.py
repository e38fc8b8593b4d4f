"""Conversion of in-memory inputs to validated float64 arrays."""

from dataclasses import dataclass
from numbers import Real
from typing import Any
lazy from decimal import Decimal

import numpy as np
lazy import narwhals as nw
lazy import pandas as pd
lazy from scipy import sparse

from maxboot.core.data.frames import get_column_names, get_row_index, is_frame, make_default_names
from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_count
from maxboot.utils.types import Data, Floats, Mask, Names

CONSTANT_TOLERANCE = 1e-15
"""A range below this fraction of a column's magnitude is rounding error (a few ulps)."""


@dataclass(frozen=True)
class Table:
    """A matrix with named columns. ``values`` may be a read-only view of the input."""

    values: Floats
    names: Names


def as_table(
    data: Data,
    parameter: str,
    *,
    allow_nan: bool = False,
    allow_empty_columns: bool = False,
    hint: str = "Drop those rows or impute them.",
) -> Table:
    """Validate a matrix. A vector is one column.

    ``allow_empty_columns`` accepts columns that are missing in every row, for the caller to
    exclude. ``hint`` is that of the error for any other missing or infinite cell.
    """
    names = get_column_names(data, parameter)
    values = _convert_to_floats(data, parameter, names)
    if values.ndim == 1:
        values = values[:, None]
    if values.ndim != 2 or values.size == 0:
        raise InputError(
            f"{parameter} must be a table with observations in rows; its shape is {values.shape}.",
            parameter=parameter,
        )
    names = make_default_names(values.shape[1]) if names is None else names
    invalid = ~np.isfinite(values)
    if invalid.any():
        missing = np.isnan(values)
        if allow_nan:
            invalid &= ~missing
        elif allow_empty_columns:
            invalid &= ~missing.all(axis=0)
        reject_cells(values, invalid, names, parameter, hint)
    values = values.view()
    values.flags.writeable = False
    return Table(values, names)


def as_vector(data: Data, parameter: str) -> Floats:
    """Validate one column of finite numbers, and return a copy."""
    values = as_table(data, parameter).values
    if values.shape[1] != 1:
        message = f"{parameter} must be one column; its shape is {values.shape}."
        raise InputError(message, parameter=parameter)
    return values[:, 0].copy()


def is_constant(minimum: Floats | float, maximum: Floats | float) -> Mask:
    """Return whether columns with these extremes are constant to within rounding, or empty."""
    magnitude = np.minimum(np.abs(minimum), np.abs(maximum))
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(~(np.subtract(maximum, minimum) > CONSTANT_TOLERANCE * magnitude))


def reject_cells(
    values: Floats,
    invalid: Mask,
    names: Names,
    parameter: str,
    hint: str,
    row_offset: int | None = None,
) -> None:
    """Raise `InputError` for any ``invalid`` cell. ``row_offset`` locates a block in its table."""
    cells = np.argwhere(invalid)
    if not len(cells):
        return
    is_block = row_offset is not None
    examples = "; ".join(
        f"{values[row, column]} in row {row + (row_offset or 0)}"
        + (f", column {names[column]!r}" if len(names) > 1 or is_block else "")
        for row, column in cells[:3]
    )
    count = format_count(len(cells), "missing or infinite cell")
    raise InputError(
        f"{parameter} has {'at least ' if is_block else ''}{count} ({examples}).",
        parameter=parameter,
        value=float(values[tuple(cells[0])]),
        hint=hint,
    )


def _convert_to_floats(data: Data, parameter: str, names: Names | None) -> Floats:
    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(float), np.nan)
    elif is_frame(data):
        data = _convert_frame(data)
    elif sparse.issparse(data):
        data = data.toarray()
    try:
        values = np.asarray(data)
    except ValueError:
        raise InputError(f"{parameter} has rows of unequal length.", parameter=parameter) from None
    if values.dtype.kind in "biuf":
        return values.astype(np.float64, copy=False)
    if values.dtype.kind != "O" or values.ndim not in (1, 2):
        message = f"{parameter} must hold real numbers; got dtype {values.dtype}."
        raise InputError(message, parameter=parameter, value=values.dtype)
    return _convert_objects(values, parameter, names)


def _convert_frame(data: Data) -> Any:
    """Return a float array if every column is numeric, and otherwise the cells as objects."""
    if get_row_index(data) is not None:
        if all(dtype.kind in "biuf" for dtype in set(data.dtypes)):
            return data.to_numpy(np.float64, na_value=np.nan)
        return data
    frame = nw.from_native(data, eager_only=True)
    if all(dtype.is_numeric() or dtype == nw.Boolean for dtype in frame.schema.values()):
        return frame.select(nw.all().cast(nw.Float64)).to_numpy()
    cells = np.empty(frame.shape, object)
    for index, column in enumerate(frame.iter_columns()):
        cells[:, index] = np.fromiter(column.to_list(), object, len(frame))
    return cells


def _convert_objects(values: Any, parameter: str, names: Names | None) -> Floats:
    values = np.where(pd.isna(values), np.nan, values)
    for (row, column), value in np.ndenumerate(values.reshape(len(values), -1)):
        if not isinstance(value, Real | Decimal | np.bool_):
            label = column if names is None else names[column]
            raise InputError(
                f"{parameter} has {value!r} in row {row}, column {label!r}, which is not a number.",
                parameter=parameter,
                value=value,
                hint="Convert that column or leave it out.",
            )
    return np.asarray(values, dtype=np.float64)
