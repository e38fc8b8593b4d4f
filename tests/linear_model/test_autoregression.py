import numpy as np
from scipy.linalg import toeplitz
from scipy.optimize import brentq
from scipy.signal import lfilter

from maxboot.linear_model.autoregression import compute_whitening_bias


def test_compute_whitening_bias_matches_dense_formulas():
    series = lfilter([1], [1, -0.6], np.random.default_rng(0).normal(size=(16, 100)))
    design = np.vstack([np.ones(100), series[1:]])
    scores = np.linalg.pinv(design).T
    projector = np.eye(100) - design.T @ scores
    residuals, lag = projector @ series[0], np.eye(100, k=1)
    observed = residuals @ lag @ residuals / (residuals @ residuals)

    def make_covariance(coefficient):
        return toeplitz(coefficient ** np.arange(100))

    def compute_excess(coefficient):
        covariance = projector @ make_covariance(coefficient) @ projector
        return np.trace(lag @ covariance) / np.trace(covariance) - observed

    covariance = make_covariance(brentq(compute_excess, 0, 0.98))
    corrected = np.diag(scores @ covariance @ scores.T) / np.trace(projector @ covariance)
    naive = np.diag(scores @ make_covariance(observed) @ scores.T) / np.trace(projector)
    bias = compute_whitening_bias(series[1:], observed, scores)
    np.testing.assert_allclose(bias, corrected / naive, rtol=1e-4)
    assert bias.min() > 1.05
