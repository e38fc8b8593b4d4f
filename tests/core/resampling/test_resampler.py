from functools import partial

import numpy as np
import pytest

from maxboot.core.resampling.reducers import Maximum, SequentialTest
from maxboot.core.resampling.resampler import Resampler

X = np.random.default_rng(0).normal(size=(15, 7))
CHUNKS = [np.arange(3), np.arange(3, 7)]


def compute_maxima(weights, block):
    return (weights.get_block(block.resamples) @ X[:, block.columns]).max(axis=1)


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("max_resamples", [7, 128, 300])
def test_reduce_replicates_is_independent_of_blocks_and_workers(workers, max_resamples):
    resampler = Resampler.from_keywords(15, "gaussian", n_resamples=333, rng=0, workers=workers)
    weights = resampler.weights
    expected = weights.get_block() @ X
    blocks = resampler.make_blocks(8, CHUNKS, max_resamples=max_resamples)
    maxima = resampler.reduce_replicates(partial(compute_maxima, weights), Maximum((333,)), blocks)
    np.testing.assert_allclose(maxima, expected.max(axis=1))
    collected = resampler.collect_replicates(
        lambda block: X.T @ weights.get_block(block.resamples).T, 8, max_resamples=max_resamples
    )
    np.testing.assert_allclose(collected, expected.T)

    count = (maxima > 5).sum()
    for limit in count - 1, count:
        is_within_limit = resampler.reduce_replicates(
            lambda block: compute_maxima(weights, block) > 5, SequentialTest(333, limit), blocks
        )
        assert is_within_limit == (limit == count)


def test_spawn_keeps_streams_distinct():
    root = Resampler.from_keywords(5, "rademacher", n_resamples=9, rng=0)
    resamplers = [root, root.spawn(1), root.spawn(2), root.spawn(1).spawn(1)]
    blocks = [one.with_distribution("gaussian", 4).weights.get_block() for one in resamplers]
    assert len({block.tobytes() for block in blocks}) == 4
