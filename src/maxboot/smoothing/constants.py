"""The tuning constants of `smooth`. ``studies/curve_constants.py`` halves and doubles them.

A dictionary is keyed by the number of columns of x.
"""

# The basis and the choice of smoothness.
INITIAL_BASIS_SIZE = {1: 48, 2: 13, 3: 7}
GROWTH_THRESHOLD = {1: 0.42, 2: 0.6, 3: 0.6}
"""An axis's basis doubles when the chosen degrees of freedom exceed this fraction of its rank."""
CURVATURE_WEIGHT = 400.0
"""The penalty is the integral of ``f'''^2 + CURVATURE_WEIGHT * f''^2``."""

# The band.
UNDERSMOOTHING = {1: 0.4, 2: 0.3, 3: 0.2}
EXTRA_DOF = {1: 2.0, 2: 1.5, 3: 1.0}
"""On each axis the band has ``(1 + UNDERSMOOTHING) * dof + EXTRA_DOF`` degrees of freedom."""
MIN_BAND_DOF = {1: 12.0, 2: 5.5, 3: 3.5}
"""The minimum at 200 rows. An oscillation too small to reject a line must still be covered."""
PRIOR_ROUGHNESS = 0.5
"""The prior variance of unobserved roughness, relative to its empirical Bayes estimate."""
POINTWISE_THRESHOLD = 4.0
"""The standardized difference at a point above which the band uses the larger of two fits."""
BIAS_MARGIN = 0.08
"""Standard errors added for the remaining bias, and for the data-driven choice of the fit."""

# The variance function.
POOLING_FACTOR = 3.0
"""Variances are pooled over this multiple of the rows that the fit averages.

A factor of three cancels the first-order effect of skewness on a t statistic.
"""
PRIOR_ROWS = 0.25
"""The weight of the global variance in each window, which keeps local variances positive."""

# Serial correlation.
SERIAL_SCORE = 1.4
"""The score statistic, from residuals that are free of signal, above which a model is fitted."""
SIGNAL_PENALTY = 0.5
"""The deviance added for each frequency that is attributed to the signal."""
MIN_DRIFT_FREQUENCY = 10.0
"""The lowest corner frequency of ARMA noise, in half cycles over the series."""

# Jumps and peaks.
JUMP_GAIN = 7.8
PEAK_GAIN = 9.3
"""A term is added if it lowers the deviance by more than this."""
FULL_WEIGHT_GAIN = 3.5
"""The further gain over which the weight of a jump rises from 0 to 1."""
DERIVATIVE_GAIN = 12.0
"""The further gain required to widen a derivative's band, where a false term costs far more."""
ROBUST_SCALE = 1 / 3
"""The scan uses ``asinh(residual / ROBUST_SCALE)``, with residuals in standard deviations."""
SKEWNESS_FLOOR = 0.7
"""The scale of those values is at least this multiple of their skewness, clipped to [1, 2]."""
PEAK_HEIGHT = 1.5
"""The bound on a peak's height, relative to its mean over the rows where it was detected."""

# Local adaptation.
BANDWIDTH_SLOPE = 0.7
"""The maximum growth of the local bandwidth per unit of distance."""
POINTWISE_TAIL = 4.0
POINTWISE_BIAS = 0.5
"""The rule's parameters at each point. They are strict because a curve has hundreds of points."""
LOCAL_UNDERSMOOTHING = 0.3
"""The strict pointwise rule oversmooths by about this fraction of the degrees of freedom."""
