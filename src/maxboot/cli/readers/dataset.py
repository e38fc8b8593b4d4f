"""The interface from commands to files: columns in their roles."""

from typing import Any

import numpy as np
import pandas as pd

from maxboot.cli.readers.cells import Kind
from maxboot.cli.readers.columns import Column
from maxboot.cli.readers.roles import Role, is_text
from maxboot.cli.readers.selection import ColumnSelection, Names
from maxboot.cli.readers.table import Table
from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_count, format_list
from maxboot.utils.types import Ints, Mask


class Dataset(ColumnSelection):
    """A command first reads the columns that its options name, and then the remaining ones."""

    def read_labels(self, name: str | None, option: str) -> pd.Series | None:
        if name is None:
            return None
        return self._to_factor(self._reserve_column(name, option, is_shared=True)).astype(object)

    def read_numbers(self, name: str | None, option: str) -> pd.Series | None:
        return None if name is None else self._reserve_column(name, option).to_numbers()

    def read_response(self, name: str, option: str) -> pd.Series:
        """Read numbers. Two text levels are coded as 0 and 1."""
        column = self._reserve_column(name, option)
        if (
            is_text(column)
            and len(levels := (labels := self._to_factor(column)).cat.categories) == 2
        ):
            self.notes.append(f"In {column.name}, {levels[1]} counts as 1 and {levels[0]} as 0.")
            return labels.cat.codes.astype(float).mask(labels.isna()).rename(column.name)
        return column.to_numbers()

    def read_coordinates(self, name: str, option: str) -> pd.Series:
        """Read numbers or dates."""
        column, date_format = self._reserve_column(name, option), self.source.date_format
        has_dates = 2 * np.sum(column.kinds == Kind.DATE) > np.count_nonzero(column.kinds)
        if (
            not has_dates
            and column.decode_numeric_dates() is not None
            and not self._is_kept(column)
        ):
            self.notes.append(f"The numbers of {column.name} were read as dates.")
            has_dates = True
        is_formatted = date_format and column.kinds.any()
        return column.to_dates(date_format) if has_dates or is_formatted else column.to_numbers()

    def read_variables(self, names: Names, option: str, categorical: Names = None) -> Any:
        """Return a frame, or None. Text and ``categorical`` columns have the dtype "category"."""
        factor_names, variables = self.find_names(categorical, "--categorical"), {}
        for name in self.find_names(names, option):
            column = self._reserve_column(name, option, is_shared=True)
            is_factor = name in factor_names or is_text(column)
            variables[name] = self._to_factor(column) if is_factor else column.to_numbers()
        return pd.DataFrame(variables) if variables else None

    def read_measurements(self) -> Any:
        """Read the remaining numeric columns."""
        return self._build_matrix(self._select_columns([], with_factors=False), [])

    def read_predictors(self, categorical: Names = None, *, as_indicators: bool = True) -> Any:
        """Read the remaining columns. A factor becomes indicators ``name=level``, or a category."""
        factor_names = self.find_names(categorical, "--categorical")
        is_in_memory = isinstance(self.table, Table)
        indices = self._select_columns(factor_names, with_factors=is_in_memory)
        detected = [index for index, role in self.roles.items() if role == Role.FACTOR]
        factor_indices = sorted({*detected, *self._get_indices(factor_names)}.intersection(indices))
        matrix = self._build_matrix(indices, factor_indices)
        factors = {column.name: column for column in map(self.table.get_column, factor_indices)}
        if not factors:
            return matrix
        if as_indicators:
            return self._expand_factors(matrix, factors)
        parts = [matrix.drop(columns=list(factors)), *map(self._to_factor, factors.values())]
        return pd.concat(parts, axis=1)[matrix.columns]

    def find_predictors(self, X: Any, names: Names, option: str) -> list[str] | None:
        """Return the columns of ``X`` that an option names. A factor stands for its indicators."""
        found = self.find_names(names, option)
        columns = [column for name in found for column in self.indicators.get(name, [name])]
        for name in columns:
            if name not in X.columns:
                reason = self.excluded.get(name, "it was dropped, or has another role")
                message = f"{name!r} is not among the predictors ({reason})."
                raise InputError(message, parameter=option, value=name)
        return columns or None

    def select_complete_rows(self, *parts: Any, keep_missing: bool = False) -> list[Any]:
        """Reject infinite and missing cells, or omit the incomplete rows for --omit-missing.

        With ``keep_missing``, the missing cells of the first part are left to the analysis.
        """
        is_omitted = np.zeros_like(self.is_selected_row)
        for part in parts:
            if isinstance(part, pd.Series | pd.DataFrame):
                frame = pd.DataFrame(part)
                self._reject_cells(np.isinf(frame.select_dtypes("floating")), "infinite", "")
                if not self.source.omit_missing:
                    self._reject_cells(frame.isna(), "missing", ", or pass --omit-missing")
                elif not (keep_missing and part is parts[0]):
                    is_omitted |= frame.isna().to_numpy().any(axis=1) & self.is_selected_row
        is_used = self.is_selected_row & ~is_omitted
        if not is_used.any():
            raise InputError("Every row has a missing cell.", hint="Exclude columns with --drop.")
        if is_omitted.any():
            rows = f"{self.table.origin.row_noun} {format_list(self.table.index[is_omitted])}"
            count = format_count(is_omitted.sum(), "row")
            self.notes.append(f"Omitted {count} with missing cells: {rows}.")
        return [x if x is None or is_used.all() else take_rows(x, is_used) for x in parts]

    def _build_matrix(self, indices: Ints, factor_indices: list[int]) -> Any:
        if not len(indices):
            reasons = format_list(f"{name} ({reason})" for name, reason in self.excluded.items())
            hint = f"Excluded: {reasons}." if reasons else None
            raise InputError(f"{self.source.file} has no numeric column to analyze.", hint=hint)
        if not isinstance(self.table, Table):
            return self.table.get_matrix(indices)
        self._reject_duplicates(indices)
        for index in set(indices[~self.table.is_numeric[indices]]) - set(factor_indices):
            self.table.get_column(index).to_numbers()  # Raises an error that names invalid cells.
        names = self.table.names[indices]
        return pd.DataFrame(self.table.values[:, indices], self.table.index, names, copy=False)

    def _expand_factors(self, matrix: pd.DataFrame, factors: dict[str, Column]) -> pd.DataFrame:
        blocks, baselines = [], []
        for name, block in zip(matrix.columns, matrix.to_numpy().T[:, :, None], strict=True):
            if name in factors:
                codes, levels = self._encode_factor(factors[name])
                block = np.equal.outer(codes, range(1, len(levels))).astype(float)
                block[codes < 0] = np.nan
                self.indicators[name] = [f"{name}={level}" for level in levels[1:]]
                baselines += [f"{name}={level}" for level in levels[:1]]
                if len(levels) < 2:
                    self.excluded[name] = "a factor with one level"
            blocks.append(block)
        self.notes.append(f"Baseline levels: {format_list(baselines, 10)}.")
        names = [column for name in matrix for column in self.indicators.get(name, [name])]
        return pd.DataFrame(np.hstack(blocks), matrix.index, names, copy=False)

    def _reject_cells(self, is_invalid: pd.DataFrame, adjective: str, hint: str) -> None:
        cells = np.argwhere(is_invalid.to_numpy(bool) & self.is_selected_row[:, None])
        if len(cells):
            factors = {column: name for name in self.indicators for column in self.indicators[name]}
            names = [factors.get(name, name) for name in is_invalid.columns]
            origin, index = self.table.origin, self.table.index
            locations = "; ".join(origin.describe_cell(index, i, names[j]) for i, j in cells[:3])
            count = format_count(len(cells), f"{adjective} cell")
            message = f"{self.source.file} has {count}, first in {locations}."
            raise InputError(message, hint=f"Correct {'it' if len(cells) == 1 else 'them'}{hint}.")


def take_rows(table: Any, rows: Mask | Ints) -> Any:
    """Select rows of a data frame, index, array or stored matrix."""
    return table.take(np.flatnonzero(rows) if rows.dtype == bool else rows, axis=0)
