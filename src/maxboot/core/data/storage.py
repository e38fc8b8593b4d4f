"""Arrays on disk, read in blocks with bounded memory."""

import hashlib
import mmap
import sys
import tempfile
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, Self

import numpy as np

from maxboot.utils.chunking import MEMORY_BUDGET, make_slices
from maxboot.utils.errors import InputError

PROBE_SHAPE = 16, 64
PROBE_POSITIONS = 0.0, 0.5, 1.0


@dataclass(frozen=True)
class MappedArray:
    """A view of a memory map that releases its pages, and pickles as a reference to its file."""

    view: Any
    memory_map: Any

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.view.shape)

    def __getitem__(self, key: Any) -> Any:
        block = np.array(self.view[key])
        _release_pages(self.memory_map)
        return block

    def __reduce__(self) -> tuple[Any, ...]:
        view, memory_map = self.view, self.memory_map
        offset = memory_map.offset + view.ctypes.data - memory_map.ctypes.data
        return FileReference, (memory_map.filename, offset, view.shape, view.strides, view.dtype)


@dataclass(frozen=True)
class FileReference:
    """An unpickled `MappedArray`. It maps its file on the first read, which may never come."""

    filename: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: Any

    def __getitem__(self, key: Any) -> Any:
        return self._array[key]

    def __reduce__(self) -> tuple[Any, ...]:
        return FileReference, (self.filename, self.offset, self.shape, self.strides, self.dtype)

    @cached_property
    def _array(self) -> MappedArray:
        memory_map = np.memmap(self.filename, np.uint8, "r")
        view = np.ndarray(self.shape, self.dtype, memory_map, self.offset, self.strides)
        return MappedArray(view, memory_map)


@dataclass(frozen=True)
class DaskReader:
    """A Dask array whose blocks are computed by the thread that reads them."""

    array: Any

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.array.shape)

    def __getitem__(self, key: Any) -> Any:
        block, distributed = self.array[key], sys.modules.get("distributed")
        is_persisted = distributed is not None and distributed.futures_of(block)
        block = block.compute(scheduler=None if is_persisted else "synchronous")
        return np.ma.filled(block.astype(float), np.nan) if np.ma.isMaskedArray(block) else block


@dataclass(frozen=True)
class VerifiedArray:
    """An external array that, once unpickled, checks that it still reads the same values.

    A worker with another working directory or mount may see other data under the same path, and
    Zarr reads a store that it can't find as zeros.
    """

    array: Any
    parameter: str
    fingerprint: str

    @classmethod
    def from_array(cls, array: Any, parameter: str) -> Self:
        verified = cls(array, parameter, _compute_fingerprint(array))
        object.__setattr__(verified, "_verified_array", array)
        return verified

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.array.shape)

    def __getitem__(self, key: Any) -> Any:
        return self._verified_array[key]

    def __reduce__(self) -> tuple[Any, ...]:
        return VerifiedArray, (self.array, self.parameter, self.fingerprint)

    @cached_property
    def _verified_array(self) -> Any:
        try:
            if _compute_fingerprint(self.array) == self.fingerprint:
                return self.array
            cause = "its values differ from those that were analyzed"
        except (OSError, TypeError, ValueError) as error:  # TypeError: the file is too short.
            cause = str(error)
        raise InputError(
            f"This process can't read the stored array {self.parameter}: {cause}.",
            parameter=self.parameter,
            hint="Use an absolute path to one unchanged copy that every worker can read.",
        )


@dataclass(frozen=True)
class StagedArray:
    """A temporary copy of a chunked array. It pickles as the original."""

    copy: Any
    original: Any

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.original.shape)

    def __getitem__(self, key: Any) -> Any:
        return self.copy[key]

    def __reduce__(self) -> tuple[Any, ...]:
        return StagedArray, (self.original, self.original)


def find_memory_map(array: Any) -> Any:
    """Return the shared map of a named file of which ``array`` is a view, or None."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    is_shared = isinstance(array, np.memmap) and array.mode != "c" and array.filename is not None
    return array if is_shared else None


def get_chunk_shape(array: Any) -> tuple[int, int]:
    """Return the shape of the largest chunk of a Zarr, HDF5 or Dask array."""
    # A Zarr array with rectilinear chunks has only the first of these attributes.
    chunks = getattr(array, "read_chunk_sizes", None) or getattr(array, "chunks", None) or (1, 1)
    rows, columns = (int(np.max(sizes)) for sizes in chunks)
    return min(rows, array.shape[0]), min(columns, array.shape[1])


def stage_array(array: Any, chunk_shape: tuple[int, int]) -> StagedArray:
    """Copy each chunk once into a temporary file, from which any block is cheap to read."""
    height, width = chunk_shape
    with tempfile.TemporaryFile() as file:
        # The layout follows the chunks, so that writing one touches few pages.
        is_column_major = height > width and width < array.shape[1]
        dtype = array[:1, :1].dtype  # A masked block is read as floats.
        copy = np.memmap(file, dtype, "w+", 0, array.shape, "F" if is_column_major else "C")
    cell_count = MEMORY_BUDGET // 8
    width *= max(1, min(cell_count // (height * width), -(-array.shape[1] // width)))
    height *= max(1, cell_count // (height * width))
    for block in product(make_slices(array.shape[0], height), make_slices(array.shape[1], width)):
        copy[block] = array[block]
        _release_pages(copy)
    return StagedArray(MappedArray(copy, copy), array)


def _release_pages(memory_map: Any) -> None:
    if hasattr(mmap, "MADV_DONTNEED"):  # Windows trims mapped pages by itself.
        memory_map.base.madvise(mmap.MADV_DONTNEED)


def _compute_fingerprint(array: Any) -> str:
    """Hash small blocks along the diagonal."""
    digest = hashlib.sha256()
    for position in PROBE_POSITIONS:
        sizes = zip(array.shape, PROBE_SHAPE, strict=True)
        bounds = [(int(position * max(total - size, 0)), min(size, total)) for total, size in sizes]
        block = array[tuple(slice(start, start + size) for start, size in bounds)]
        digest.update(np.ascontiguousarray(block, np.float64).tobytes())
    return digest.hexdigest()
