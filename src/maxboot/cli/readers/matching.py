"""Matching the rows of two tables by identifier: paired samples, and sample sheets."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from maxboot.cli.options import Source
from maxboot.cli.readers.dataset import Dataset
from maxboot.cli.readers.files import read_table
from maxboot.cli.readers.roles import COUNTER_NAME, Role, classify_column
from maxboot.cli.readers.table import ROW_NAMES
from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_count, format_list

SAMPLE_NAMES = "sample name"
_KEY_ROLES = (Role.IDENTIFIER, Role.POSSIBLE_IDENTIFIER, Role.TEXT, Role.FACTOR, Role.DATE)


@dataclass(frozen=True)
class _Join:
    """A column of the data, ``keys``, matched with a column of the sample sheet, ``labels``."""

    name: str
    keys: pd.Series
    sheet_name: str
    labels: pd.Series

    @cached_property
    def match_count(self) -> int:
        return int(self.keys[self.keys.isin(self.labels)].nunique())

    @cached_property
    def rows(self) -> pd.Series:
        """The row of the sheet for each key, or NaN."""
        distinct = self.labels.reset_index(drop=True).dropna().drop_duplicates()
        return self.keys.map(pd.Series(distinct.index, distinct.array))

    @property
    def repeated_labels(self) -> list[str]:
        labels = self.labels.dropna()
        return list(labels[labels.duplicated() & labels.isin(self.keys)].unique())

    @property
    def uses_row_numbers(self) -> bool:
        is_unnamed = ROW_NAMES in (self.name, self.sheet_name)
        return is_unnamed and bool(self.labels.str.fullmatch(r"\d+").all())

    @property
    def has_equal_names(self) -> bool:
        return self.name.lower() == self.sheet_name.lower() and not _is_counter_name(self.name)


def list_keys(dataset: Dataset) -> dict[str, pd.Series]:
    """Return the columns that could identify rows, as strings; the most specific come first."""
    table, keys = dataset.table, {}
    indices = [j for role in _KEY_ROLES for j in dataset.roles if dataset.roles[j] == role]
    # Row names come last, because they may only count the rows of each file.
    for index in sorted(indices[:20], key=lambda index: table.names[index] == ROW_NAMES):
        keys[table.names[index]] = table.get_column(index).to_labels()
    for name, column in dataset.joined_columns.items():
        if classify_column(column, is_first=True) in _KEY_ROLES:
            keys.setdefault(name, column.to_labels())
    if table.origin.row_noun == "sample":
        keys = {SAMPLE_NAMES: table.index.to_series()} | keys
    return {name: _normalize_key(labels) for name, labels in keys.items()}


def join_sample_sheet(dataset: Dataset, path: Path) -> None:
    """Let options name the columns of the sample sheet at ``path``, aligned with ``dataset``."""
    source = Source(path, encoding=dataset.source.encoding, summary_rows="keep")
    try:
        sheet = Dataset(*read_table(source))
    except InputError as error:  # The hint would name an option that applies only to the data.
        hint = "Save the sheet as a plain table, with the column names on its first line."
        raise InputError(error.message, parameter="--samples", hint=hint) from None
    join = _select_join(dataset, sheet)
    keys, labels, sheet_name = join.keys, join.labels, join.sheet_name
    if len(repeated := join.repeated_labels):
        message = f"{path} has several rows for {sheet_name} {format_list(repeated)}."
        raise InputError(message, parameter="--samples", hint="Give each sample one row.")
    is_matched = join.rows.notna().to_numpy()
    if not is_matched.all():
        count = format_count((~is_matched).sum(), "sample")
        message = f"{count} with no row in {path}: {format_list(keys[~is_matched], 20)}."
        if not dataset.source.omit_missing:
            hint = "Correct the identifiers, or pass --omit-missing."
            raise InputError(
                f"There {'is' if count[:2] == '1 ' else 'are'} {message}",
                parameter="--samples",
                hint=hint,
            )
        dataset.notes.append(f"Omitted {message}")
    if len(unused := labels[~labels.isin(keys)].dropna()):
        dataset.notes.append(f"In {path.name} but not in the data: {format_list(unused, 20)}.")
    dataset.notes += [*sheet.notes, f"Joined {path.name} by its column {sheet_name}."]
    dataset.is_selected_row &= is_matched
    indices = join.rows.fillna(join.rows.min()).to_numpy(int)
    for index in np.flatnonzero(~sheet.names.duplicated(keep=False)).tolist():
        column = sheet.table.get_column(index)
        dataset.joined_columns[column.name] = replace(
            column,
            cells=column.cells.iloc[indices].set_axis(dataset.table.index),
            values=column.values[indices],
            kinds=column.kinds[indices],
            origin=replace(column.origin, row_noun=dataset.table.origin.row_noun),
        )
    dataset.names = dataset.names.union(list(dataset.joined_columns), sort=False)


def _select_join(dataset: Dataset, sheet: Dataset) -> _Join:
    """Return the join that matches most samples, unless a comparable one contradicts it."""
    keys, sheet_keys = list_keys(dataset), list_keys(sheet)
    # Beside a row counter, any column of distinct values may be the key.
    for index in range(min(20, len(sheet.names)) if any(map(_is_counter_name, sheet_keys)) else 1):
        column = sheet.table.get_column(index)
        if index == 0 or (sheet.table.is_numeric[index] and column.cells.is_unique):
            sheet_keys |= _read_key(sheet, column.name)
    if dataset.source.sample_key is not None:
        name, _, sheet_name = dataset.source.sample_key.rpartition("=")
        sheet_keys = _read_key(sheet, sheet_name)
        if name:
            keys = {name: keys[name]} if name in keys else _read_key(dataset, name)
    joins = [_Join(*left, *right) for left in keys.items() for right in sheet_keys.items()]
    if not (joins := [join for join in joins if join.match_count]):
        hint = "Give both a column of identifiers. If samples are in columns, pass --transpose."
        message = f"{sheet.source.file} and {dataset.source.file} share no sample identifiers."
        raise InputError(message, parameter="--samples", hint=hint)
    joins = [join for join in joins if not join.uses_row_numbers] or joins
    joins.sort(key=lambda join: -join.match_count)
    joins = [join for join in joins if 2 * join.match_count > joins[0].match_count]
    joins = joins[:1] + [join for join in joins[1:] if not join.repeated_labels]
    best, *others = [join for join in joins if join.has_equal_names] or joins
    for other in others:
        if ((other.rows - best.rows).abs() > 0).any():
            first, second = (f"{join.name}={join.sheet_name}" for join in (best, other))
            message = f"The keys {first} and {second} match different rows of {sheet.source.file}."
            hint = f"Pass --sample-key {first!r} or --sample-key {second!r}."
            raise InputError(message, parameter="--samples", hint=hint)
    return best


def _is_counter_name(name: str) -> bool:
    return name == ROW_NAMES or bool(COUNTER_NAME.fullmatch(name))


def _read_key(dataset: Dataset, name: str) -> dict[str, pd.Series]:
    name = dataset.find_name(name, "--sample-key")
    column = dataset.table.get_column(list(dataset.table.names).index(name))
    return {name: _normalize_key(column.to_labels())}


def _normalize_key(labels: pd.Series) -> pd.Series:
    """Strip leading zeros, which a numeric column loses and a header keeps."""
    return labels.astype("str").str.replace(r"^0+(\d+)$", r"\1", regex=True)
