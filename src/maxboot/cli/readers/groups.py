"""One sample or two: from one file, from its groups, or from two files."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from maxboot.cli.options import Source, split_names
from maxboot.cli.readers import read_dataset
from maxboot.cli.readers.cells import normalize_text
from maxboot.cli.readers.columns import get_natural_key
from maxboot.cli.readers.dataset import Dataset, take_rows
from maxboot.cli.readers.matching import SAMPLE_NAMES, list_keys
from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_count, format_list, suggest_name

NAME_NUMBERS = "the number in each name"


@dataclass(frozen=True)
class Sample:
    name: str
    dataset: Dataset
    table: Any
    clusters: pd.Series | None
    rows: pd.Index
    """Positions in ``dataset``."""

    def select_rows(self, rows: Any) -> Self:
        clusters = None if self.clusters is None else self.clusters.iloc[rows]
        return replace(
            self, table=take_rows(self.table, rows), clusters=clusters, rows=self.rows[rows]
        )


@dataclass(frozen=True)
class GroupedData:
    tables: list[Any]
    clusters: Any
    datasets: list[Dataset]
    contrast: str


def read_groups(
    source: Source,
    other: Path | None,
    by: str | None,
    groups: list[str] | None,
    clusters: str | None,
    *,
    samples: Path | None = None,
    paired: bool = False,
    by_column: bool = False,
) -> GroupedData:
    """``by_column`` means that the analysis streams its columns and omits missing cells itself."""
    if other is not None and by is not None:
        raise InputError("Pass a second file or --by, not both.")
    if groups and by is None:
        raise InputError("--groups requires --by, the column that holds the groups.")
    if paired and other is None and by is None:
        raise InputError("--paired requires two samples: a second file, or --by.")
    sources = [source] if other is None else [source, replace(source, file=other)]
    datasets = [read_dataset(each, samples=samples, allow_streaming=by_column) for each in sources]
    parts = [x for each in datasets for x in _read_samples(each, by, groups, clusters, by_column)]
    if other is not None:
        parts[1] = _align_columns(*parts)
    if paired:
        parts[1] = _align_rows(*parts)
    if len(parts) == 2:
        sizes = (f"{part.name} ({format_count(len(part.rows), 'row')})" for part in parts)
        datasets[0].notes.append(f"Differences are {' minus '.join(sizes)}.")
    labels: list[Any] = [part.clusters for part in parts[: 1 if paired else 2]]
    tables = [part.table for part in parts]
    return GroupedData(
        tables=[x.reset_index(drop=True) if isinstance(x, pd.DataFrame) else x for x in tables],
        clusters=None if clusters is None else np.concatenate(labels),
        datasets=datasets,
        contrast=f": {parts[0].name} minus {parts[1].name}" if by else "",
    )


def _read_samples(
    dataset: Dataset,
    by: str | None,
    groups: list[str] | None,
    clusters: str | None,
    keep_missing: bool,
) -> list[Sample]:
    if (membership := dataset.read_labels(by, "--by")) is not None:
        levels = sorted(membership[dataset.is_selected_row].dropna().unique(), key=get_natural_key)
        selected = [_find_level(name, levels) for name in split_names(groups, levels)] or levels[
            ::-1
        ]
        if len(selected) != 2 or selected[0] == selected[1]:
            message = f"The groups of {membership.name!r} are {format_list(levels)}."
            raise InputError(message, hint="Name two different groups with --groups A,B.")
        dataset.is_selected_row &= (membership.isin(selected) | membership.isna()).to_numpy()
    labels, rows = (
        dataset.read_labels(clusters, "--clusters"),
        pd.RangeIndex(len(dataset.table.index)),
    )
    *parts, membership = dataset.select_complete_rows(
        dataset.read_measurements(), labels, rows, membership, keep_missing=keep_missing
    )
    sample = Sample(dataset.source.file.name, dataset, *parts)
    if membership is None:
        return [sample]
    masks = {f"{membership.name} {level}": (membership == level).to_numpy() for level in selected}
    return [replace(sample.select_rows(mask), name=name) for name, mask in masks.items()]


def _find_level(name: str, levels: list[str]) -> str:
    name = normalize_text(name)
    matches = [level for level in levels if level.casefold() == name.casefold()]
    if name not in levels and len(matches) != 1:
        hint = suggest_name(name, levels)
        raise InputError(f"No group is named {name!r}.", parameter="--groups", hint=hint)
    return matches[0] if len(matches) == 1 else name


def _align_columns(first: Sample, second: Sample) -> Sample:
    """Return ``second`` with its columns in the order and spelling of those of ``first``."""
    if isinstance(first.table, np.ndarray) or isinstance(second.table, np.ndarray):
        return second
    names, others = list(first.table.columns), list(second.table.columns)
    if set(names) != set(others):
        spellings = {name.casefold(): name for name in names}
        others = [spellings.get(name.casefold(), name) for name in others]
    if unmatched := sorted(set(names) ^ set(others)):
        message = f"Only one of {first.name} and {second.name} has {format_list(unmatched)}."
        raise InputError(message, hint="Select the shared columns with --only.")
    order = pd.Index(others).get_indexer(names)
    return replace(second, table=second.table.take(order, axis=1).set_axis(names, axis=1))


def _align_rows(first: Sample, second: Sample) -> Sample:
    """Return ``second`` with its rows in the order of their partners in ``first``."""
    left, right = (list_keys(sample.dataset) for sample in (first, second))
    if SAMPLE_NAMES in left and first.dataset is not second.dataset:
        numbers = [keys[SAMPLE_NAMES].str.replace(r"\D+", "", regex=True) for keys in (left, right)]
        if set(numbers[0]) == set(numbers[1]):  # As in pre_3 and post_3.
            left[NAME_NUMBERS], right[NAME_NUMBERS] = numbers
    for name in filter(right.__contains__, left):
        keys, others = (
            pd.Index(left[name].iloc[first.rows]),
            pd.Index(right[name].iloc[second.rows]),
        )
        if not (keys.is_unique and others.is_unique and keys.isin(others).any()):
            continue
        if unmatched := keys.symmetric_difference(others, sort=False).tolist():
            message = f"{name} {format_list(unmatched)} has no partner."
            raise InputError(message, parameter="--paired", hint="Remove such rows.")
        first.dataset.notes.append(f"Rows were paired by {name}.")
        return second.select_rows(others.get_indexer(keys))
    first.dataset.notes.append("Rows were paired by position.")
    return second
