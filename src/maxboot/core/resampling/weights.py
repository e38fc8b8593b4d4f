"""Bootstrap weights that depend on the seed alone.

The matrix of all weights (resamples by rows) is partitioned into fixed blocks, each with its own
generator. Any submatrix can be generated on any thread or machine, in any order, with equal values.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from maxboot.utils.chunking import BLOCK_RESAMPLES, BLOCK_ROWS
from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats, Ints

type Distribution = Literal[
    "empirical", "gaussian", "rademacher", "mammen", "permutation", "uniform"
]
MULTIPLIER_DISTRIBUTIONS = ("rademacher", "gaussian", "mammen")
ALL = slice(None)
STREAMS_PER_PARENT = 2**16

_MAMMEN_LOW, _MAMMEN_HIGH = (1 - 5**0.5) / 2, (1 + 5**0.5) / 2
_MAMMEN_HIGH_PROBABILITY = (5 - 5**0.5) / 10


@dataclass(frozen=True)
class Weights:
    """A lazy matrix of weights. A unit is a row or, with ``clusters``, a whole cluster.

    Different ``stream`` numbers give independent weights from one seed. ``supplied`` holds the
    user's multipliers or, if the distribution is not one of multipliers, row indices.
    """

    distribution: Distribution
    n_rows: int
    n_resamples: int
    seed: int
    stream: int = 0
    clusters: Ints | None = None
    supplied: Any = None

    @cached_property
    def n_units(self) -> int:
        return self.n_rows if self.clusters is None else int(self.clusters.max()) + 1

    def spawn(self, key: int) -> Self:
        """Return independent weights, different for each positive ``key``."""
        return replace(self, stream=self.stream * STREAMS_PER_PARENT + key)

    def with_distribution(self, distribution: Distribution, n_rows: int) -> Self:
        """Return weights from the same stream, for ``n_rows`` unclustered rows."""
        return replace(self, distribution=distribution, n_rows=n_rows, clusters=None, supplied=None)

    def get_block(
        self, resamples: slice = ALL, rows: slice = ALL, dtype: DTypeLike = np.float64
    ) -> Floats:
        """Return multipliers, or the number of times each row is drawn, shape (resamples, rows)."""
        if self.supplied is not None:
            block = self.supplied[resamples]
            if self.distribution not in MULTIPLIER_DISTRIBUTIONS:
                block = count_indices(block, self.n_rows)
            return np.asarray(block[:, rows], dtype=dtype)
        if self.clusters is None:
            return self.get_unit_block(resamples, rows, dtype)
        return self.get_unit_block(resamples, ALL, dtype).take(self.clusters[rows], axis=1)

    def get_unit_block(
        self, resamples: slice = ALL, units: slice = ALL, dtype: DTypeLike = np.float64
    ) -> Floats:
        """As `get_block`, with one column for each unit."""
        resample_range, unit_range = range(self.n_resamples)[resamples], range(self.n_units)[units]
        block = np.empty((len(resample_range), len(unit_range)), dtype)
        for down in _find_overlaps(resample_range, BLOCK_RESAMPLES):
            for across in _find_overlaps(unit_range, BLOCK_ROWS):
                generated = self._generate_block(down.block_index, across.block_index)
                block[down.target, across.target] = generated[down.source, across.source]
        return block

    def get_indices(self, resamples: slice = ALL) -> Ints:
        """Return the units drawn with replacement, or permuted, shape (resamples, units)."""
        if self.supplied is not None:
            return np.asarray(self.supplied[resamples])
        resample_range = range(self.n_resamples)[resamples]
        block = np.empty((len(resample_range), self.n_units), np.intp)
        for down in _find_overlaps(resample_range, BLOCK_RESAMPLES):
            rng = make_generator(self.seed, self.stream, down.block_index, 0)
            shape = down.source.stop, self.n_units
            if self.distribution == "permutation":
                generated = rng.permuted(np.broadcast_to(np.arange(shape[1]), shape), axis=1)
            else:
                generated = rng.integers(self.n_units, size=shape)
            block[down.target] = generated[down.source]
        return block

    def _generate_block(self, resample_block: int, unit_block: int) -> Any:
        width = min(BLOCK_ROWS, self.n_units - unit_block * BLOCK_ROWS)
        rng = make_generator(self.seed, self.stream, resample_block, unit_block)
        shape = BLOCK_RESAMPLES, width
        if self.distribution == "uniform":
            return rng.random(shape, np.float32)
        if self.distribution == "gaussian":
            return rng.standard_normal(shape, np.float32)
        if self.distribution == "rademacher":
            bits = np.unpackbits(np.frombuffer(rng.bytes(BLOCK_RESAMPLES * width // 8), np.uint8))
            return (2 * bits.view(np.int8) - 1).reshape(shape)
        if self.distribution == "mammen":
            is_high = rng.random(shape, np.float32) < _MAMMEN_HIGH_PROBABILITY
            return _MAMMEN_LOW + (_MAMMEN_HIGH - _MAMMEN_LOW) * is_high
        if self.n_units <= BLOCK_ROWS:
            return count_indices(rng.integers(width, size=shape), width)
        start = resample_block * BLOCK_RESAMPLES
        totals = self._block_totals[start : start + BLOCK_RESAMPLES, unit_block]
        counts = np.zeros(shape, np.uint8)
        _accumulate_counts(_draw_indices(rng, width, int(totals.sum())), totals, counts)
        return counts

    @cached_property
    def _block_totals(self) -> Ints:
        """The number of each resample's indices that fall in each block of units."""
        widths = np.diff([*range(0, self.n_units, BLOCK_ROWS), self.n_units])
        block_count = -(-self.n_resamples // BLOCK_RESAMPLES)
        rng = make_generator(self.seed, self.stream)
        draw_totals = partial(rng.multinomial, self.n_units, widths / self.n_units, BLOCK_RESAMPLES)
        return np.concatenate([draw_totals().astype(np.int16) for _ in range(block_count)])


def make_generator(seed: int, *key: int) -> np.random.Generator:
    """Return the generator for one purpose; different keys give independent streams."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(0xB007, *key)))


def count_indices(indices: Ints, width: int) -> Ints:
    """Count the occurrences of 0 to ``width - 1`` in each row of ``indices``."""
    cells = indices + width * np.arange(len(indices))[:, None]
    return np.bincount(cells.ravel(), minlength=len(indices) * width).reshape(-1, width)


def _draw_indices(rng: np.random.Generator, width: int, count: int) -> Ints:
    """Draw uniform integers below ``width``. A full block's width is a power of two."""
    if width < BLOCK_ROWS:
        return rng.integers(width, size=count, dtype=np.uint16)
    bits = rng.bit_generator.random_raw(-(-count // 4)).view(np.uint16)
    return np.bitwise_and(bits, BLOCK_ROWS - 1, out=bits)


@compile_kernel
def _accumulate_counts(indices: Ints, totals: Ints, counts: Ints) -> None:
    offset = 0
    for resample in range(len(totals)):
        row = counts[resample]
        for index in indices[offset : offset + totals[resample]]:
            row[index] += 1
        offset += totals[resample]


class _Overlap(NamedTuple):
    block_index: int
    source: slice  # within the block
    target: slice  # within the requested range


def _find_overlaps(requested: range, block_size: int) -> list[_Overlap]:
    overlaps = []
    for index in range(requested.start // block_size, -(-requested.stop // block_size)):
        origin = index * block_size
        start, stop = max(requested.start, origin), min(requested.stop, origin + block_size)
        target = slice(start - requested.start, stop - requested.start)
        overlaps.append(_Overlap(index, slice(start - origin, stop - origin), target))
    return overlaps
