import numpy as np
import pytest
from scipy import linalg, stats

from maxboot.core.resampling.autocorrelation import AutocorrelationModel, estimate_coefficient
from studies.margins import filter_autoregressive


@pytest.mark.parametrize("phi", [0.3, 0.9, 0.98])
def test_estimate_coefficient_inverts_mean_autocorrelation(phi):
    series = filter_autoregressive(np.random.default_rng(0).normal(size=(100, 5000)), phi)
    series -= series.mean(axis=0)
    autocorrelations = np.sum(series[1:] * series[:-1], axis=0) / np.sum(series**2, axis=0)
    assert estimate_coefficient(autocorrelations.mean(), 100) == pytest.approx(phi, abs=0.006)


@pytest.mark.parametrize("phi", [0.0, 0.95])
def test_compute_inflation_and_dof_factor_match_dense_covariance(phi):
    covariance = linalg.toeplitz(phi ** np.arange(100))
    centered_sums = np.kron(np.eye(10), np.ones(10)) - 0.1
    eigenvalues = np.linalg.eigvalsh(centered_sums @ covariance @ centered_sums.T)
    model = AutocorrelationModel(np.array(phi))
    expected = covariance.sum() / (eigenvalues.sum() * 10 / 9)
    assert model.compute_inflation(100, 10) == pytest.approx(expected)
    dof = eigenvalues.sum() ** 2 / np.sum(eigenvalues**2)
    expected = (stats.t.ppf(0.975, dof) / stats.t.ppf(0.975, 9)) ** 2
    assert model.compute_dof_factor(100, 10) == pytest.approx(expected)
