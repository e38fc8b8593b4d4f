"""The predictors of a regression, with factors coded as indicators."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
lazy import pandas as pd

from maxboot.core.data.factors import encode_factors
from maxboot.core.data.frames import find_columns, get_row_index, is_frame, is_series
from maxboot.core.data.tables import Table, as_table, reject_cells
from maxboot.utils.errors import InputError
from maxboot.utils.types import Columns, Data, Ints, Mask

MISSING_HINT = 'Impute them, or pass nan_policy="omit" to leave out rows with missing cells.'
MAX_LEVEL_FRACTION = 2 / 3
"""A factor with more levels for each row is an identifier."""


@dataclass(frozen=True)
class Predictors:
    """A numeric table, with NaN in missing cells."""

    table: Table
    terms: dict[Any, Ints]  # the table's columns for each input column; empty without factors
    row_index: pd.Index | None

    @classmethod
    def from_data(cls, X: Data, baseline: Mapping[Any, Any] | None = None) -> Self:
        if baseline is None and not is_frame(X) and not is_series(X):
            return cls(as_table(X, "X", allow_nan=True), {}, None)
        coded = encode_factors(X, "X", baseline)
        for name, factor in coded.factors.items():
            if len(factor.levels) > max(3, MAX_LEVEL_FRACTION * len(coded.values)):
                raise InputError(
                    f"X has a column {name!r} with {len(factor.levels):,} levels in "
                    f"{len(coded.values):,} rows, too many for a factor.",
                    parameter="X",
                    value=name,
                    hint="Drop it if it is an identifier, or convert it to numbers.",
                )
        terms = coded.terms if coded.factors else {}
        return cls(Table(coded.values, coded.names), terms, get_row_index(X))

    @property
    def rows(self) -> Data:
        """A table without columns, to compare the length and index of other inputs with."""
        if self.row_index is None:
            return np.empty((len(self.table.values), 0))
        return pd.DataFrame(index=self.row_index)

    def find_incomplete_rows(self, omit_missing: bool) -> Mask:
        """Return the rows with missing cells, or refuse them. Empty columns don't count."""
        missing = np.isnan(self.table.values)
        if missing.any():
            missing &= ~missing.all(axis=0)
            if not omit_missing:
                reject_cells(self.table.values, missing, self.table.names, "X", MISSING_HINT)
        return np.asarray(missing.any(axis=1))

    def select_rows(self, rows: Mask) -> Self:
        index = None if self.row_index is None else self.row_index[rows]
        table = replace(self.table, values=self.table.values[rows])
        return replace(self, table=table, row_index=index)

    def find_columns(self, columns: Columns, parameter: str) -> Ints:
        """Return indices in the table. A factor stands for all of its indicators."""
        names = self.table.names
        if not self.terms:
            return find_columns(columns, names, parameter)
        indices = dict(self.terms)
        if any(isinstance(item, str) for item in np.ravel(np.array(columns, object))):
            # Single indicators have names, but indices and masks refer to the input's columns.
            indices |= {name: np.array([index]) for index, name in enumerate(names.tolist())}
        labels = np.fromiter(indices, object, len(indices))
        groups = (indices[labels[index]] for index in find_columns(columns, labels, parameter))
        return np.array(list(dict.fromkeys(index for group in groups for index in group)), np.intp)

    def find_targets(self, targets: Columns) -> Ints:
        indices = self.find_columns(slice(None) if targets is None else targets, "targets")
        if not len(indices):
            hint = "Name at least one column, or leave it out."
            raise InputError("targets is empty.", parameter="targets", hint=hint)
        return indices

    def find_controls(self, controls: Columns) -> Ints:
        return np.sort(self.find_columns([] if controls is None else controls, "controls"))
