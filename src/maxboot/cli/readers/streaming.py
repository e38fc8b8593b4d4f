"""Large Parquet and .npy files, whose measurements stay on disk and are read in blocks."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from threading import Lock
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from maxboot.cli.options import Source
from maxboot.cli.readers.cells import normalize_text
from maxboot.cli.readers.columns import Column, Origin
from maxboot.cli.readers.files import add_path_to_errors, open_array
from maxboot.cli.readers.table import Table
from maxboot.core.data.storage import MappedArray, find_memory_map
from maxboot.utils.types import Floats, Ints, Mask

MIN_STREAMING_CELLS = 2**23


@dataclass(frozen=True)
class ParquetStore:
    """A file's columns by index. It pickles as its path, which a cluster's workers open."""

    path: Path
    modification_time: int

    def __getitem__(self, key: tuple[slice, Ints]) -> Floats:
        return np.array([column.to_numpy() for column in self.read_block(*key).columns], float).T

    def read_block(self, rows: slice, columns: Ints) -> pa.Table:
        file, lock = _open_parquet(self)
        ends = np.cumsum(self.group_sizes)
        first, last = np.searchsorted(ends, [rows.start, rows.stop - 1], side="right")
        with lock, add_path_to_errors(self.path):
            table = file.reader.read_row_groups(range(first, last + 1), columns.tolist(), False)
        return table.slice(rows.start - sum(self.group_sizes[:first]), rows.stop - rows.start)

    @cached_property
    def group_sizes(self) -> tuple[int, ...]:
        metadata = _open_parquet(self)[0].metadata
        return tuple(metadata.row_group(k).num_rows for k in range(metadata.num_row_groups))


@lru_cache(maxsize=2)
def _open_parquet(store: ParquetStore) -> tuple[ParquetFile, Lock]:
    return ParquetFile(store.path, pre_buffer=False), Lock()


@dataclass(frozen=True)
class StoredMatrix:
    """Some rows and columns of a file, with the methods of a data frame that commands use."""

    store: ParquetStore | MappedArray
    rows: range | Ints
    indices: Ints
    columns: pd.Index
    chunks: tuple[int, int]
    dtype = np.dtype(float)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.indices)

    def __getitem__(self, key: tuple[slice, slice | Ints]) -> Floats:
        rows, indices = self.rows[key[0]], self.indices[key[1]]
        if isinstance(rows, range):
            return np.asarray(self.store[slice(rows.start, rows.stop), indices], dtype=float)
        span = self.store[slice(rows.min(), rows.max() + 1), indices]
        return np.asarray(span[rows - rows.min()], dtype=float)

    def take(self, indices: Ints, axis: int) -> Self:
        if axis == 1:
            return replace(self, indices=self.indices[indices], columns=self.columns[indices])
        return replace(self, rows=indices if isinstance(self.rows, range) else self.rows[indices])

    def set_axis(self, names: list[str], axis: int) -> Self:
        return replace(self, columns=pd.Index(names))


@dataclass(frozen=True)
class StoredTable:
    """The interface of `Table` that `Dataset` uses. A column is read when it is requested."""

    store: ParquetStore | MappedArray
    names: pd.Index
    index: pd.Index
    is_numeric: Mask
    origin: Origin
    notes: tuple[str, ...] = ()

    def get_column(self, index: int, n_rows: int | None = None) -> Column:
        rows = slice(0, min(n_rows or len(self.index), len(self.index)))
        if isinstance(self.store, ParquetStore):
            cells = self.store.read_block(rows, np.array([index]))[0].to_pandas(
                integer_object_nulls=True
            )
        else:
            cells = self.store[rows, index]
        frame = pd.DataFrame({self.names[index]: cells}).set_axis(self.index[rows])
        return Table.from_frame(frame, self.origin).get_column(0)

    def get_matrix(self, indices: Ints) -> Any:
        if isinstance(self.store, ParquetStore):
            chunks = max(self.store.group_sizes), 1
        elif np.array_equal(indices, np.arange(len(self.names))):
            return self.store.view  # Millions of names then never become Python strings.
        else:
            chunks = 1, 1
        return StoredMatrix(
            self.store, range(len(self.index)), indices, self.names[indices], chunks
        )


def open_stored_table(source: Source) -> StoredTable | None:
    """Return None if the file is small, or can't be streamed."""
    path, suffix = source.file, source.file.suffix.lower()
    store: ParquetStore | MappedArray
    with add_path_to_errors(path):
        if suffix == ".npy":
            array = open_array(source)
            store, n_rows = MappedArray(np.asarray(array), find_memory_map(array)), len(array)
            names = "x" + pd.Index(pa.array(np.arange(array.shape[1])).cast("string"), "str")
            is_numeric, index_names = np.ones(len(names), bool), []
        elif suffix == ".parquet" and path.is_file() and not source.transpose:
            store = ParquetStore(path.resolve(), path.stat().st_mtime_ns)
            schema, n_rows = _open_parquet(store)[0].schema_arrow, sum(store.group_sizes)
            if any(map(pa.types.is_nested, schema.types)):  # Indices would count the leaves.
                return None
            names = pd.Index([normalize_text(name) for name in schema.names], "str")
            is_numeric = np.array(
                [pa.types.is_integer(t) or pa.types.is_floating(t) for t in schema.types]
            )
            index_names = (schema.pandas_metadata or {}).get("index_columns", [])
        else:
            return None
    origin = Origin(path, is_typed=True, index_names=tuple(map(normalize_text, index_names)))
    table = StoredTable(store, names, pd.RangeIndex(1, n_rows + 1), is_numeric, origin)
    return table if n_rows * len(names) >= MIN_STREAMING_CELLS else None
