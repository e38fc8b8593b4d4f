"""The replicates of every outcome and test, in outcome-major order."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from maxboot.core.resampling.reducers import Block
from maxboot.linear_model.fixed_design import FixedDesignBootstrap
from maxboot.linear_model.outcomes import Outcomes
from maxboot.linear_model.pairs import PairsBootstrap
from maxboot.utils.chunking import get_chunk_size
from maxboot.utils.types import Floats


@dataclass(frozen=True)
class LinearReplicates:
    """Implements `Replicates` by reading and refitting the outcomes of each block."""

    outcomes: Outcomes
    bootstrap: PairsBootstrap | FixedDesignBootstrap
    n_resamples: int

    @property
    def block_shape(self) -> tuple[int, int]:
        depth = self.bootstrap.max_resamples
        n_tests = len(self.outcomes.design.model.tests)
        return n_tests * min(self.outcomes.chunk_size, get_chunk_size(8 * depth * n_tests)), depth

    def compute_block(self, block: Block) -> Iterable[Floats]:
        n_tests = len(self.outcomes.design.model.tests)
        if n_tests == 1:  # The requested order needs no rearrangement of the replicates.
            columns, order = block.columns, None
        else:
            columns, inverse = np.unique(block.columns // n_tests, return_inverse=True)
            order = inverse * n_tests + block.columns % n_tests
        count = block.resamples.stop - block.resamples.start
        values = np.empty((len(columns), n_tests, count), np.float32)
        compute_replicates = self.bootstrap.prepare_resamples(block.resamples)
        for positions, design, outcomes in self.outcomes.read_groups(columns):
            assert design is not None  # An outcome without rows is excluded.
            replicates = compute_replicates(design, design.fit_outcomes(outcomes))
            if len(positions) == len(columns):
                values = replicates
            else:
                values[positions] = replicates
        stacked = values.reshape(-1, count)
        yield stacked if order is None else stacked[order]
