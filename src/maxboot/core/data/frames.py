"""Row and column labels of pandas, Polars and Arrow inputs."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
lazy import narwhals as nw
lazy import pandas as pd

from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_count, format_list, suggest_name
from maxboot.utils.types import Columns, Data, Ints, Names


def is_frame(data: Data) -> bool:
    """Return whether ``data`` is an in-memory data frame of any supported library."""
    return not _is_unlabeled(data) and nw.dependencies.is_into_dataframe(data)


def is_series(data: Data) -> bool:
    """Return whether ``data`` is a series of any supported library."""
    return not _is_unlabeled(data) and nw.dependencies.is_into_series(data)


def get_row_index(data: Data) -> pd.Index | None:
    """Return the index of a pandas frame or series, and None for any other input."""
    if _is_unlabeled(data):
        return None
    is_pandas = nw.dependencies.is_pandas_dataframe(data) or nw.dependencies.is_pandas_series(data)
    return data.index if is_pandas else None


def get_column_names(data: Data, parameter: str) -> Names | None:
    """Return the labels of a frame or of a named series, and None for any other input."""
    if is_frame(data):
        # Narwhals raises an error of its own for duplicate labels.
        is_arrow = nw.dependencies.is_pyarrow_table(data)
        labels = list(data.column_names if is_arrow else data.columns)
    elif is_series(data) and (name := nw.from_native(data, series_only=True).name) not in (
        None,
        "",
    ):
        labels = [name]
    else:
        return None
    duplicates = [label for label, count in Counter(labels).items() if count > 1]
    if duplicates:
        raise InputError(
            f"{parameter} has several columns named {format_list(duplicates)}.",
            parameter=parameter,
            value=duplicates,
            hint="Rename them.",
        )
    return np.fromiter(labels, dtype=object, count=len(labels))


def make_default_names(count: int) -> Names:
    return np.asarray(np.strings.add("x", np.arange(count).astype(np.dtypes.StringDType())))


def make_name_index(names: Names) -> pd.Index:
    """Build a table's index in chunks, so that millions of Python strings never coexist."""
    first, *others = (
        pd.Index(chunk.tolist(), name="name", tupleize_cols=False)
        for chunk in np.array_split(names, len(names) // 2**16 + 1)
    )
    return first.append(others) if others else first


def check_same_rows(**inputs: Data) -> None:
    """Raise `InputError` unless the inputs' rows match by position. None is skipped."""
    supplied = {name: data for name, data in inputs.items() if data is not None}
    row_counts = {name: _count_rows(data, name) for name, data in supplied.items()}
    if len(set(row_counts.values())) > 1:
        counts = (f"{name} has {format_count(count, 'row')}" for name, count in row_counts.items())
        raise InputError(
            f"The lengths differ: {', '.join(counts)}.",
            hint="Pass one row for each observation in all of them.",
        )
    indexes = [
        (name, index)
        for name, data in supplied.items()
        if (index := get_row_index(data)) is not None
    ]
    for name, index in indexes[1:]:
        first_name, first_index = indexes[0]
        if not index.equals(first_index):
            raise InputError(
                f"{first_name} and {name} have different indexes, so their rows may not match.",
                parameter=name,
                hint=f"Align them with {name}.loc[{first_name}.index], or pass arrays.",
            )


def encode_labels(labels: Data, parameter: str) -> Ints:
    """Return the codes 0, 1, ... of the distinct labels, in order of first appearance."""
    if np.ndim(labels) != 1:
        raise InputError(f"{parameter} must hold one label for each row.", parameter=parameter)
    if is_series(labels) and get_row_index(labels) is None:
        labels = nw.from_native(labels, series_only=True).to_list()
    codes: Ints = pd.factorize(pd.Series(labels))[0]
    if (codes < 0).any():
        rows = format_list(np.flatnonzero(codes < 0))
        raise InputError(
            f"{parameter} has missing labels, in rows {rows}.",
            parameter=parameter,
            hint="Give every row a label.",
        )
    return codes


def find_columns(columns: Columns, names: Names, parameter: str) -> Ints:
    """Return the distinct indices of the requested columns. Labels take precedence over indices."""
    return ColumnFinder(names).find_columns(columns, parameter)


@dataclass(frozen=True)
class ColumnFinder:
    """Lookup of columns among ``names``, with one hash table for any number of requests."""

    names: Names

    def find_columns(self, columns: Columns, parameter: str) -> Ints:
        count = len(self.names)
        if isinstance(columns, slice):
            return np.arange(count)[columns]
        is_collection = isinstance(columns, Iterable) and not isinstance(columns, str)
        requested = list(columns) if is_collection else [columns]
        if requested and all(isinstance(item, bool | np.bool_) for item in requested):
            if len(requested) != count:
                message = f"{parameter} is a mask of length {len(requested)} for {count} columns."
                raise InputError(message, parameter=parameter)
            return np.flatnonzero(requested)
        indices = dict.fromkeys(self._find_index(item, parameter) for item in requested)
        return np.array(list(indices), dtype=np.intp)

    @cached_property
    def _index_by_label(self) -> dict[Any, int]:
        return {label: index for index, label in enumerate(self.names.tolist())}

    def _find_index(self, item: Any, parameter: str) -> int:
        if item in self._index_by_label:
            return self._index_by_label[item]
        if not isinstance(item, Integral):
            message = f"{parameter}: no column is named {item!r}."
            hint = suggest_name(item, self.names)
            raise InputError(message, parameter=parameter, value=item, hint=hint)
        if not -len(self.names) <= int(item) < len(self.names):
            message = f"{parameter}: there is no column {item} among {len(self.names)}."
            raise InputError(message, parameter=parameter, value=item)
        return int(item) % len(self.names)


def _is_unlabeled(data: Data) -> bool:
    """Recognize the commonest inputs without importing narwhals."""
    return data is None or isinstance(data, np.ndarray | list | tuple | int | float)


def _count_rows(data: Data, parameter: str) -> int:
    shape = np.shape(data)
    if not shape:
        message = f"{parameter} must have one entry for each row; got {data!r}."
        raise InputError(message, parameter=parameter, value=data)
    return int(shape[0])
