"""Treatment coding of the text and categorical columns of a frame."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
lazy import narwhals as nw
lazy import pandas as pd

from maxboot.core.data.frames import (
    get_column_names,
    get_row_index,
    is_frame,
    is_series,
    make_default_names,
)
from maxboot.core.data.tables import as_table
from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_list, suggest_name
from maxboot.utils.memory import require_memory
from maxboot.utils.types import Data, Floats, Ints, Names


@dataclass(frozen=True)
class Factor:
    """The levels of a categorical term, the baseline first."""

    levels: list[Any]
    codes: Ints  # for each row; -1 where the level is missing
    coding: Floats | None = None  # (levels, columns); treatment coding by default


@dataclass(frozen=True)
class CodedDesign:
    """A numeric design, with NaN where a cell is missing. Indicators are named ``factor=level``."""

    values: Floats
    names: Names
    terms: dict[Any, Ints]  # the columns of each term
    factors: dict[Any, Factor] = field(default_factory=dict)


def as_frame(data: Data, parameter: str) -> pd.DataFrame:
    """Return a pandas frame for any table, vector, or mapping of names to columns."""
    if isinstance(data, Mapping):
        try:
            data = pd.DataFrame(data)
        except ValueError as error:
            raise InputError(f"{parameter} is not a table: {error}.", parameter=parameter) from None
    names = get_column_names(data, parameter)
    if get_row_index(data) is not None:
        frame = pd.DataFrame(data)
    elif is_frame(data) or is_series(data):
        native = nw.from_native(data, eager_only=True, allow_series=True)
        columns = native.iter_columns() if isinstance(native, nw.DataFrame) else [native]
        frame = pd.DataFrame(dict(enumerate(map(_convert_series, columns))))
    elif np.ndim(data) in (1, 2) and np.asarray(data).dtype.kind in "OUT":
        frame = pd.DataFrame(np.array(data, object)).infer_objects()
    else:
        frame = pd.DataFrame(as_table(data, parameter, allow_nan=True).values, copy=False)
    labels = make_default_names(frame.shape[1]) if names is None else names
    return frame.set_axis(pd.Index(labels.tolist(), tupleize_cols=False), axis=1)


def convert_factors(frame: pd.DataFrame, baseline: Mapping[Any, Any] | None = None) -> pd.DataFrame:
    """Make each factor categorical, with only its observed levels and the baseline first.

    Text and ``category`` columns are factors, and so is every column named in ``baseline``.
    """
    if baseline is not None and not isinstance(baseline, Mapping):
        message = f"baseline must map a factor's name to a level; got {baseline!r}."
        raise InputError(message, parameter="baseline", value=baseline)
    baseline = baseline or {}
    for name in baseline.keys() - set(frame.columns):
        message, hint = f"baseline: no column is named {name!r}.", suggest_name(name, frame.columns)
        raise InputError(message, parameter="baseline", value=name, hint=hint)
    converted = frame.copy(deep=False)
    for name, dtype in frame.dtypes.items():
        if name in baseline or (dtype.kind not in "biufcmM" and _is_factor(frame[name])):
            column = frame[name].astype("category").cat.remove_unused_categories()
            converted[name] = _move_baseline(column, baseline[name]) if name in baseline else column
    return converted


def encode_factors(
    data: Data, parameter: str, baseline: Mapping[Any, Any] | None = None
) -> CodedDesign:
    """Replace each factor by the indicators of its levels other than the baseline."""
    frame = convert_factors(as_frame(data, parameter), baseline)
    is_factor = np.array([dtype == "category" for dtype in frame.dtypes], bool)
    factors = {name: make_factor(frame[name]) for name in frame.columns[is_factor]}
    # A factor with one level keeps a column of zeros, so that it is reported as unidentified.
    widths = np.ones(frame.shape[1], np.intp)
    widths[is_factor] = [max(len(factor.levels) - 1, 1) for factor in factors.values()]
    starts = np.cumsum(widths) - widths
    terms = {
        name: np.arange(start, start + width)
        for name, start, width in zip(frame.columns, starts.tolist(), widths.tolist(), strict=True)
    }
    names = np.repeat(np.fromiter(frame.columns, object, frame.shape[1]), widths)
    if not factors:
        return CodedDesign(as_table(frame, parameter, allow_nan=True).values, names, terms)
    hint = "Drop identifier columns, and pass factors with many levels as absorb."
    require_memory(32 * len(frame) * len(names), f"The indicator columns of {parameter}", hint)
    values = np.empty((len(frame), len(names)))
    if not is_factor.all():
        numeric = as_table(frame.loc[:, ~is_factor], parameter, allow_nan=True)
        values[:, starts[~is_factor]] = numeric.values
    for name, factor in factors.items():
        values[:, terms[name]] = factor.codes[:, None] == np.arange(1, len(terms[name]) + 1)
        values[np.ix_(factor.codes < 0, terms[name])] = np.nan
        if len(factor.levels) > 1:
            names[terms[name]] = [f"{name}={level}" for level in factor.levels[1:]]
    if len(set(names)) < len(names):
        duplicates = names[pd.Index(names).duplicated()]
        message = f"{parameter} has several columns named {format_list(duplicates)} once coded."
        raise InputError(message, parameter=parameter, hint="Rename them.")
    return CodedDesign(values, names, terms, factors)


def make_factor(column: pd.Series) -> Factor:
    return Factor(column.cat.categories.tolist(), column.cat.codes.to_numpy(np.intp))


def _convert_series(series: Any) -> Any:
    if series.dtype == nw.Enum:
        return pd.Categorical(series.to_list(), series.dtype.categories)
    if series.dtype == nw.Categorical:
        return pd.Categorical(series.to_list())
    if series.dtype.is_numeric() or series.dtype == nw.Boolean:
        return (series.cast(nw.Float64) if series.null_count() else series).to_numpy()
    return pd.Series(series.to_list(), dtype=object)


def _is_factor(column: pd.Series) -> bool:
    """A mixture of numbers and text is no factor: it is usually a number with a typo."""
    return bool(column.dtype == "category" or pd.api.types.infer_dtype(column) == "string")


def _move_baseline(column: pd.Series, baseline: Any) -> pd.Series:
    levels = column.cat.categories.tolist()
    if baseline not in levels:
        message = f"baseline: {column.name!r} has no level {baseline!r}."
        hint = f"Its levels are {format_list(map(repr, levels), 8)}."
        raise InputError(message, parameter="baseline", value=baseline, hint=hint)
    first = levels.pop(levels.index(baseline))
    return column.cat.reorder_categories([first, *levels])
