import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from maxboot.linalg import absorb
from maxboot.linalg.absorb import Absorber


def make_hat_matrix(factors, weight):
    indicators = np.hstack([np.eye(codes.max() + 1)[codes] for codes in factors])
    indicators *= np.sqrt(weight)[:, None]
    return indicators @ np.linalg.pinv(indicators, rcond=1e-10)


@given(st.integers(0, 1000), st.lists(st.integers(1, 15), min_size=1, max_size=3))
def test_absorber_matches_dense_indicators(seed, level_counts):
    rng = np.random.default_rng(seed)
    factors = [rng.integers(count, size=40) for count in level_counts]
    weight, values = rng.uniform(0.1, 3, 40), rng.normal(size=(40, 3))
    vectors = (values / np.linalg.norm(values, axis=0)).T
    hat = make_hat_matrix(factors, weight)
    absorber = Absorber.from_codes(factors, weight)
    assert absorber.rank == round(np.trace(hat))
    np.testing.assert_allclose(absorber.residualize(values), values - hat @ values, atol=1e-9)
    np.testing.assert_allclose(absorber.compute_leverage(), np.diag(hat), atol=1e-9)
    np.testing.assert_allclose(
        absorber.compute_leverage(sparse.csr_array(vectors)),
        np.diag(vectors @ hat @ vectors.T),
        atol=1e-9,
    )


def test_absorber_iterates_on_many_disconnected_levels(monkeypatch):
    monkeypatch.setattr(absorb, "MAX_DENSE_LEVELS", 3)
    rng = np.random.default_rng(0)
    component = np.arange(300) % 2
    factors = [2 * rng.integers(count, size=300) + component for count in (25, 20)]
    values = np.column_stack([rng.normal(size=300), factors[1], np.zeros(300), factors[0]])
    hat = make_hat_matrix(factors, np.ones(300))
    absorber = Absorber.from_codes(factors)
    assert absorber.inverse is None
    assert absorber.rank == round(np.trace(hat))
    assert absorber.compute_leverage().sum() == pytest.approx(absorber.rank)
    np.testing.assert_allclose(absorber.residualize(values), values - hat @ values, atol=1e-9)
