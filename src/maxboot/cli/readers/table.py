"""A file's cells in named columns, before any column has a role."""

from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from maxboot.cli.readers.cells import Kind, parse_cells
from maxboot.cli.readers.columns import Column, Origin
from maxboot.utils.types import Floats, Ints, Mask

ROW_NAMES = "(row names)"
_TYPE_KINDS = {date: Kind.DATE, int | float | Decimal | np.number | np.bool: Kind.NUMBER}


class ColumnSource(Protocol):
    """A table in memory or on disk, for assigning roles."""

    @property
    def names(self) -> pd.Index: ...
    @property
    def is_numeric(self) -> Mask: ...
    @property
    def origin(self) -> Origin: ...
    def get_column(self, index: int, n_rows: int | None = None) -> Column: ...


@dataclass(frozen=True)
class Table:
    """``cells`` keeps the file's types; ``values`` and ``kinds`` are the result of parsing them."""

    cells: pd.DataFrame
    values: Floats
    kinds: Ints
    origin: Origin
    notes: list[str] = field(default_factory=list)

    @classmethod
    def from_frame(cls, cells: pd.DataFrame, origin: Origin, decimal: str | None = None) -> Self:
        """Parse all strings of ``cells`` in one pass. Cells of any other type keep their value."""
        dtypes = cells.dtypes.to_numpy()
        is_numeric = np.array([dtype.kind in "biuf" for dtype in dtypes], bool)
        values = np.empty(cells.shape, order="F")
        values[:, is_numeric] = cells.loc[:, is_numeric].to_numpy(float, na_value=np.nan)
        values[:, ~is_numeric] = np.nan
        kinds = np.where(np.isnan(values), np.int16(Kind.MISSING), np.int16(Kind.NUMBER))
        strings, targets = [], []
        for index, (_, column) in zip(
            np.flatnonzero(~is_numeric), cells.loc[:, ~is_numeric].items(), strict=True
        ):
            rows: Any = slice(None)
            if column.dtype.kind == "M":
                kinds[column.notna(), index] = Kind.DATE
                continue
            if column.dtype != "str":
                rows = _parse_objects(column, values[:, index], kinds[:, index])
                column = column[rows].astype("str")
            strings.append(pa.chunked_array(pa.array(column.array, pa.large_string())))
            targets.append((rows, index))
        chunks = [chunk for column in strings for chunk in column.chunks]
        if sum(map(len, chunks)):
            parsed = parse_cells(pa.concat_arrays(chunks).fill_null(""), decimal)
            ends = np.cumsum([len(column) for column in strings])
            for array, flat in zip((values, kinds), parsed, strict=True):
                for target, part in zip(targets, np.split(flat, ends[:-1]), strict=True):
                    array[target] = part
        return cls(cells, values, kinds, origin)

    @property
    def names(self) -> pd.Index:
        return self.cells.columns

    @property
    def index(self) -> pd.Index:
        return self.cells.index

    @cached_property
    def is_numeric(self) -> Mask:
        """Whether each column has only numbers with one unit, and missing cells."""
        largest = self.kinds.max(axis=0, initial=0)
        is_uniform = ((self.kinds == largest) | (self.kinds == Kind.MISSING)).all(axis=0)
        if self.origin.is_typed:
            return np.array([dtype.kind in "biuf" for dtype in self.cells.dtypes], bool)
        return np.asarray(is_uniform & (largest >= Kind.NUMBER))

    def get_column(self, index: int, n_rows: int | None = None) -> Column:
        cells = self.cells.iloc[:, index] if n_rows is None else self.cells.iloc[:n_rows, index]
        return Column(cells, self.values[:n_rows, index], self.kinds[:n_rows, index], self.origin)

    def select(self, rows: Mask | slice, columns: Mask | slice) -> Self:
        values, kinds = self.values[rows][:, columns], self.kinds[rows][:, columns]
        return replace(self, cells=self.cells.loc[rows, columns], values=values, kinds=kinds)

    def set_names(self, names: list[str]) -> Self:
        """Name the columns, and drop those that have neither a name nor a value."""
        is_used = np.array(list(map(bool, names)), bool) | self.kinds.any(axis=0)
        used = np.flatnonzero(is_used)
        names = [names[j] or (ROW_NAMES if j == used[0] else f"(column {j + 1})") for j in used]
        table = self if is_used.all() else self.select(slice(None), is_used)
        return replace(table, cells=table.cells.set_axis(pd.Index(names, "str"), axis=1))


def _parse_objects(column: pd.Series, values: Floats, kinds: Ints) -> Mask:
    """Fill ``values`` and ``kinds`` for the cells that are not strings; return those that are."""
    objects = column.to_numpy(object)
    codes, types = pd.factorize(np.frompyfunc(type, 1, 1)(objects))
    is_present, is_string = column.notna().to_numpy(), np.zeros(len(column), bool)
    for code, cell_type in enumerate(types):
        rows = (codes == code) & is_present
        matches = (kind for base, kind in _TYPE_KINDS.items() if issubclass(cell_type, base))
        kinds[rows] = kind = next(matches, Kind.WORD)
        if kind == Kind.NUMBER:
            values[rows] = objects[rows].astype(float)
        elif issubclass(cell_type, str):
            is_string |= rows
    return is_string
