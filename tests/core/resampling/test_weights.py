import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from maxboot import InputError
from maxboot.core.resampling.keywords import make_weights
from maxboot.core.resampling.weights import Weights
from maxboot.utils.chunking import BLOCK_ROWS

DISTRIBUTIONS = ["empirical", "gaussian", "rademacher", "mammen"]


def make_slice_strategy(length):
    return st.lists(st.integers(0, length), min_size=2, max_size=2).map(lambda e: slice(*sorted(e)))


@pytest.mark.parametrize(
    ("distribution", "mean", "skew"),
    [("empirical", 1, 1), ("gaussian", 0, 0), ("rademacher", 0, 0), ("mammen", 0, 1)],
)
@pytest.mark.parametrize("n_rows", [500, 2 * BLOCK_ROWS + 100])
def test_get_block_has_expected_moments(distribution, mean, skew, n_rows):
    centered = Weights(distribution, n_rows, 400, seed=0).get_block() - mean
    moments = [np.mean(centered**power) for power in (1, 2, 3)]
    assert np.allclose(moments, [0, 1, skew], atol=0.04)


@pytest.mark.parametrize("n_rows", [7, BLOCK_ROWS + 5])
def test_get_block_counts_sum_to_row_count(n_rows):
    assert (Weights("empirical", n_rows, 130, seed=0).get_block().sum(axis=1) == n_rows).all()


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
@given(resamples=make_slice_strategy(200), rows=make_slice_strategy(BLOCK_ROWS + 50))
def test_get_block_equals_submatrix(distribution, resamples, rows):
    weights = Weights(distribution, BLOCK_ROWS + 50, 200, seed=4)
    assert np.array_equal(weights.get_block(resamples, rows), weights.get_block()[resamples, rows])


def test_get_indices_permutes_per_stream():
    indices = Weights("permutation", 9, 140, seed=1).get_indices()
    assert (np.sort(indices) == np.arange(9)).all()
    assert np.array_equal(
        indices[100:135], Weights("permutation", 9, 140, 1).get_indices(slice(100, 135))
    )
    assert not np.array_equal(indices, Weights("permutation", 9, 140, 1, stream=1).get_indices())


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
def test_get_block_is_constant_within_clusters(distribution):
    block = make_weights(None, distribution, 5, 50, 0, ["b", "a", "b", "c", "a"]).get_block()
    assert np.array_equal(block[:, [0, 1]], block[:, [2, 4]])
    assert not np.array_equal(block[:, 0], block[:, 1])


def test_get_block_counts_supplied_indices():
    weights = make_weights([[0, 0, 2], [1, 1, 1]], "empirical", 3, None, 0, None)
    assert weights.get_block().tolist() == [[2, 0, 1], [0, 3, 0]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"weights": np.ones((5, 3))}, "shape"),
        ({"weights": np.ones((5, 4)), "n_resamples": 9}, "holds 5 resamples"),
        ({"weights": np.full((5, 4), 0.5), "default": "empirical"}, "indices"),
        ({"weights": np.eye(4), "clusters": [0, 0, 1, 1]}, "equal within each cluster"),
        ({"weights": "uniform"}, "one of"),
        ({"clusters": [0, 1]}, "2 labels for 4 rows"),
        ({"clusters": [0, 1, None, 1]}, "missing labels"),
        ({"n_resamples": 0}, "at least 1"),
        ({"n_resamples": 10**10}, "at most 10,000,000"),
        ({"weights": np.ones(4)}, "sample_weight"),
        ({"rng": -1}, "rng"),
    ],
)
def test_make_weights_rejects_invalid_keywords(arguments, message):
    defaults = dict.fromkeys(["weights", "n_resamples", "rng", "clusters"]) | {
        "default": "gaussian"
    }
    with pytest.raises(InputError, match=message):
        make_weights(n_rows=4, **defaults | arguments)


@pytest.mark.parametrize("make_seed", [np.random.SeedSequence, np.random.PCG64])
def test_make_weights_accepts_seed_objects(make_seed):
    seeds = [make_weights(None, "gaussian", 4, 9, make_seed(key), None).seed for key in (1, 1, 2)]
    assert seeds[0] == seeds[1] != seeds[2]
