"""The assignment of rows, and of their cluster labels, to two samples."""

from typing import NamedTuple

import numpy as np
lazy import narwhals as nw
lazy import pandas as pd

from maxboot.core.data.frames import (
    check_same_rows,
    encode_labels,
    find_columns,
    get_column_names,
    get_row_index,
    is_frame,
    is_series,
)
from maxboot.core.data.sources import Source, as_source
from maxboot.moments.derived_sources import RowSubsetSource, SharedSource
from maxboot.moments.options import Options
from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_count, format_list
from maxboot.utils.types import Data, Ints, Names


class SplitTable(NamedTuple):
    """Two samples from one table. The estimate is the first's mean minus the second's."""

    sources: tuple[Source, Source]
    names: Names
    clusters: Ints | None  # of the first sample's rows, then of the second's
    notes: tuple[str, ...]


def split_table(X: Data, by: Data, options: Options) -> SplitTable:
    """Split the rows by two labels: the later one in sorted or category order comes first."""
    if not isinstance(options.weights, str | None):
        message = "weights can't be an array if by is given."
        raise InputError(message, parameter="weights", hint="Pass the samples as X and Y.")
    if isinstance(by, str):
        X, by = _pop_column(X, by)
    if np.ndim(by) != 1:
        raise InputError("by must hold one label for each row.", parameter="by")
    check_same_rows(X=X, by=by, clusters=options.clusters)
    labels = pd.Categorical(
        nw.from_native(by, series_only=True).to_pandas() if is_series(by) else by
    )
    labels = labels.remove_unused_categories()
    if len(labels.categories) != 2:
        raise InputError(
            f"by must have 2 distinct labels; got {len(labels.categories):,} "
            f"({format_list(labels.categories)}).",
            parameter="by",
            hint="Use linear to compare more than two groups.",
        )
    baseline, other = labels.categories.tolist()
    notes = [f"Each estimate is the mean of {other!r} minus the mean of {baseline!r}."]
    if len(unlabeled := np.flatnonzero(labels.codes < 0)):
        if options.nan_policy == "raise":
            message = f"by has missing labels, in rows {format_list(unlabeled)}."
            hint = 'Pass nan_policy="omit" to leave out those rows.'
            raise InputError(message, parameter="by", hint=hint)
        notes.append(f"Left out {format_count(len(unlabeled), 'row')} without a label.")
    table = as_source(X, "X")
    shared = SharedSource(table)
    first, second = np.flatnonzero(labels.codes == 1), np.flatnonzero(labels.codes == 0)
    clusters = None
    if options.clusters is not None:
        clusters = encode_labels(options.clusters, "clusters")[np.r_[first, second]]
    sources = RowSubsetSource(shared, first), RowSubsetSource(shared, second)
    return SplitTable(sources, table.names, clusters, tuple(notes))


def align_clusters(clusters: Data, X: Data, Y: Data) -> Data:
    """Return the labels of the rows of ``X`` and then of ``Y``, by index if all three have one."""
    index, first, second = (get_row_index(data) for data in (clusters, X, Y))
    if index is None or first is None or second is None:
        return clusters
    rows = first.append(second)
    if index.equals(rows):
        return clusters
    is_aligned = index.is_unique and rows.is_unique and rows.isin(index).all()
    # A default index may be that of the frame that was split, or one made for concatenated labels.
    is_positional = index.equals(pd.RangeIndex(len(rows)))
    if is_aligned != is_positional:
        return clusters.loc[rows] if is_aligned else clusters
    raise InputError(
        "The index of clusters is not that of X followed by that of Y, so its order is ambiguous.",
        parameter="clusters",
        hint="Pass clusters.loc[X.index.append(Y.index)] to match by index, or an array with the "
        "labels of X's rows and then of Y's.",
    )


def _pop_column(X: Data, name: str) -> tuple[Data, Data]:
    names = get_column_names(X, "X") if is_frame(X) else None
    if names is None:
        message = f"by={name!r} names a column, but X is not a data frame."
        raise InputError(message, parameter="by", value=name, hint="Pass the labels themselves.")
    find_columns(name, names, "by")  # Raises for an unknown name.
    frame = nw.from_native(X, eager_only=True)
    return frame.drop(name).to_native(), frame.get_column(name).to_native()
