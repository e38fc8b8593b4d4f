"""Validation of the series and of its division into sequences."""

from typing import NamedTuple

import numpy as np
lazy import pandas as pd

from maxboot.core.data.exclusions import ExclusionReason
from maxboot.core.data.frames import get_row_index
from maxboot.core.data.options import check_count, make_option_error, should_omit_missing
from maxboot.core.data.tables import as_table, is_constant
from maxboot.markov.series import Series
from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_count
from maxboot.utils.types import Data, Floats, Ints, Mask, Names, NanPolicy

MIN_ROWS = 20
MAX_COLUMNS = 100


class Inputs(NamedTuple):
    """``series`` holds the input rows ``time_order``, without the ``excluded`` columns."""

    series: Series
    names: Names
    row_index: pd.Index | None
    time_order: Ints
    excluded: dict[object, str]
    notes: list[str]


def read_inputs(y: Data, lengths: Data, nan_policy: NanPolicy) -> Inputs:
    table = as_table(
        y,
        "y",
        allow_nan=should_omit_missing(nan_policy),
        allow_empty_columns=True,
        hint='Pass nan_policy="omit" to treat missing cells as unobserved.',
    )
    reasons = _find_exclusions(table.values)
    columns = [column for column in range(len(table.names)) if column not in reasons]
    if not columns:
        raise InputError("y has no column that varies.", parameter="y")
    if len(columns) > MAX_COLUMNS:
        raise InputError(
            f"y must have at most {MAX_COLUMNS} columns; got {len(columns):,}.",
            parameter="y",
            hint="Put time in rows, and reduce the columns to principal components.",
        )
    is_start = _mark_starts(lengths, len(table.values))
    index = get_row_index(y)
    time_order = _sort_by_date(index, is_start)
    series = Series(np.ascontiguousarray(table.values.T[np.ix_(columns, time_order)]), is_start)
    if (row_count := int(series.is_observed.any(axis=0).sum())) < MIN_ROWS:
        message = f"y must have at least {MIN_ROWS} rows with data; got {row_count}."
        raise InputError(message, parameter="y")
    notes = []
    if (np.diff(time_order) < 0).any():
        notes.append("Rows were analyzed in date order. The results are in the input's order.")
    if missing_count := int((~series.is_observed).sum()):
        notes.append(f"Treated {format_count(missing_count, 'missing cell')} as unobserved.")
    excluded = {table.names[column]: str(reason) for column, reason in reasons.items()}
    return Inputs(series, table.names[columns], index, time_order, excluded, notes)


def _find_exclusions(values: Floats) -> dict[int, ExclusionReason]:
    minima, maxima = np.fmin.reduce(values), np.fmax.reduce(values)
    return {
        column: ExclusionReason.ALL_MISSING
        if np.isnan(minima[column])
        else ExclusionReason.CONSTANT
        for column in np.flatnonzero(is_constant(minima, maxima)).tolist()
    }


def _mark_starts(lengths: Data, n_rows: int) -> Mask:
    if lengths is not None and np.ndim(lengths) != 1:
        raise make_option_error("lengths", "a sequence of row counts", lengths)
    counts = [n_rows] if lengths is None else np.asarray(lengths).tolist()
    counts = [check_count(count, "lengths") for count in counts]
    if sum(counts) != n_rows:
        raise InputError(
            f"lengths must sum to the {n_rows:,} rows of y; got {sum(counts):,}.",
            parameter="lengths",
            value=sum(counts),
        )
    is_start = np.zeros(n_rows, bool)
    is_start[np.cumsum(counts) - counts] = True
    return is_start


def _sort_by_date(index: pd.Index | None, is_start: Mask) -> Ints:
    """Return the row order that sorts each sequence by its dates, if the index holds dates."""
    rows = np.arange(len(is_start))
    if index is None or not isinstance(index, pd.DatetimeIndex | pd.PeriodIndex):
        return rows
    if index.hasnans:
        raise InputError("The index of y has missing dates.", parameter="y")
    order = np.lexsort((index.asi8, is_start.cumsum()))
    has_ties = ((np.diff(index.asi8[order]) == 0) & ~is_start[1:]).any()
    if has_ties and (order != rows).any():
        raise InputError(
            "The dates in the index of y are unsorted and repeated, so the row order is ambiguous.",
            parameter="y",
            hint="For several sequences, pass their row counts as lengths.",
        )
    return order
