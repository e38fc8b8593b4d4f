"""A file's measurements as time series."""

import pandas as pd

from maxboot.cli.readers.dataset import Dataset
from maxboot.cli.readers.roles import Role, is_time
from maxboot.utils.errors import InputError


def read_series(
    dataset: Dataset, time: str | None, *, sequences: str | None = None, keep_missing: bool = False
) -> pd.DataFrame:
    """Return the measurements, sorted and indexed by the column ``time`` or by a detected one.

    With the label column ``sequences``, the index has two levels: label and time.
    """
    labels = dataset.read_labels(sequences, "--sequences")
    time = time or _detect_time_column(dataset, [] if labels is None else [labels.name])
    times = None if time is None else dataset.read_coordinates(time, "--time")
    positions = pd.RangeIndex(len(dataset.table.index))
    series, times, labels, index = dataset.select_complete_rows(
        dataset.read_measurements(), times, labels, positions, keep_missing=keep_missing
    )
    if times is None:
        dataset.notes.append("Rows are counted from 0. To label them, name a column with --time.")
    else:
        dataset.notes.append(f"Rows were sorted and labeled by {times.name}.")
        is_integer = times.dtype.kind == "f" and not (times % 1).any()
        index = pd.Index(times.astype(int) if is_integer else times)
    index = index if labels is None else pd.MultiIndex.from_arrays([labels, index])
    if not index.is_unique:
        message = f"{index.names[-1]} {index[index.duplicated()][0]} occurs on several rows."
        raise InputError(message, hint="Give each time one row, and each series its own column.")
    return series.set_axis(index).sort_index()


def _detect_time_column(dataset: Dataset, reserved: list[str]) -> str | None:
    """Return the first column of times, unless it is dropped or is the only series."""
    only = dataset.find_names(dataset.source.only, "--only")
    skipped = dataset.find_names(dataset.source.drop, "--drop") + (only if len(only) == 1 else [])
    for index, name in enumerate(dataset.table.names if len(dataset.names) > 1 else []):
        if name not in skipped + reserved and (
            dataset.roles.get(index) == Role.DATE or is_time(dataset.table.get_column(index))
        ):
            return str(name)
    return None
