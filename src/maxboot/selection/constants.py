"""The tuning constants of `select`. ``studies/curve_constants.py`` halves and doubles each."""

DEFAULT_TAIL = 1.5
BASE_BIAS = 0.5
BIAS_GROWTH = 0.25
"""The default ``bias`` is ``BASE_BIAS + BIAS_GROWTH * log(ratio of noise amplification)``."""
PILOT_REMAINDER = 0.3
"""The default pilot is the largest model whose residuals keep this fraction of the noise."""
MIN_REMAINDER = 0.2
"""A residual that keeps less of its row's variance takes the deficit from the mean variance."""
