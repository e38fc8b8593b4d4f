from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from maxboot.core.inference.orientation import Orientation
from maxboot.core.inference.quantiles import orient_statistics
from maxboot.core.inference.step_down import count_exceedances
from maxboot.core.resampling.resampler import Resampler
from maxboot.core.resampling.weights import Weights

RESAMPLER = Resampler(Weights("gaussian", 1, 1, seed=0))


@dataclass
class ChunkedReplicates:
    values: np.ndarray
    block_shape: tuple

    @property
    def n_resamples(self):
        return self.values.shape[1]

    def compute_block(self, block):
        resamples, columns = block
        for start in range(0, len(columns), 3):
            yield self.values[columns[start : start + 3], resamples]


def compute_reference_step_down(observed, replicates):
    counts = np.array(
        [(replicates[observed <= value].max(axis=0) >= value).sum() for value in observed]
    )
    return np.array([counts[observed >= value].max() for value in observed])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
@given(
    seed=st.integers(0, 10**6),
    shape=st.tuples(st.integers(1, 40), st.integers(1, 30)),
    block_shape=st.tuples(st.integers(1, 50), st.integers(1, 40)),
    spread=st.sampled_from([0.2, 1, 5]),
)
def test_count_exceedances_matches_reference_for_any_blocks(
    dtype, alternative, seed, shape, block_shape, spread
):
    rng = np.random.default_rng(seed)
    replicates = np.round(4 * rng.normal(size=shape)).astype(dtype)  # Rounded, to make ties.
    signed = np.round(4 * spread * rng.normal(size=shape[0]))
    observed = orient_statistics(signed, alternative)
    thresholds = Orientation(alternative).make_thresholds(signed, 0, 0)
    blocks = ChunkedReplicates(replicates, block_shape)
    counts = count_exceedances(blocks, np.arange(shape[0]), thresholds, RESAMPLER)
    extreme = orient_statistics(replicates, alternative)
    assert np.array_equal(counts.marginal, (extreme >= observed[:, None]).sum(axis=1))
    assert np.array_equal(counts.maxima, extreme.max(axis=0))
    assert np.array_equal(counts.step_down, compute_reference_step_down(observed, extreme))


def test_count_exceedances_counts_nan():
    replicates = ChunkedReplicates(np.array([[0.0, np.nan, 0.5]]), (1, 3))
    counts = count_exceedances(
        replicates,
        np.arange(1),
        Orientation("less").make_thresholds(np.array([-9.0]), 0, 0),
        RESAMPLER,
    )
    assert counts.step_down.tolist() == [1]
    assert counts.maxima.tolist() == [0, np.inf, -0.5]
