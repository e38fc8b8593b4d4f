"""Reductions of replicate statistics, block by block."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from maxboot.utils.types import Floats, Ints, Mask


class Block(NamedTuple):
    """The resamples and the columns of one task. A method without columns ignores ``columns``."""

    resamples: slice
    columns: Ints = np.empty(0, np.intp)


class Reducer[Values, Partial, Outcome](Protocol):
    """A reduction whose first step runs on the worker that computed the block."""

    def reduce_block(self, values: Values, block: Block) -> Partial:
        """Reduce one block's replicates, without side effects."""

    def merge_blocks(self, partials: Iterator[tuple[Block, Partial]]) -> Outcome:
        """Combine the reduced blocks, which arrive in order. Returning early cancels the rest."""


@dataclass(frozen=True)
class Collect:
    """Concatenate arrays whose last axis is the resamples."""

    n_resamples: int

    def reduce_block(self, values: Floats, block: Block) -> Floats:
        return values

    def merge_blocks(self, partials: Iterator[tuple[Block, Floats]]) -> Floats:
        collected = None
        for block, values in partials:
            if collected is None:
                collected = np.empty((*values.shape[:-1], self.n_resamples), values.dtype)
            collected[..., block.resamples] = values
        assert collected is not None
        return collected


@dataclass(frozen=True)
class Maximum:
    """Take the elementwise maximum over column chunks. ``shape`` ends with the resample count."""

    shape: tuple[int, ...]

    def reduce_block(self, values: Floats, block: Block) -> Floats:
        return values

    def merge_blocks(self, partials: Iterator[tuple[Block, Floats]]) -> Floats:
        maxima = np.full(self.shape, -np.inf)
        for block, values in partials:
            np.maximum(maxima[..., block.resamples], values, out=maxima[..., block.resamples])
        return maxima


@dataclass(frozen=True)
class SequentialTest:
    """Decide whether at most ``max_exceedances`` resamples exceed in any column chunk.

    Each block has one flag for each resample. The test stops once the answer is no.
    """

    n_resamples: int
    max_exceedances: int

    def reduce_block(self, values: Mask, block: Block) -> Mask:
        return values

    def merge_blocks(self, partials: Iterator[tuple[Block, Mask]]) -> bool:
        exceeds = np.zeros(self.n_resamples, bool)
        for block, flags in partials:
            exceeds[block.resamples] |= flags
            if exceeds.sum() > self.max_exceedances:
                return False
        return True
