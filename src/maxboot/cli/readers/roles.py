"""The role of each column, from its name and its values. Streamed files use the same rules."""

import re
from enum import StrEnum

import numpy as np
import pandas as pd

from maxboot.cli.readers.cells import Kind, is_ambiguous
from maxboot.cli.readers.columns import Column
from maxboot.cli.readers.table import ROW_NAMES, ColumnSource
from maxboot.utils.types import Floats

MAX_LEVELS = 50
MIN_ROWS_PER_LEVEL = 3
SAMPLE_ROWS = 10_000
EDGE_COLUMNS = 12
"""Numeric columns are inspected if this close to either side, or if named as identifiers."""

ID_NAME = (
    r"(?i:(.*[\W_])?(id|seqn|mrn)|id[\W_].*|\(?row[\W_]?names?\)?|unnamed: 0"
    r"|([ceghpsu]|hh|study|case)id|barcode|pt[\W_]?(no|num)"
    r"|(sample|u?subj(ect)?|patient|participant|person|animal|mouse|rat"
    r"|record|row|seq|id|obs|index|key|nr|#)[\W_]?(id|no|nr|num|number|code)?\.?)|.*[a-z]I[dD]"
)
COUNTER_NAME = re.compile(r"(?i)(n|no|num|number|x|v1|i|case)\.?")
_CODE_NAME = re.compile(r"(?i).*(no|nr|num|number|code|key|accession)\.?")
_TIME_NAME = re.compile(r"(?i)(t|time|timestamp|date|day|week|month|year|position)s?([\W_].*)?")


class Role(StrEnum):
    """The value is the reason that is reported if such a column is excluded."""

    NUMBER = "numbers"
    FACTOR = "a factor"
    TEXT = "text"
    DATE = "dates"
    IDENTIFIER = "an identifier"
    POSSIBLE_IDENTIFIER = "possibly an identifier"
    NESTED = "lists or records"
    EMPTY = "no values"


def assign_roles(table: ColumnSource) -> dict[int, Role]:
    """Return the role of each column, by index, unless it is NUMBER."""
    is_inspected = ~table.is_numeric | np.asarray(table.names.str.fullmatch(ID_NAME))
    is_inspected[:EDGE_COLUMNS] = is_inspected[-EDGE_COLUMNS:] = True
    roles, integer_count = {}, 0
    index_names = table.origin.index_names
    first = int(table.names[: len(index_names) + 1].isin(index_names).argmin())
    for index in np.flatnonzero(is_inspected).tolist():
        column = table.get_column(index, SAMPLE_ROWS if table.is_numeric[index] else None)
        roles[index] = classify_column(column, is_first=index == first)
        integer_count += roles[index] == Role.NUMBER and _has_large_integers(column.values)
    # Where large integers are the measurements, as in a count matrix, one more is no evidence.
    ignored = (
        (Role.NUMBER, Role.POSSIBLE_IDENTIFIER)
        if integer_count > 3 or len(table.names) == 1
        else (Role.NUMBER,)
    )
    return {index: role for index, role in roles.items() if role not in ignored}


def is_text(column: Column) -> bool:
    """Return whether a column holds labels, as opposed to numbers with some invalid cells."""
    is_word = (column.kinds == Kind.WORD) | (column.kinds == Kind.DATE)
    if column.cells.dtype == "category" or (column.origin.is_typed and column.cells.dtype == "str"):
        return True
    if not np.isnan(column.values[is_word]).any():
        return False
    is_number = column.kinds >= Kind.NUMBER
    if not is_number.any():  # A cell such as 1,250 is a number whose decimal mark is unknown.
        return not all(is_ambiguous(level, ",") for level in column.encoding[1])
    codes = column.encoding[0]
    is_diverse = len(np.unique(codes[is_word])) >= len(np.unique(codes[is_number]))
    return bool(is_diverse and 10 * is_word.sum() > is_number.sum())


@np.errstate(all="ignore")
def is_time(column: Column) -> bool:
    """Return whether numbers are named as times, or are evenly spaced."""
    steps = np.diff(column.values)
    is_monotonic = len(steps) > 0 and ((steps > 0).all() or (steps < 0).all())
    if _TIME_NAME.fullmatch(column.name):
        return bool(is_monotonic or (column.cells.is_unique and _is_integer_valued(column.values)))
    is_identifier = re.fullmatch(ID_NAME, column.name)
    return bool(is_monotonic and np.allclose(steps, steps[0]) and not is_identifier)


def classify_column(column: Column, *, is_first: bool) -> Role:
    is_present = column.kinds != Kind.MISSING
    has_id_name = re.fullmatch(ID_NAME, column.name)
    if not is_present.any():
        return Role.EMPTY if len(column.kinds) != SAMPLE_ROWS else Role.NUMBER
    if column.cells.dtype == object and not pd.api.types.is_scalar(
        column.cells.iloc[is_present.argmax()]
    ):
        return Role.NESTED
    if 2 * (column.kinds == Kind.DATE).sum() > is_present.sum():
        return Role.DATE
    if is_text(column):
        n_levels, n_rows = len(column.encoding[1]), len(is_present)
        if n_levels == n_rows or (has_id_name and n_levels > 2):
            return Role.IDENTIFIER
        is_factor = 1 < n_levels <= min(MAX_LEVELS, n_rows / MIN_ROWS_PER_LEVEL)
        return Role.FACTOR if is_factor else Role.TEXT
    if (
        has_id_name
        and (column.kinds == Kind.WORD).any()
        and np.isnan(column.values[is_present]).any()
    ):
        return Role.IDENTIFIER
    if not has_id_name and column.decode_numeric_dates() is not None:
        return Role.DATE
    if column.name in (ROW_NAMES, *column.origin.index_names):
        return Role.IDENTIFIER
    values = column.values[is_present]
    if not _is_integer_valued(values) or _TIME_NAME.fullmatch(column.name):
        return Role.NUMBER
    if has_id_name:  # With the values 0 and 1, "patient" is an indicator.
        return Role.NUMBER if set(values) <= {0, 1} else Role.IDENTIFIER
    return _classify_integers(values, column.name, is_first)


@np.errstate(all="ignore")
def _classify_integers(values: Floats, name: str, is_first: bool) -> Role:
    """Distinguish identifiers from integer measurements without a conclusive name."""
    n_rows, steps = len(values), np.diff(values)
    if n_rows < 6 or len(np.unique(values)) < n_rows:
        return Role.NUMBER
    if (steps == 1).all() and (is_first or COUNTER_NAME.fullmatch(name)):
        return Role.IDENTIFIER
    if n_rows < 10 or np.gcd.reduce(steps.astype(np.int64)) > 1:
        return Role.NUMBER
    # Independent measurements over this range would have at least this many ties on average.
    is_dense = n_rows * (n_rows - 1) / (2 * (np.ptp(values) + 1)) > 7
    is_fixed_width = values.min() >= 1e5 and np.ptp(np.floor(np.log10(values))) == 0
    if is_first:
        is_possible = is_dense or is_fixed_width or (steps > 0).all()
    else:
        is_possible = (is_dense and values.min() > 3000) or name.lower().endswith("id")
        # Unlike most measurements, serial numbers have a range that is small for their size.
        is_serial = 10 * np.ptp(values) < values.min() or _CODE_NAME.fullmatch(name)
        is_possible |= is_fixed_width and bool(is_serial)
    return Role.POSSIBLE_IDENTIFIER if is_possible else Role.NUMBER


def _is_integer_valued(values: Floats) -> bool:
    return bool(np.isfinite(values).all() and (values == np.round(values)).all())


def _has_large_integers(values: Floats) -> bool:
    return _is_integer_valued(values) and bool(values.max() >= 1000)
