"""Which columns a command uses: by name, by --only, --drop and --keep, and by role."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd

from maxboot.cli.options import Source, split_names
from maxboot.cli.readers.cells import normalize_text
from maxboot.cli.readers.columns import Column
from maxboot.cli.readers.roles import Role, assign_roles
from maxboot.cli.readers.table import Table
from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_list, suggest_name
from maxboot.utils.types import Ints
lazy from maxboot.cli.readers.streaming import StoredTable

type Names = Iterable[str] | None


class ColumnSelection:
    """``option`` is the option that named a column, such as "--target", for error messages."""

    def __init__(self, table: Table | StoredTable, source: Source) -> None:
        self.table, self.source, self.names = table, source, table.names
        self.notes = list(table.notes)
        self.excluded: dict[str, str] = {}
        self.indicators: dict[str, list[str]] = {}
        self.joined_columns: dict[str, Column] = {}
        self.is_selected_row = np.ones(len(table.index), bool)
        self._reserved: dict[str, bool] = {}  # Whether the column may have a second role.

    @cached_property
    def roles(self) -> dict[int, Role]:
        return assign_roles(self.table)

    def find_name(self, name: str, option: str) -> str:
        """Return the name of a column, ignoring case and spacing if necessary."""
        requested = normalize_text(name)
        if requested in self.names:
            return requested
        matches = self.names[self.names.str.casefold() == requested.casefold()].unique()
        if len(matches) == 1:
            return str(matches[0])
        hint = suggest_name(requested, self.names)
        if not self.source.transpose and requested in self.table.get_column(0, 10**5).cells.array:
            hint = "A row has that name. If variables are in rows, pass --transpose."
        message = f"{self.source.file} has no column named {name!r}."
        raise InputError(message, parameter=option, value=name, hint=hint)

    def find_names(self, names: Names, option: str) -> list[str]:
        return [self.find_name(name, option) for name in split_names(names, self.names)]

    def _reserve_column(self, name: str, option: str, *, is_shared: bool = False) -> Column:
        name = self.find_name(name, option)
        if name in self._reserved and not (is_shared and self._reserved[name]):
            raise InputError(f"The column {name!r} already has another role.", parameter=option)
        self._reserved[name] = is_shared
        if name in self.joined_columns:
            return self.joined_columns[name]
        indices = self._get_indices([name])
        self._reject_duplicates(indices)
        return self.table.get_column(indices[0])

    def _get_indices(self, names: list[str]) -> Ints:
        indices = self.table.names.get_indexer_for(names) if names else np.array([], int)
        return np.asarray(indices[indices >= 0])

    def _is_kept(self, column: Column) -> bool:
        return column.name in self.find_names(self.source.keep, "--keep")

    def _encode_factor(self, column: Column) -> tuple[Ints, list[str]]:
        return column.encoding if self._is_kept(column) else column.encode_factor(self.notes)

    def _to_factor(self, column: Column) -> pd.Series:
        factor = pd.Categorical.from_codes(*self._encode_factor(column))
        return pd.Series(factor, self.table.index, name=column.name)

    def _select_columns(self, factor_names: list[str], *, with_factors: bool) -> Ints:
        """Return the remaining columns, and record those that their role excludes."""
        names, only = self.table.names, self.find_names(self.source.only, "--only")
        keep = {*only, *self.find_names(self.source.keep, "--keep")}
        shared = {name for name in factor_names if self._reserved.get(name)}
        skipped = [*(self._reserved.keys() - shared), *self.find_names(self.source.drop, "--drop")]
        indices = pd.unique(self._get_indices(only)) if only else np.arange(len(names))
        is_used = np.zeros(len(names), bool)
        is_used[indices] = True
        is_used[self._get_indices(skipped)] = False
        for index, role in self.roles.items():
            name = names[index]
            is_number = name in keep and role != Role.EMPTY and self.table.is_numeric[index]
            is_factor = name in factor_names or (with_factors and role == Role.FACTOR)
            if is_number or is_factor or not is_used[index]:
                continue
            if role == Role.POSSIBLE_IDENTIFIER:
                message = f"{name!r} has distinct integers, which may be identifiers or data."
                raise InputError(message, hint=f"Pass --drop {name!r} or --keep {name!r}.")
            self.excluded[name], is_used[index] = role.value, False
        return np.asarray(indices[is_used[indices]])

    def _reject_duplicates(self, indices: Ints) -> None:
        names = self.table.names[indices]
        if not names.is_unique:
            duplicates = format_list(names[names.duplicated()].unique())
            message = f"{self.source.file}: several columns are named {duplicates}."
            raise InputError(message, hint="Rename them, or exclude them with --drop or --only.")
