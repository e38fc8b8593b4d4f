"""Every constant that changes the result of `changepoints`.

``studies/changepoints_constants.py`` halves and doubles each one. Other modules read them as
attributes of this module, at call time, so that the study can replace them.
"""

# Local scale and outliers
BLOCK_ROWS = 32
"""Rows from which a local variance is estimated, to within sqrt(3 / 32), or 30%."""
OUTLIER_LIMIT = 3.0
"""Standard deviations of a first difference at which deviations are winsorized."""
MAX_OUTLIER_RUN = 4
"""The longest excursion that counts as outliers. Pilot segments have at least as many rows."""
VARIANCE_FLOOR = 0.1
"""The fraction of the mean variance that is added to each local variance before inversion."""

# Noise model. Penalties are in units of deviance.
MAX_ORDER = 16
"""The highest autoregressive order, and so the most rows by which whitening widens an interval."""
DECAY_RATES = (0.5, 0.7, 0.85)
"""Moving-average parameters of the ARMA candidates: half-lives of 1, 2 and 4 rows."""
MIN_DECAY_WEIGHT = 0.05
"""The weight at which their autoregressive form is truncated."""
MIN_ROWS_PER_REGRESSOR = 20
"""Rows that a regime needs for each coefficient after the first."""
CORRELATION_PENALTY = 6.0
"""For the first autoregressive coefficient, against white noise."""
ORDER_PENALTY = 4.0
"""For each further coefficient: the 95% point of chi-squared(1), rounded."""
REGIME_PENALTY = 8.0
"""For a change in the autocorrelation, its new coefficient included."""
TAIL_START = 2.0
"""Scales beyond which the likelihood has the power-law tail of t with TAIL_START**2 - 1 dof."""
DOF_PER_PARAMETER = 3.0
"""Degrees of freedom of a fitted level whose segment was itself fitted to the noise."""

# Pilot segmentation
SEGMENTATION_PENALTY = 4.0
"""For having any change, in addition to the code length of the locations."""
VOLATILITY_PENALTY = 2.0
"""The addition for a change in variance, which the spells of GARCH noise resemble."""
SHORT_SEGMENT_PENALTY = 100.0
"""Over a segment's length: the small-sample term, as in Bartlett's correction."""
JUMP_PENALTY = 8.0
"""For a discontinuity in a trend, when a change is located."""
MAX_RAMP_ROWS = 8
"""The widest moving average whose effect on a step is modeled."""
FIRST_MERGE_GAIN = 4.0
"""The gain, in local variances, below which segments are merged before any is moved."""
MERGE_GAIN_GROWTH = 0.5
"""The relative increase of that gain from one candidate segmentation to the next."""
NEGLIGIBLE_CHANGE_RATE = 1e-3
"""Changes per row below which a pilot of white noise is accepted without coarser ones."""

# Calibration
WINDOW_OVERLAP = 8
"""Windows added to the count of each scale, because a block spans about eight of its steps."""
MAX_CELLS = 1024
"""Multipliers per resample. Longer series share each multiplier among consecutive rows."""
MAX_TOTAL_CELLS = 32 * 1024
"""The same limit, summed over all series."""

# Diagnostics, which change only the notes
MAX_PERSISTENCE = 0.9
"""The sum of autoregressive coefficients above which the result has a caveat."""
DIAGNOSTIC_MARGIN = 4.0
"""The penalized deviance by which a season must beat the requested model; twice it for a trend."""
