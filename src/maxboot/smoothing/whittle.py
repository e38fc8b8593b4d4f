"""Estimation of ARMA(1, 1) noise from a series that also holds a smooth signal.

The cosine transform nearly diagonalizes both a smoother and a stationary covariance. The signal
occupies the frequencies below an unknown cutoff, so Whittle's likelihood is maximized jointly over
the cutoff and the noise model, with a penalty for each frequency given to the signal.
"""

import numpy as np
from scipy import fft

from maxboot.selection.spectrum import make_geometric_grid
from maxboot.smoothing import constants
from maxboot.smoothing.arma import ArmaNoise
from maxboot.utils.types import Floats, Ints

MIN_CUTOFF = 4
"""The lowest frequencies, in half cycles over the series, always count as signal."""
MIN_INFLATION = 1.05
"""A smaller ratio of long-run to marginal variance changes a band by under 2.5%."""
BAND_FREQUENCY = 10
"""A typical frequency of a band's errors, at which the spectrum's uncertainty is measured."""
MAX_SEGMENTS = 16


def fit_arma(
    order: Ints, residuals: Floats, fitted: Floats, fit_dof: float, *, allow_ma: bool
) -> ArmaNoise | None:
    """Return the noise model of the rows in ``order``, or None if white noise is adequate."""
    n_rows, n_absorbed = len(order), round(1.3 * fit_dof)
    coefficients = fft.dct(residuals[order], norm="ortho")
    overdispersion = _estimate_overdispersion(residuals[order])
    score = _compute_score(coefficients, n_absorbed) / np.sqrt(overdispersion)
    if score < constants.SERIAL_SCORE:
        return None
    # The fit absorbed the noise's low frequencies. Its high frequencies only reflect uneven x.
    coefficients[:n_absorbed] += fft.dct(fitted[order], norm="ortho")[:n_absorbed]
    edges = np.r_[make_geometric_grid(MIN_CUTOFF, n_rows), np.linspace(MIN_CUTOFF, n_rows, 32)]
    edges = np.unique(edges.round().astype(int))
    counts = np.diff(edges).astype(float)
    power = np.add.reduceat(coefficients**2, edges[:-1]) / counts
    power = power.clip(1e-20 * power.max())

    is_clear = score**2 > np.log(n_rows)
    ar, ma = _make_parameter_grid(n_rows, allow_ma and is_clear)
    cosines = np.cos(np.pi * (edges[:-1] + edges[1:] - 1) / (2 * n_rows))
    spectra = _compute_spectra(ar, ma, cosines)
    deviances = _compute_deviances(power, counts, spectra)
    # Without clear evidence, the frequencies that are free of signal bound the coefficient.
    max_ar = 1 if is_clear else ar[deviances[:, np.searchsorted(edges, n_absorbed)].argmin()]
    deviances = deviances[:, edges[:-1] <= n_rows / 3].min(axis=1) / overdispersion
    deviances += np.log(n_rows) * (ma != 0)
    log_variances = np.log(spectra[:, np.searchsorted(edges, BAND_FREQUENCY)])
    for is_candidate in ar <= max_ar, (ar <= max_ar) & (ma == 0):
        best = np.where(is_candidate, deviances, np.inf).argmin()
        is_same_order = (ma == 0) == (ma[best] == 0)
        dof = _estimate_dof(deviances[is_same_order], log_variances[is_same_order])
        evidence = float(deviances[0] - deviances[best])
        noise = ArmaNoise(order, float(ar[best]), float(ma[best]), dof, evidence)
        if noise.inflation < MIN_INFLATION:
            return None
        is_mild = ma[best] == 0 and evidence < np.log(n_rows)
        if is_mild or _is_stationary(noise, residuals, fit_dof):
            return noise
    return None


def _estimate_dof(deviances: Floats, log_variances: Floats) -> float:
    """Match the likelihood's spread in a log variance to that of a log chi-squared variable."""
    likelihoods = np.exp((deviances.min() - deviances) / 2)
    mean = np.average(log_variances, weights=likelihoods)
    return 2 / max(float(np.average((log_variances - mean) ** 2, weights=likelihoods)), 1e-9)


def _is_stationary(noise: ArmaNoise, residuals: Floats, fit_dof: float) -> bool:
    """Return whether the median segment is closer to ``noise`` than to white noise.

    The residuals of a jump or a chirp are autocorrelated too, but only in a few segments.
    """
    n_rows = len(residuals)
    starts = np.linspace(0, n_rows, np.clip(n_rows // 25, 4, MAX_SEGMENTS), endpoint=False)
    squares = np.array([residuals, noise.whiten_values(residuals)])[:, noise.order] ** 2
    raw, whitened = np.add.reduceat(squares, starts.astype(int), axis=1).clip(np.finfo(float).tiny)
    cosines = np.cos(np.pi * np.arange(round(fit_dof), n_rows) / n_rows)
    spectrum = _compute_spectra(np.array([noise.ar]), np.array([noise.ma]), cosines)
    # The expected ratio is mean(spectrum) under the model, and 1 / mean(1 / spectrum) if white.
    return bool(np.median(raw / whitened) > np.sqrt(spectrum.mean() / np.mean(1 / spectrum)))


def _compute_score(coefficients: Floats, cutoff: int) -> float:
    """Return the score statistic for positive autocorrelation, from frequencies past ``cutoff``."""
    power = coefficients[cutoff:] ** 2
    cosines = np.cos(np.pi * np.arange(cutoff, len(coefficients)) / len(coefficients))
    cosines -= cosines.mean()
    scale = power.mean() * np.sqrt(2 * cosines @ cosines)
    return float(power @ cosines / scale) if scale else 0.0


def _make_parameter_grid(n_rows: int, allow_ma: bool) -> tuple[Floats, Floats]:
    """Return white noise, the AR(1) models, and ARMA models whose spectrum is decreasing."""
    ar = 1 - make_geometric_grid(MIN_CUTOFF / n_rows, 1, step=1.04)[::-1]
    if not allow_ma:
        return ar, np.zeros_like(ar)
    # A slower drift beneath white noise can't be told from a smooth signal.
    min_decay = min(np.pi * constants.MIN_DRIFT_FREQUENCY / n_rows, 0.5)
    decays = make_geometric_grid(min_decay, 1.9, step=1.2)
    mixed_ar, mixed_ma = np.meshgrid(1 - decays, 1 - decays)
    is_valid = (mixed_ar > 0) & (mixed_ma < mixed_ar)
    return np.r_[ar, mixed_ar[is_valid]], np.r_[np.zeros_like(ar), mixed_ma[is_valid]]


def _compute_spectra(ar: Floats, ma: Floats, cosines: Floats) -> Floats:
    ar, ma = ar[:, None], ma[:, None]
    return (1 + ma**2 - 2 * ma * cosines) / (1 + ar**2 - 2 * ar * cosines)


def _compute_deviances(power: Floats, counts: Floats, spectra: Floats) -> Floats:
    """Return the deviance of each model (row) if the signal has the bins before each column."""

    def sum_suffixes(terms: Floats) -> Floats:
        return np.cumsum(terms[..., ::-1], axis=-1)[..., ::-1]

    noise_counts = sum_suffixes(counts)
    scales = sum_suffixes(counts * power / spectra) / noise_counts
    deviances = noise_counts * np.log(scales) + sum_suffixes(counts * np.log(spectra))
    # Each signal bin has a free variance, which costs 2 as in Akaike's criterion.
    signal_terms = counts * (np.log(power) + constants.SIGNAL_PENALTY) + 2
    return deviances + np.cumsum(signal_terms) - signal_terms


def _estimate_overdispersion(residuals: Floats) -> float:
    """Return the factor by which heteroscedasticity inflates an autocorrelation's variance."""
    squares = np.diff(residuals) ** 2
    squares /= max(squares.mean(), np.finfo(float).tiny)
    return max(1.0, float(np.mean(squares[3:] * squares[:-3])))
