"""Sources that are computed from others, one block at a time."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from maxboot.core.data.sources import BLOCK_CELLS, Source
from maxboot.linalg.rows import take_columns
from maxboot.utils.types import Floats, Ints


@dataclass(frozen=True)
class DifferenceSource(Source):
    """The differences between matched rows."""

    first: Source
    second: Source

    @property
    def shape(self) -> tuple[int, int]:
        return self.first.shape

    def read_block(self, rows: slice, columns: Ints) -> Floats:
        return self.first.read_block(rows, columns) - self.second.read_block(rows, columns)


@dataclass(frozen=True)
class PooledSource(Source):
    """The rows of ``first``, minus ``shift``, stacked above those of ``second``."""

    first: Source
    second: Source
    shift: Floats

    @property
    def shape(self) -> tuple[int, int]:
        return self.first.shape[0] + self.second.shape[0], self.first.shape[1]

    def read_block(self, rows: slice, columns: Ints) -> Floats:
        start, stop, _ = rows.indices(self.shape[0])
        boundary = self.first.shape[0]
        above = self.first.read_block(slice(min(start, boundary), min(stop, boundary)), columns)
        below = self.second.read_block(
            slice(max(start - boundary, 0), max(stop - boundary, 0)), columns
        )
        return np.concatenate([above - self.shift[columns], below])


@dataclass(frozen=True)
class ProductSource(Source):
    """Each column is the product of two variables."""

    @abstractmethod
    def read_factors(self, rows: slice, columns: Ints) -> tuple[Floats, Floats]:
        """Return the two variables. The first is a new array; the second may need broadcasting."""

    def read_block(self, rows: slice, columns: Ints) -> Floats:
        left, right = self.read_factors(rows, columns)
        left *= right
        return left


@dataclass(frozen=True)
class PairProductSource(ProductSource):
    """Products of pairs of columns: the upper triangle by rows, from diagonal ``offset``."""

    values: Floats
    offset: int

    @property
    def shape(self) -> tuple[int, int]:
        n_diagonal = self.values.shape[1] - self.offset
        return len(self.values), n_diagonal * (n_diagonal + 1) // 2

    def find_pairs(self, columns: Ints) -> tuple[Ints, Ints]:
        lengths = np.arange(self.values.shape[1] - self.offset, 0, -1)
        starts = np.cumsum(lengths) - lengths
        left = np.searchsorted(starts, columns, "right") - 1
        return left, left + self.offset + columns - starts[left]

    def read_factors(self, rows: slice, columns: Ints) -> tuple[Floats, Floats]:
        left, right = self.find_pairs(columns)
        return take_columns(self.values[rows], left), take_columns(self.values[rows], right)


@dataclass(frozen=True)
class ResponseProductSource(ProductSource):
    """Each centered and scaled column of a table, times one vector."""

    table: Source
    center: Floats
    scale: Floats
    response: Floats

    @property
    def shape(self) -> tuple[int, int]:
        return self.table.shape

    def read_factors(self, rows: slice, columns: Ints) -> tuple[Floats, Floats]:
        values = self.table.read_block(rows, columns)
        values -= self.center[columns]
        values /= self.scale[columns]
        return values, self.response[rows, None]


@dataclass(frozen=True)
class RowSubsetSource(Source):
    """The rows of ``table`` at the sorted ``indices``."""

    table: Source
    indices: Ints

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.indices), self.table.shape[1]

    def read_block(self, rows: slice, columns: Ints) -> Floats:
        indices = self.indices[rows]
        values = np.empty((len(indices), len(columns)))
        # The rows may be spread over a table that does not fit in memory.
        height = max(len(indices), BLOCK_CELLS // len(columns))
        start = 0
        while start < len(indices):
            stop = int(np.searchsorted(indices, indices[start] + height))
            first, last = int(indices[start]), int(indices[stop - 1])
            block = self.table.read_block(slice(first, last + 1), columns)
            values[start:stop] = block[indices[start:stop] - first]
            start = stop
        return values


@dataclass(frozen=True)
class SharedSource(Source):
    """A table that several sources read, and that a result copies only once."""

    table: Source

    @property
    def shape(self) -> tuple[int, int]:
        return self.table.shape

    def read_block(self, rows: slice, columns: Ints) -> Floats:
        return self.table.read_block(rows, columns)

    def copy_inputs(self) -> Self:
        return self._copy

    @cached_property
    def _copy(self) -> Self:
        return replace(self, table=self.table.copy_inputs())
