"""Validation and ordering of the series passed to `changepoints`."""

import math
from typing import Any, NamedTuple

import numpy as np
lazy import pandas as pd

from maxboot.core.data.exclusions import ExclusionReason
from maxboot.core.data.frames import get_row_index
from maxboot.core.data.missing import as_incomplete_table, find_complete_rows
from maxboot.core.data.tables import is_constant
from maxboot.segmentation.season import MIN_CYCLES
from maxboot.utils.errors import InputError
from maxboot.utils.types import Data, Floats, Ints, Names, NanPolicy

WORKWEEK_DAYS = 5
TIME_INDEX_TYPES = ("datetime64", "datetime", "date", "period", "timedelta64")


class SeriesTable(NamedTuple):
    """The columns that vary, in order of time. ``rows`` are the positions of the complete rows."""

    values: Floats
    names: Names
    labels: Any
    rows: Ints
    excluded: dict[Any, str]
    notes: tuple[str, ...]

    def get_complete_series(self) -> Floats:
        """Return the complete rows, with one series in each row of the result."""
        is_complete = len(self.rows) == len(self.values)
        return np.ascontiguousarray((self.values if is_complete else self.values[self.rows]).T)


def prepare_series(y: Data, nan_policy: NanPolicy) -> SeriesTable:
    """Validate ``y``, sort it by an index of times, and set aside unusable rows and columns."""
    table = as_incomplete_table(y, "y", nan_policy, allow_empty_columns=True)
    values, labels, notes = _sort_by_time(table.values, get_row_index(y))
    minimum, maximum = np.fmin.reduce(values), np.fmax.reduce(values)
    if np.isnan(minimum).all():
        raise InputError("y has only missing values.", parameter="y")
    columns = np.flatnonzero(~is_constant(minimum, maximum))
    values = values[:, columns]
    complete, omission_notes = find_complete_rows(values)
    if omission_notes and complete.any():
        varies = ~is_constant(values[complete].min(axis=0), values[complete].max(axis=0))
        values, columns = values[:, varies], columns[varies]
    reasons = ExclusionReason.CONSTANT, ExclusionReason.ALL_MISSING
    excluded = {
        table.names[column]: str(reasons[math.isnan(minimum[column])])
        for column in np.setdiff1d(np.arange(len(minimum)), columns)
    }
    rows = np.flatnonzero(complete)
    return SeriesTable(values, table.names[columns], labels, rows, excluded, notes + omission_notes)


def compute_min_rows(level: float, period: int | None = None) -> int:
    """Return the number of complete rows that ``level`` and ``period`` require."""
    # A perfect step between two runs of k signs has probability 4**-k in any one window, so 2k rows
    # are a lower bound. The larger factor allows for the other windows and the fitted noise.
    min_rows = max(math.ceil(-5.5 * math.log2(1 - level)), 8)
    return max(MIN_CYCLES * period, min_rows + period) if period else min_rows


def check_length(row_count: int, level: float, period: int | None) -> None:
    """Raise `InputError` if there are too few complete rows for ``level`` or for ``period``."""
    if row_count < (min_rows := compute_min_rows(level)):
        raise InputError(
            f"y must have at least {min_rows} complete rows at level {level:g}; got {row_count}.",
            parameter="y",
            hint="Pass more rows (time runs down the rows), or lower the level.",
        )
    if row_count < (min_rows := compute_min_rows(level, period)):
        raise InputError(
            f"y must have at least {min_rows} complete rows for period {period}; got {row_count}.",
            parameter="period",
            value=period,
            hint="Pass more cycles. The period is a number of rows.",
        )


def has_uneven_times(labels: pd.Index | None, period: int | None) -> bool:
    """Return whether increasing labels skip some of the times, other than in every cycle."""
    if labels is None:
        return False
    if labels.inferred_type == "date":
        labels = pd.DatetimeIndex(labels)
    if isinstance(labels, pd.PeriodIndex):
        labels = pd.Index(labels.asi8)
    if labels.dtype.kind not in "iufmM" or not labels.is_monotonic_increasing:
        return False
    steps = labels[1:] - labels[:-1]
    if not steps.min():
        return True
    is_skip = np.asarray(steps > 1.5 * steps.min())
    return not any(
        np.array_equal(is_skip[lag:], is_skip[:-lag]) for lag in (WORKWEEK_DAYS, period or 1)
    )


def _sort_by_time(values: Floats, labels: pd.Index | None) -> tuple[Floats, Any, tuple[str, ...]]:
    if labels is None:
        return values, None, ()
    if labels.inferred_type not in TIME_INDEX_TYPES or labels.is_monotonic_increasing:
        return values, labels.copy(deep=True), ()
    if labels.hasnans or not labels.is_unique:
        raise InputError(
            "The index of y is not in order of time, and has missing or repeated times.",
            parameter="y",
            hint="Give each time one row, and each series its own column.",
        )
    order = labels.argsort()
    note = "Rows were sorted by their index of times. Locations count the sorted rows."
    return values[order], labels[order], (note,)
