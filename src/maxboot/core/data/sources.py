"""Tables that are read one block at a time, in memory or on disk."""

import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
lazy from scipy import sparse

from maxboot.core.data.frames import make_default_names
from maxboot.core.data.storage import (
    DaskReader,
    MappedArray,
    VerifiedArray,
    find_memory_map,
    get_chunk_shape,
    stage_array,
)
from maxboot.core.data.tables import as_table, reject_cells
from maxboot.linalg.rows import take_columns
from maxboot.utils.chunking import BLOCK_ROWS, MEMORY_BUDGET, make_slices
from maxboot.utils.errors import InputError
from maxboot.utils.memory import require_memory
from maxboot.utils.threads import get_dask_client
from maxboot.utils.types import Data, Floats, Ints, Mask, Names

BLOCK_CELLS = 2**19
BYTES_PER_COLUMN = 170
"""The peak memory of an analysis, for each estimate."""
MAX_CHUNK_READS = 4
"""If one pass would read a stored chunk more often than this, a temporary copy is cheaper."""
INFINITE_HINT = "Correct them, or replace them with NaN."


@dataclass(frozen=True)
class Source(ABC):
    """Observations in rows. A source may be computed from others, which are then its fields."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]: ...

    @abstractmethod
    def read_block(self, rows: slice, columns: Ints) -> Floats:
        """Return a new C-ordered float64 array, with NaN for missing cells."""

    def reject_missing(self, columns: Ints) -> None:
        """Raise an `InputError` that names the first missing cells of ``columns``, if any."""
        for operand in self._operands.values():
            operand.reject_missing(columns)

    def copy_inputs(self) -> Self:
        """Return an equal source that later changes to the caller's arrays can't affect."""
        copies = {name: operand.copy_inputs() for name, operand in self._operands.items()}
        return replace(self, **copies)

    @property
    def _operands(self) -> dict[str, Source]:
        return {name: value for name, value in vars(self).items() if isinstance(value, Source)}


@dataclass(frozen=True)
class ArraySource(Source):
    """The user's table: any object that has a ``shape`` and can be sliced."""

    array: Any
    names: Names
    parameter: str

    @property
    def shape(self) -> tuple[int, int]:
        return self.array.shape[0], self.array.shape[1]

    def read_block(self, rows: slice, columns: Ints) -> Floats:
        values = self._read_unchecked(rows, columns)
        if np.isinf(values).any():
            self._reject_cells(values, np.isinf(values), rows, columns, INFINITE_HINT)
        return values

    def reject_missing(self, columns: Ints) -> None:
        hint = 'Pass nan_policy="omit" to leave them out, column by column.'
        for rows in make_slices(self.shape[0], BLOCK_CELLS // len(columns)):
            values = self._read_unchecked(rows, columns)
            self._reject_cells(values, np.isnan(values), rows, columns, hint)

    def copy_inputs(self) -> Self:
        if isinstance(self.array, np.ndarray):
            hint = "Pass it as a memory map: np.load(path, mmap_mode='r')."
            require_memory(self.array.nbytes, f"The result's copy of {self.parameter}", hint)
            return replace(self, array=self.array.copy("K"))
        if sparse.issparse(self.array) or 8 * self.shape[0] * self.shape[1] > MEMORY_BUDGET // 4:
            return self
        return replace(self, array=np.array(self.array[:, :]))

    def _read_unchecked(self, rows: slice, columns: Ints) -> Floats:
        first, last = int(columns.min()), int(columns.max())
        if last - first < 4 * len(columns):
            block, order = self.array[rows, first : last + 1], columns - first
        else:
            distinct, order = np.unique(columns, return_inverse=True)
            block = self.array[rows, distinct]
        block = block.toarray() if sparse.issparse(block) else np.asarray(block)
        if np.array_equal(order, np.arange(block.shape[1])):
            return np.array(block, np.float64, order="C")
        return take_columns(np.require(block, np.float64, "W"), order)

    def _reject_cells(
        self, values: Floats, invalid: Mask, rows: slice, columns: Ints, hint: str
    ) -> None:
        reject_cells(values, invalid, self.names[columns], self.parameter, hint, rows.start or 0)


def as_source(data: Data, parameter: str) -> ArraySource:
    """Wrap an array, frame, memory map, sparse matrix, or Zarr, HDF5 or Dask array, unread."""
    if not _is_numeric_matrix(data):
        table = as_table(data, parameter, allow_nan=True, hint=INFINITE_HINT)
        return ArraySource(table.values, table.names, parameter)
    if np.isnan(data.shape).any():
        message = f"{parameter} has chunks of unknown size."
        raise InputError(message, parameter=parameter, hint="Call compute_chunk_sizes().")
    n_columns = data.shape[1]
    require_memory(
        BYTES_PER_COLUMN * n_columns,
        f"Results for the {n_columns:,} columns of {parameter}",
        "Analyze them in k parts, each at level 1 - alpha / k.",
    )
    labels = getattr(data, "columns", None)  # Optional in the array protocol, like ``chunks``.
    names = make_default_names(n_columns) if labels is None else np.fromiter(labels, object)
    return ArraySource(_open_array(data, parameter), names, parameter)


def _open_array(data: Data, parameter: str) -> Any:
    """Return ``data`` in a form from which blocks are cheap and safe to read."""
    height, width = get_block_shape(*data.shape)
    if sparse.issparse(data):
        return data.tocsr(copy=True) if width >= data.shape[1] else data.tocsc(copy=True)
    if isinstance(data, np.ndarray):
        if (memory_map := find_memory_map(data)) is None:
            return np.asarray(data)
        return VerifiedArray.from_array(MappedArray(np.asarray(data), memory_map), parameter)
    dask_array = sys.modules.get("dask.array")
    is_dask = dask_array is not None and isinstance(data, dask_array.Array)
    array = VerifiedArray.from_array(DaskReader(data) if is_dask else data, parameter)
    chunk_rows, chunk_columns = get_chunk_shape(data)
    read_count = max(1, chunk_rows / height) * max(1, chunk_columns / width)
    # A cluster's workers could not read a local copy.
    if read_count > MAX_CHUNK_READS and get_dask_client() is None:
        return stage_array(array, (chunk_rows, chunk_columns))
    return array


def get_block_shape(n_rows: int, n_columns: int) -> tuple[int, int]:
    """Return the rows and columns to read at once. Results depend on the table's shape alone."""
    if n_rows <= BLOCK_ROWS:
        return n_rows, min(BLOCK_CELLS // n_rows, 8192)
    width = min(n_columns, 512)
    return BLOCK_ROWS * min(512 // width, 8), width


def _is_numeric_matrix(data: Data) -> bool:
    kind = getattr(getattr(data, "dtype", None), "kind", "O")
    shape = getattr(data, "shape", ())
    is_masked = isinstance(data, np.ma.MaskedArray)
    return kind in "biuf" and len(shape) == 2 and 0 not in shape and not is_masked
